\i regress/enter.sql
SELECT dsms.create_stream('s', 'ts timestamptz, k int, v int', time_column => 'ts') \gset
SELECT dsms.register_query('sums', 'RSTREAM(SELECT sum(v) FROM s [RANGE 3 SECONDS])') \gset
SELECT dsms.register_query('doubled', 'SELECT sum * 2 AS twice FROM sums') \gset
INSERT INTO s VALUES (t(0), 1, 1), (t(1), 1, 2);
CALL settle('s', 2);

-- The table, its rows and its readers stay. With no archive the windows restart, and that is a gap.
SELECT dsms.register_query('sums', 'RSTREAM(SELECT sum(v), count(*) FROM s [RANGE 3 SECONDS])', replace => true) \gset
INSERT INTO s VALUES (t(2), 1, 4);
CALL settle('s', 3);
SELECT seconds(instant), sum, count, twice FROM sums FULL JOIN doubled USING (instant) ORDER BY 1;
SELECT name, seconds(starts), reason FROM gaps ORDER BY 1;

PREPARE replace(text) AS SELECT dsms.register_query('sums', $1, replace => true);
EXECUTE replace('RSTREAM(SELECT sum(v) FROM s [NOW])');
EXECUTE replace('RSTREAM(SELECT max(v) AS sum, count(*) FROM s [NOW])');
EXECUTE replace('SELECT sum(v), count(*) FROM s [NOW]');
EXECUTE replace('SELECT twice AS sum, twice AS count FROM doubled');
SELECT dsms.register_query('sums', 'RSTREAM(SELECT sum(v), count(*) FROM s [NOW])', tick => '2 s', replace => true);
SELECT dsms.register_query('s', 'SELECT v FROM s', replace => true);
SELECT dsms.register_query('past', 'SELECT v FROM s', since => t(0));

-- since runs over the archive first.
SELECT dsms.create_stream('kept', 'ts timestamptz, k int, v int', time_column => 'ts', archive => '1 day') \gset
INSERT INTO kept SELECT t(i), 1, i FROM generate_series(0, 4) i;
SELECT dsms.register_query('past', 'RSTREAM(SELECT sum(v) FROM kept [RANGE 3 SECONDS])', since => t(2)) \gset
INSERT INTO kept VALUES (t(5), 1, 5);
CALL settle('kept', 6);
SELECT seconds(instant), sum FROM past ORDER BY 1;

-- With an archive, the new definition's windows are full at once: 3 + 4 + 5 + 6, and no instant comes twice.
SELECT dsms.register_query('past', 'RSTREAM(SELECT sum(v) FROM kept [RANGE 4 SECONDS])', replace => true) \gset
INSERT INTO kept VALUES (t(6), 1, 6);
CALL settle('kept', 7);
SELECT seconds(instant), sum FROM past ORDER BY 1;
SELECT count(*) FROM gaps WHERE name = 'past';

-- A table that the new definition does not read is let go.
CREATE TABLE wanted (k int);
SELECT dsms.register_query('joined', 'SELECT v FROM s JOIN wanted USING (k)') \gset
SELECT count(*) > 0 FROM pg_trigger WHERE tgrelid = 'wanted'::regclass;
SELECT dsms.register_query('joined', 'SELECT v FROM s', replace => true) \gset
SELECT count(*) > 0 FROM pg_trigger WHERE tgrelid = 'wanted'::regclass;

-- Replacing a plain view restarts the queries over it.
CREATE VIEW chosen AS SELECT v FROM s WHERE k = 1;
SELECT dsms.register_query('seen', 'SELECT v FROM chosen') \gset
INSERT INTO s VALUES (t(3), 1, 10), (t(3), 2, 20);
CALL settle('s', 4);
INSERT INTO wanted VALUES (2);
CREATE OR REPLACE VIEW chosen AS SELECT v FROM s JOIN wanted USING (k);
INSERT INTO s VALUES (t(4), 1, 30), (t(4), 2, 40);
CALL settle('s', 5);
SELECT v FROM seen ORDER BY v;
\i regress/leave.sql
