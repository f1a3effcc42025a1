\i regress/enter.sql
SELECT dsms.create_stream('s', 'ts timestamptz, k int, v int', time_column => 'ts') \gset
INSERT INTO s VALUES (t(0), 1, 100);
CALL settle('s', 1);

-- Registering is transactional, and a query starts with empty windows.
BEGIN;
SELECT dsms.register_query('undone', 'SELECT v FROM s') \gset
ROLLBACK;
BEGIN;
SELECT dsms.create_view('positive', 'SELECT k, v FROM s WHERE v > 0') \gset
SELECT dsms.register_query('totals', 'SELECT k, sum(v) AS total FROM positive GROUP BY k') \gset
SELECT dsms.register_query('changes', 'ISTREAM(SELECT k, total FROM totals)') \gset
INSERT INTO s VALUES (t(1), 1, 5), (t(1), 1, -1);
COMMIT;
CALL settle('s', 2);
TABLE totals;
SELECT name, kind, state, tick, rows_written, seconds(clock), waiting_for, definition, output_bytes > 0 FROM queries;
SELECT dsms.register_query('totals', 'SELECT k FROM s');

-- A paused query holds back those that read it, and then catches up.
SELECT dsms.register_query('copied', 'SELECT v FROM s') \gset
ALTER TRIGGER registration ON totals_cql RENAME TO "Renamed";
SELECT dsms.pause_query('totals') \gset
INSERT INTO s VALUES (t(2), 1, 1), (t(3), 2, 7);
CALL settle('s', 4);
SELECT name, state, rows_written FROM queries;
SELECT dsms.resume_query('totals') \gset
SELECT dsms.resume_query('totals') \gset
SELECT dsms.sync() \gset
SELECT seconds(instant), k, total FROM changes ORDER BY 1;
SELECT count(*) FROM gaps;

-- Renames change nothing.
CREATE SCHEMA elsewhere;
ALTER TABLE totals RENAME TO sums;
ALTER TABLE sums RENAME total TO sum;
ALTER VIEW positive RENAME TO above_zero;
ALTER TABLE copied SET SCHEMA elsewhere;
INSERT INTO s VALUES (t(4), 2, 1);
CALL settle('s', 5);
SELECT k, sum FROM sums ORDER BY k;
SELECT count(*) FROM elsewhere.copied;

-- What a query reads cannot go before it does.
SELECT dsms.drop_view('above_zero');
SELECT dsms.unregister_query('sums');
DROP VIEW totals_cql;
DROP TABLE sums;
DROP SCHEMA elsewhere CASCADE;

-- Unregistering leaves an ordinary table, and DROP TABLE takes the query along.
DROP TABLE changes;
INSERT INTO s VALUES (t(5), 3, 3), (t(9), 3, 0);
SELECT dsms.unregister_query('sums') \gset
INSERT INTO s VALUES (t(9), 4, 4);
CALL settle('s', 10);
DELETE FROM sums WHERE k = 1;
SELECT k, sum FROM sums ORDER BY k;
SELECT count(*) FROM queries;
SELECT relname FROM pg_class WHERE relnamespace = 'test'::regnamespace AND (relname LIKE '%cql' OR relhastriggers AND
  EXISTS (SELECT FROM pg_trigger WHERE tgrelid = pg_class.oid));

SELECT dsms.register_query('counted', 'SELECT count(*) FROM above_zero') \gset
SELECT dsms.drop_view('above_zero', cascade => true) \gset
SELECT count(*) FROM queries;
\i regress/leave.sql
