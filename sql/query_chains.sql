-- A registered relation is what its definition gives, also to a reader whose time starts before its own.
\i regress/enter.sql
SELECT dsms.create_stream('early', 'ts timestamptz, k int', time_column => 'ts', lateness => '1 min') \gset
SELECT dsms.create_stream('late', 'ts timestamptz, k int', time_column => 'ts', lateness => '1 min') \gset
CREATE TABLE keys AS SELECT 1 AS k;
SELECT dsms.register_query('counts', 'SELECT k, count(ts) FROM keys LEFT JOIN late [RANGE 1 MINUTE] USING (k) GROUP BY k') \gset
SELECT dsms.register_query('doubled', 'SELECT k, 2 * count AS twice FROM counts') \gset
SELECT dsms.register_query('reader', 'SELECT k, twice FROM early JOIN doubled USING (k)') \gset

INSERT INTO early SELECT t(s), k FROM generate_series(0, 5) s, generate_series(1, 2) k;
CALL settle('late', 2);
CALL settle('early', 2);
-- It has not had its first instant.
TABLE counts;

SELECT dsms.register_query('joins_later', 'SELECT k, count FROM early JOIN counts USING (k)') \gset
INSERT INTO keys VALUES (2);
INSERT INTO late VALUES (t(5), 1);
INSERT INTO early VALUES (t(4), 1), (t(5), 1);
CALL settle('early', 6);
CALL settle('late', 6);
SELECT * FROM counts ORDER BY k;
SELECT seconds(instant), k, twice FROM reader ORDER BY 1, 2;
SELECT seconds(instant), k, count FROM joins_later ORDER BY 1, 2;

-- After a restart of the worker, a change to a table does not reach back to instants that have closed.
CREATE FUNCTION restart_worker() RETURNS boolean RETURN (
  SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
  WHERE datname = current_database() AND backend_type = 'stream_dsms query worker');
SELECT dsms.register_query('rare', 'SELECT k FROM early WHERE k > 100') \gset
SELECT dsms.register_query('new_keys', 'ISTREAM(SELECT k FROM keys LEFT JOIN rare [NOW] USING (k))') \gset
INSERT INTO early VALUES (t(10), 1);
CALL settle('early', 11);
SELECT restart_worker();
INSERT INTO early VALUES (t(15), 1);
CALL settle('early', 20);
SELECT restart_worker();
INSERT INTO keys VALUES (3);
CALL settle('early', 30);
SELECT seconds(instant), k FROM new_keys ORDER BY 1, 2;
\i regress/leave.sql
