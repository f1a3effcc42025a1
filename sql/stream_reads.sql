\i regress/enter.sql
SELECT dsms.create_stream('s', 'ts timestamptz, k int, note text', time_column => 'ts') \gset
CREATE TABLE names AS SELECT k, 'name ' || k AS name FROM generate_series(1, 1000) k;

-- A stream shows its newest rows, with no query registered.
SELECT count(*) FROM s;
INSERT INTO s VALUES (t(0), 1, 'one'), (t(1), 2, NULL);
SELECT s, name FROM s JOIN names USING (k) ORDER BY k;
SELECT k, (SELECT count(*) FROM s WHERE s.k <= names.k) FROM names WHERE k <= 3 ORDER BY k;
INSERT INTO s SELECT t(2), k, 'bulk' FROM generate_series(3, 100000) k;
SELECT count(*) < 100000, max(k) FROM s;

-- With an archive it shows all rows of that long.
SELECT dsms.create_stream('kept', 'ts timestamptz, k int', time_column => 'ts', archive => '1 hour') \gset
INSERT INTO kept SELECT t(k / 1000), k FROM generate_series(1, 100000) k;
SELECT count(*), sum(k) FROM kept;
SELECT count(*) FROM kept WHERE ts >= t(10) AND ts < t(12);

-- In a parallel plan too.
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT (SELECT count(*) FROM names), (SELECT max(k) FROM s), (SELECT count(*) FROM kept);
COMMIT;

-- Rows that came before a column did, or before its type changed, have NULL in it.
ALTER FOREIGN TABLE kept ADD note text, ALTER k TYPE text;
INSERT INTO kept VALUES (t(101), 'x', 'new');
SELECT seconds(ts), k, note FROM kept WHERE ts >= t(100) ORDER BY 1;

-- Old rows leave the archive.
INSERT INTO kept VALUES (t(7200), 'y', 'later');
SELECT dsms.sync() \gset
SELECT k FROM kept;
SELECT dsms.reset('s') \gset
SELECT count(*) FROM s;
\i regress/leave.sql
