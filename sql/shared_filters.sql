-- Queries that test one column against different values share one look-up, and give what they would have given alone.
\i regress/enter.sql
SELECT dsms.create_stream('hits', 'ts timestamptz, port int, host text, bytes int', time_column => 'ts');
CREATE TABLE weights AS SELECT 1 AS weight;
CREATE TABLE cases (name text, cql text, plain text);
INSERT INTO cases
SELECT 'port_' || p, format('RSTREAM(SELECT count(*) FROM hits [RANGE 2 SECONDS] WHERE port = %s AND bytes > 0)', p),
       format($$SELECT t, (SELECT count(*) FROM sent WHERE port = %s AND bytes > 0
                           AND ts >= t - interval '1 s' AND ts < t + interval '1 s') FROM instants$$, p)
FROM generate_series(0, 11) p
UNION ALL
SELECT 'host_' || h, format($$SELECT port, bytes * weight AS cost FROM hits, weights WHERE host = 'h%s' OR host = 'h%s'$$, h, h + 1),
       format($$SELECT date_trunc('second', ts), port, bytes * CASE WHEN ts < to_timestamp(5) THEN 1 ELSE 2 END
                FROM sent WHERE host IN ('h%s', 'h%s')$$, h, h + 1)
FROM generate_series(0, 8) h
UNION ALL
-- It needs all rows for its second window.
SELECT 'share', 'RSTREAM(SELECT count(*), (SELECT count(*) FROM hits [NOW]) AS total FROM hits [NOW] WHERE port = 3)',
       $$SELECT date_trunc('second', ts), count(*) FILTER (WHERE port = 3), count(*) FROM sent GROUP BY 1$$;
SELECT count(dsms.register_query(name, cql)) FROM cases;
SELECT dsms.sync();

CREATE TABLE sent AS
SELECT to_timestamp(i / 1000.0) AS ts, nullif(i * 7 % 11, 5) AS port, 'h' || i * 3 % 13 AS host, i % 5 AS bytes
FROM generate_series(0, 9999) i;
CREATE TABLE instants AS SELECT to_timestamp(s) AS t FROM generate_series(0, 9) s;
INSERT INTO hits SELECT * FROM sent WHERE ts < to_timestamp(5);
SELECT dsms.advance('hits', to_timestamp(5));
UPDATE weights SET weight = 2;
INSERT INTO hits SELECT * FROM sent WHERE ts >= to_timestamp(5);
SELECT dsms.sync();
SELECT name, plan FROM unnest('{port_3,host_3,share}'::text[]) name, dsms.explain(name) WHERE plan LIKE 'Shared%';
SELECT dsms.finish('hits');
SELECT dsms.sync();

CREATE FUNCTION differences(name text, plain text, OUT count bigint) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SELECT count(*) FROM ((TABLE %1$I EXCEPT ALL (%2$s)) UNION ALL ((%2$s) EXCEPT ALL TABLE %1$I)) d',
                 name, plain) INTO count;
END $$;
SELECT count(*) AS queries, sum(differences(name, plain)) AS differences FROM cases;
\i regress/leave.sql
