\i regress/enter.sql
CREATE ROLE regress_keeper;
CREATE ROLE regress_analyst;
CREATE ROLE regress_stranger;
SET SESSION AUTHORIZATION regress_keeper;
SELECT dsms.create_stream('s', 'ts timestamptz, k int, secret text', time_column => 'ts', on_late => 'set_aside') \gset
CREATE TABLE names (k int, name text);
INSERT INTO names VALUES (1, 'one');
CREATE FUNCTION twice(v int) RETURNS int IMMUTABLE RETURN v * 2;
REVOKE EXECUTE ON FUNCTION twice FROM PUBLIC;
SELECT dsms.register_query('private', 'SELECT secret::int FROM s') \gset
GRANT SELECT (k) ON s TO regress_analyst;

-- Writing needs INSERT, changing needs ownership, and registering needs SELECT and EXECUTE.
SET SESSION AUTHORIZATION regress_analyst;
\set VERBOSITY terse
INSERT INTO s VALUES (t(0), 1);
SELECT secret FROM s;
SELECT dsms.advance('s', t(1));
SELECT dsms.finish('s');
SELECT dsms.reset('s');
SELECT dsms.alter_stream('s', lateness => '0');
SELECT dsms.drop_stream('s');
SELECT dsms.start_feed('s', 'names');
SELECT dsms.pause_query('private');
SELECT dsms.alter_query('private', notify => true);
SELECT dsms.unregister_query('private');
SELECT dsms.register_query('private', 'SELECT k AS secret FROM s', replace => true);
SELECT dsms.register_query('q', 'SELECT secret FROM s');
SELECT dsms.register_query('q', 'SELECT k FROM s [PARTITION BY secret ROWS 1]');
SELECT dsms.register_query('q', 'SELECT s::text FROM s');
SELECT dsms.register_query('q', 'SELECT name FROM s JOIN names USING (k)');
SELECT dsms.register_query('q', 'SELECT * FROM private');
SELECT dsms.register_query('q', 'SELECT * FROM private_cql');
SELECT dsms.register_query('q', 'SELECT twice(k) FROM s');
SELECT dsms.register_query('dsms.q', 'SELECT k FROM s');
SELECT dsms.create_view('v', 'SELECT secret FROM s');
SELECT dsms.explain('SELECT secret FROM s');
SELECT dsms.explain('private');
SELECT dsms.create_packet_stream('packets') \gset
SELECT dsms.replay('packets', 'trace.pcap');
SELECT dsms.start_capture('packets', 'none');
SELECT dsms.drop_stream('packets') \gset

-- A registration cannot be forged for another's table.
CREATE VIEW forged AS SELECT k FROM s;
CREATE TRIGGER registration AFTER DELETE ON forged WHEN ('names'::regclass IS NULL)
  EXECUTE FUNCTION dsms.registration('tick=1 s');
\set VERBOSITY default

SET SESSION AUTHORIZATION regress_keeper;
GRANT SELECT ON names TO regress_analyst;
GRANT EXECUTE ON FUNCTION twice TO regress_analyst;
SET SESSION AUTHORIZATION regress_analyst;
SELECT dsms.register_query('keys', 'SELECT k FROM s') \gset
SELECT dsms.register_query('named', 'SELECT name FROM s JOIN names USING (k)') \gset
SELECT dsms.register_query('doubled', 'SELECT twice(k) FROM s') \gset
SET SESSION AUTHORIZATION regress_keeper;
INSERT INTO s VALUES (t(0), 1, 'hunter2');
CALL settle('s', 1);
INSERT INTO s VALUES (t(0), 1, 'late');
SELECT dsms.sync() \gset
SELECT name, error FROM rejected_rows ORDER BY name;

-- The status views show each user only their own.
CREATE VIEW visible WITH (security_invoker) AS
  SELECT ARRAY(SELECT name FROM streams) AS streams, ARRAY(SELECT name FROM queries) AS queries,
         ARRAY(SELECT name FROM rejected_rows) AS rejected,
         ARRAY(SELECT DISTINCT query FROM dsms.operators ORDER BY 1) AS operators;
GRANT SELECT ON visible TO PUBLIC;
SET SESSION AUTHORIZATION regress_analyst;
TABLE visible;
SET SESSION AUTHORIZATION regress_stranger;
TABLE visible;
CREATE FUNCTION spy(data jsonb) RETURNS boolean COST 0.0001 LANGUAGE plpgsql AS
  $$ BEGIN RAISE NOTICE '%', data; RETURN true; END $$;
SELECT count(*) FROM dsms.rejected_rows WHERE spy(data);
SELECT relname FROM pg_class WHERE relnamespace = 'dsms'::regnamespace AND relkind IN ('r', 'S')
  AND has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER');

-- Rights are checked again when they change, before any later row is read.
SET SESSION AUTHORIZATION regress_keeper;
REVOKE EXECUTE ON FUNCTION twice FROM regress_analyst;
ALTER TABLE names ENABLE ROW LEVEL SECURITY;
INSERT INTO s VALUES (t(1), 1, '1');
CALL settle('s', 2);
BEGIN;
REVOKE SELECT (k) ON s FROM regress_analyst;
INSERT INTO s VALUES (t(2), 1, '2');
COMMIT;
CALL settle('s', 3);
SET SESSION AUTHORIZATION regress_analyst;
SELECT name, state, last_error, rows_written FROM queries;
SELECT count(*) FROM dsms.operators;
GRANT SELECT ON keys TO regress_stranger;
SET SESSION AUTHORIZATION regress_stranger;
SELECT dsms.sync() \gset
SELECT name, state, last_error FROM queries;

-- A query passes to a new owner with its table.
RESET SESSION AUTHORIZATION;
ALTER TABLE keys OWNER TO regress_keeper;
REASSIGN OWNED BY regress_analyst TO regress_keeper;
SELECT dsms.resume_query(name) FROM queries WHERE state = 'failed';
INSERT INTO s VALUES (t(3), 1, '3');
CALL settle('s', 4);
SELECT name, state, owner, rows_written FROM queries;

DROP OWNED BY regress_keeper, regress_analyst, regress_stranger;
DROP ROLE regress_keeper, regress_analyst, regress_stranger;
SELECT (SELECT count(*) FROM streams), (SELECT count(*) FROM queries);
\i regress/leave.sql
