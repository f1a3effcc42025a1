\i regress/enter.sql
SELECT dsms.create_stream('s', '"When" timestamptz, v int, spare int', time_column => '"When"') \gset
SELECT dsms.register_query('copied', 'SELECT v FROM s') \gset
CREATE VIEW options AS SELECT name, kind, time_column, lateness, on_late, idle_timeout, max_lead, durable, archive FROM streams;
TABLE options;

-- Options take effect on a running stream.
SELECT dsms.sync() \gset
SELECT dsms.alter_stream('s', lateness => '5 s', idle_timeout => '1 day', max_lead => '1 s', durable => false,
                         archive => '1 day') \gset
TABLE options;
INSERT INTO s VALUES (t(10), 1);
SELECT seconds(clock) FROM streams;
SELECT dsms.alter_stream('s', clear => '{idle_timeout, archive}') \gset
BEGIN;
SELECT dsms.alter_stream('s', lateness => '1 hour') \gset
ROLLBACK;
TABLE options;

-- Renames, and changes to columns that no query reads, change no result.
ALTER FOREIGN TABLE s RENAME "When" TO at;
ALTER FOREIGN TABLE s RENAME v TO value;
ALTER FOREIGN TABLE s RENAME TO readings;
ALTER FOREIGN TABLE readings DROP spare, ADD note text;
INSERT INTO readings VALUES (t(11), 2, 'x');
CALL settle('readings', 12);
SELECT v FROM copied ORDER BY v;
SELECT name, time_column FROM streams;

-- What a stream or its queries need cannot be changed.
\set VERBOSITY terse
ALTER FOREIGN TABLE readings DROP at;
ALTER FOREIGN TABLE readings ALTER at TYPE text;
ALTER FOREIGN TABLE readings DROP value;
ALTER FOREIGN TABLE readings ALTER value TYPE text;
ALTER FOREIGN TABLE readings OPTIONS (DROP time_column);
ALTER FOREIGN TABLE readings OPTIONS (SET kind 'packets');
ALTER FOREIGN TABLE readings OPTIONS (ADD colour 'red');
CREATE FOREIGN TABLE bare (v int) SERVER dsms_streams;
SELECT dsms.create_packet_stream('packets') \gset
ALTER FOREIGN TABLE packets ADD note text;
ALTER FOREIGN TABLE packets DROP ttl;
SELECT dsms.alter_stream('packets', on_late => 'error');
SELECT dsms.create_stream('arrivals', 'at timestamptz') \gset
ALTER FOREIGN TABLE arrivals OPTIONS (SET kind 'event_time');
ALTER FOREIGN TABLE arrivals OPTIONS (SET time_column 'at');
ALTER FOREIGN TABLE arrivals ALTER ts DROP EXPRESSION;
DROP FOREIGN TABLE arrivals;
CREATE FOREIGN TABLE kindless (ts timestamptz) SERVER dsms_streams OPTIONS (time_column 'ts');
CREATE SERVER second FOREIGN DATA WRAPPER dsms_streams;
\set VERBOSITY default

-- A drop that fails half-way loses nothing.
SELECT dsms.create_stream('kept', 'v int', archive => '1 day') \gset
INSERT INTO kept VALUES (1);
SELECT v FROM kept;
CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no drops today'; END $$;
CREATE EVENT TRIGGER refuse ON sql_drop EXECUTE FUNCTION refuse();
BEGIN;
SAVEPOINT before;
DROP FOREIGN TABLE kept;
ROLLBACK TO before;
CREATE TABLE other ();
COMMIT;
DROP EVENT TRIGGER refuse;
SELECT v FROM kept;

-- Dropping a stream ends its queries, and leaves their tables.
SELECT dsms.register_query('newest', 'SELECT max(v) FROM copied') \gset
SELECT dsms.drop_stream('readings');
SELECT dsms.drop_stream('readings', cascade => true) \gset
SELECT count(*) FROM queries;
SELECT count(*) FROM copied;
INSERT INTO newest VALUES (1);

-- A stream can be made, used and dropped in one transaction.
BEGIN;
SELECT dsms.create_stream('brief', 'v int') \gset
INSERT INTO brief VALUES (1);
SELECT dsms.drop_stream('brief') \gset
COMMIT;
SELECT name FROM streams;
\i regress/leave.sql
