\i regress/enter.sql
SELECT dsms.create_stream('s', 'ts timestamptz, v int', time_column => 'ts', lateness => '2 s') \gset
SELECT dsms.register_query('copied', 'SELECT ts, v FROM s') \gset
CREATE VIEW results AS SELECT seconds(instant) AS instant, seconds(ts) AS ts, v FROM copied ORDER BY v;

-- The clock is the greatest time less the lateness, and sync() does not move it.
INSERT INTO s VALUES (t(7), 1), (t(10), 2);
INSERT INTO s VALUES (t(8), 3);
SELECT dsms.sync() \gset
TABLE results;
SELECT seconds(clock), rows FROM streams;

-- Late rows, under each on_late.
INSERT INTO s VALUES (t(7.999), 4);
SELECT dsms.alter_stream('s', on_late => 'set_aside') \gset
INSERT INTO s VALUES (t(7), 5), (t(9), 6);
SELECT dsms.sync() \gset
SELECT dsms.alter_stream('s', on_late => 'admit') \gset
INSERT INTO s VALUES (t(1), 7);
CALL settle('s', 11);
TABLE results;
SELECT name, seconds(time), sqlstate, error, data FROM rejected_rows;
SELECT rows, late_rows, set_aside_rows FROM streams;

-- Bad times are refused, and the next row works.
\set VERBOSITY sqlstate
INSERT INTO s VALUES (now() + '6 min', 0);
SELECT dsms.advance('s', now() + '6 min');
\set VERBOSITY default
INSERT INTO s VALUES (NULL, 0);
INSERT INTO s VALUES ('infinity', 0);
INSERT INTO s VALUES ('-infinity', 0);
SELECT dsms.advance('s', 'infinity');
SELECT dsms.register_query('never', 'SELECT v FROM s [RANGE 1 SECOND SLIDE 0 SECONDS]');
INSERT INTO s VALUES (t(11), 8);

-- A promise cannot be taken back.
CALL settle('s', 12);
CALL settle('s', 3);
SELECT seconds(clock) FROM streams;

-- finish() closes the open instants.
INSERT INTO s VALUES (t(12), 9);
SELECT dsms.finish('s') \gset
SELECT dsms.finish('s') \gset
SELECT dsms.sync() \gset
SELECT * FROM results WHERE v > 7;
SELECT s.state, q.state FROM streams s, queries q;
INSERT INTO s VALUES (t(20), 0);

-- After reset(), any time will do, and the old results stay.
BEGIN;
SELECT dsms.reset('s') \gset
INSERT INTO s VALUES (t(0), 10);
COMMIT;
CALL settle('s', 1);
SELECT * FROM results WHERE v > 7;
SELECT s.state, q.state FROM streams s, queries q;

-- Windows round down, also before PostgreSQL's epoch and before Unix's.
SELECT dsms.create_stream('old', 'ts timestamptz', time_column => 'ts') \gset
SELECT dsms.register_query('windows', $$
  RSTREAM(SELECT dsms.window_start(), ts FROM old [RANGE 10 SECONDS SLIDE 10 SECONDS]) $$) \gset
INSERT INTO old VALUES ('1969-12-31 23:59:53'), ('1999-12-31 23:59:53');
CALL settle('old', 0);
SELECT * FROM windows ORDER BY 1;
\i regress/leave.sql
