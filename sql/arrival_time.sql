\i regress/enter.sql
SELECT dsms.create_stream('s', 'v int') \gset
SELECT dsms.register_query('copied', 'SELECT ts, v FROM s', tick => '100 ms') \gset
SELECT dsms.register_query('counts', 'RSTREAM(SELECT count(*) FROM s [RANGE 100 MILLISECONDS SLIDE 100 MILLISECONDS])',
                           tick => '100 ms') \gset

-- A row's time is that of its commit, and its window closes though nothing more comes.
BEGIN;
INSERT INTO s VALUES (1), (2);
COPY s FROM STDIN;
3
\.
SELECT clock_timestamp() AS before_commit \gset
COMMIT;
SELECT dsms.sync() \gset
SELECT v, ts BETWEEN :'before_commit' AND now(), ts - instant < '100 ms' FROM copied ORDER BY v;
SELECT dsms.sync() \gset
SELECT count FROM counts WHERE count > 0;

INSERT INTO s (v, ts) VALUES (4, now());
SELECT dsms.advance('s', now());

-- With idle_timeout, an event-time stream's clock moves on by itself.
SELECT dsms.create_stream('e', 'ts timestamptz, v int', time_column => 'ts', lateness => '0', idle_timeout => '1 ms') \gset
SELECT dsms.register_query('events', 'SELECT v FROM e', tick => '10 ms') \gset
INSERT INTO e VALUES (t(0), 1);
-- Each call waits for an instant of s to end.
SELECT dsms.sync() \gset
SELECT dsms.sync() \gset
SELECT seconds(instant), v FROM events;
\set VERBOSITY terse
INSERT INTO e VALUES (t(0.001), 2);
\i regress/leave.sql
