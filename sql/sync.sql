\i regress/enter.sql
SELECT dsms.sync() \gset
SELECT dsms.create_stream('s', 'ts timestamptz, k int', time_column => 'ts') \gset
CREATE TABLE wanted (k int);
CREATE TABLE unrelated (k int);
SELECT dsms.register_query('joined', 'SELECT k FROM s JOIN wanted USING (k)') \gset

-- The caller's own transaction must hide no work, and block none.
BEGIN;
INSERT INTO s VALUES (t(0), 1);
SELECT dsms.sync();
ROLLBACK;
\set VERBOSITY terse
BEGIN;
INSERT INTO wanted VALUES (1);
SELECT dsms.sync();
ROLLBACK;
BEGIN;
SELECT dsms.advance('s', t(1)) \gset
SELECT dsms.sync();
ROLLBACK;
BEGIN;
LOCK joined;
SELECT dsms.sync();
ROLLBACK;

-- Other work does not matter, nor does work that was rolled back.
BEGIN;
INSERT INTO unrelated VALUES (1);
SAVEPOINT before;
INSERT INTO s VALUES (t(0), 1);
ROLLBACK TO before;
SELECT count(*) FROM joined;
SELECT dsms.sync() \gset
COMMIT;

-- A long tick on the wall clock holds no caller up, and the short ones are still waited out.
SELECT dsms.create_stream('arrivals', 'v int') \gset
SELECT dsms.register_query('daily', 'SELECT v FROM arrivals', tick => '1 day') \gset
SELECT dsms.register_query('prompt', 'SELECT v FROM arrivals', tick => '10 ms') \gset
INSERT INTO arrivals VALUES (1) RETURNING v, ts;
SET statement_timeout = '1 min';
SELECT dsms.sync() \gset
SELECT v FROM prompt;

-- The worker cannot wait for itself.
CREATE FUNCTION call_sync() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM dsms.sync(); RETURN NULL; END';
CREATE TRIGGER call_sync AFTER INSERT ON joined EXECUTE FUNCTION call_sync();
INSERT INTO wanted VALUES (1);
INSERT INTO s VALUES (t(0), 1);
CALL settle('s', 1);
SELECT last_error FROM queries WHERE name = 'joined';
\i regress/leave.sql
