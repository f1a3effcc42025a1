-- In a burst, dsms.scheduling decides which query runs first. No result depends on it.
\i regress/enter.sql
CREATE SEQUENCE steps;
-- Says when a row was taken, after a rest.
CREATE FUNCTION step(id int, rest float8) RETURNS bigint STABLE LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_sleep(rest);
  RETURN nextval('steps');
END $$;
SELECT count(dsms.create_stream(name, 'ts timestamptz, id int, filler text', time_column => 'ts'))
FROM unnest('{dear,cheap,calm}'::text[]) name;
SELECT dsms.register_query('slow', 'SELECT id, step(id, 0.02) FROM dear WHERE id % 2000 = 0');
SELECT dsms.register_query('quick', 'SELECT id, step(id, 0.03) FROM cheap WHERE id % 2000 = 0 AND filler IS NOT NULL');
SELECT dsms.register_query('little', 'SELECT id, step(id, 0) FROM calm');

-- The slow query's rows come first, and are fewer bytes. All three queries get their backlogs at the same moment.
CREATE PROCEDURE burst(second int) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM dsms.pause_query(name) FROM queries;
  COMMIT;
  INSERT INTO dear SELECT t(second), i, NULL FROM generate_series(1, 20000) i;
  INSERT INTO cheap SELECT t(second), i, repeat('x', 200) FROM generate_series(1, 40000) i;
  INSERT INTO calm VALUES (t(second), 1);
  PERFORM dsms.advance(name, t(second + 1)) FROM streams;
  COMMIT;
  PERFORM dsms.sync();
  PERFORM dsms.resume_query(name) FROM queries;
  COMMIT;
  PERFORM dsms.sync();
  PERFORM dsms.advance(name, t(second + 10)) FROM streams;
  COMMIT;
  PERFORM dsms.sync();
END $$;
CREATE VIEW outcomes AS
SELECT seconds(instant), slow.ids, quick.ids AS quick_ids,
       slow.last < quick.first AS oldest_first,
       quick.last < slow.last AS quick_ends_first,
       slow.first < quick.last AS slow_not_starved,
       little.step < slow.last AS calm_not_held_up
FROM (SELECT instant, sum(id) AS ids, min(step) AS first, max(step) AS last FROM slow GROUP BY 1) slow
JOIN (SELECT instant, sum(id) AS ids, min(step) AS first, max(step) AS last FROM quick GROUP BY 1) quick USING (instant)
JOIN little USING (instant);
SET client_min_messages = error;

\pset tuples_only off
-- The first burst shows what the queries cost.
SELECT count(dsms.advance(name, t(0))) FROM streams;
CALL burst(0);
CALL burst(10);
SELECT * FROM outcomes WHERE seconds = 10;
SELECT regexp_replace(plan, '[\d.]+', 'N', 'g') FROM dsms.explain('slow', live => true) plan WHERE plan LIKE 'Sched%';

ALTER SYSTEM SET dsms.scheduling = fifo;
SELECT pg_reload_conf();
CALL burst(20);
SELECT * FROM outcomes WHERE seconds = 20;

ALTER SYSTEM SET dsms.scheduling = round_robin;
SELECT pg_reload_conf();
CALL burst(30);
SELECT * FROM outcomes WHERE seconds = 30;
ALTER SYSTEM RESET dsms.scheduling;
SELECT pg_reload_conf();
\i regress/leave.sql
