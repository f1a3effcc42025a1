-- Whatever a restart of a query loses is a gap.
\i regress/enter.sql
SELECT dsms.create_stream('s', 'ts timestamptz, v int', time_column => 'ts', archive => '5 s') \gset
SELECT dsms.register_query('each_row', 'SELECT v FROM s') \gset
SELECT dsms.register_query('counted', 'RSTREAM(SELECT count(*) FROM s [RANGE 30 SECONDS])') \gset
INSERT INTO s SELECT t(v), v FROM generate_series(0, 19) v;
CALL settle('s', 20);
INSERT INTO s SELECT t(v), v FROM generate_series(20, 32) v;
CALL settle('s', 33);

-- The archive has lost the first rows, and the instant 30 of the longer tick is partly written.
SELECT dsms.register_query('counted', 'RSTREAM(SELECT count(v) FROM s [RANGE 30 SECONDS])', replace => true) \gset
SELECT dsms.register_query('each_row', 'SELECT v FROM s', tick => '10 s', replace => true) \gset
SELECT dsms.sync();
SELECT name, seconds(starts), seconds(ends), reason FROM gaps ORDER BY 1, 3;

-- Rows that wait for the clock of a stream which is then reset.
SELECT dsms.create_stream('other', 'ts timestamptz, v int', time_column => 'ts') \gset
SELECT dsms.register_query('merged', 'SELECT v FROM s UNION ALL SELECT v FROM other') \gset
INSERT INTO other VALUES (t(40), 1), (t(41), 2);
SELECT dsms.reset('s') \gset
SELECT dsms.sync();
SELECT seconds(starts), seconds(ends), reason FROM gaps WHERE name = 'merged';

-- A row in the first instant, which has not closed.
SELECT dsms.register_query('young', 'SELECT v FROM other') \gset
INSERT INTO other VALUES (t(42), 3);
SELECT dsms.register_query('young', 'SELECT v + 1 AS v FROM other', replace => true) \gset
INSERT INTO other VALUES (t(43), 4);
CALL settle('other', 50);
SELECT seconds(starts) <= 42 AND seconds(ends) > 42, reason FROM gaps WHERE name = 'young';
\i regress/leave.sql
