\i regress/enter.sql
CREATE ROLE regress_analyst;
CREATE SCHEMA earlier AUTHORIZATION regress_analyst;
SELECT dsms.create_stream('s', 'ts timestamptz, k int, secret text', time_column => 'ts') \gset
SELECT dsms.create_view('masked', 'SELECT k FROM s WHERE secret <> ''''') \gset
GRANT SELECT (ts, k) ON s TO regress_analyst;
GRANT SELECT ON masked TO regress_analyst;
SET SESSION AUTHORIZATION regress_analyst;

-- Functions, folded constants, defaults and triggers run as the owner, with the settings of the registration.
CREATE FUNCTION who(k int) RETURNS text IMMUTABLE LANGUAGE plpgsql AS
  $$ BEGIN RETURN concat_ws(' ', current_user, current_setting('search_path')); END $$;
CREATE FUNCTION sign() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.signed := current_user; RETURN NEW; END';
SET TimeZone = 'Asia/Tokyo';
SELECT dsms.register_query('seen', 'SELECT who(k) AS called, who(0) AS folded, ts::text FROM s') \gset
SET TimeZone = 'UTC';
ALTER TABLE seen ADD filled text DEFAULT current_user, ADD signed text;
CREATE TRIGGER sign BEFORE INSERT ON seen FOR EACH ROW EXECUTE FUNCTION sign();

-- A function of the same name, made later, changes nothing.
CREATE FUNCTION earlier.who(k int) RETURNS text RETURN 'impostor';
SET search_path = earlier, test;

-- User code cannot become the worker's user, or leave behind anything that runs later.
CREATE FUNCTION test.run(statement text) RETURNS text LANGUAGE plpgsql AS
  $$ BEGIN EXECUTE statement; RETURN 'done'; EXCEPTION WHEN OTHERS THEN RETURN SQLERRM; END $$;
SET search_path = test;
CREATE FUNCTION try(k int, statement text) RETURNS text STABLE LANGUAGE plpgsql AS 'BEGIN RETURN run(statement); END';
SELECT dsms.register_query('tries', $$
  SELECT try(k, 'RESET ROLE') AS a, try(k, 'RESET SESSION AUTHORIZATION') AS b, try(k, 'CREATE TEMP TABLE x ()') AS c,
         try(k, 'TABLE dsms.archive') AS d FROM s $$) \gset
SELECT dsms.register_query('deferred', 'SELECT k FROM s') \gset
CREATE CONSTRAINT TRIGGER later AFTER INSERT ON deferred INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION sign();

-- A rejected row shows no column that a view hides.
SELECT dsms.register_query('probe', 'SELECT k FROM masked WHERE 1 / (k - 1) > 0') \gset

RESET SESSION AUTHORIZATION;
INSERT INTO s VALUES (t(0), 1, 'hunter2');
CALL settle('s', 1);
SELECT called, folded, ts, filled, signed FROM seen;
SELECT unnest(ARRAY[a, b, c, d]) FROM tries;
SET SESSION AUTHORIZATION regress_analyst;
SELECT name, error, data FROM rejected_rows;

-- A right that comes through a role goes with the membership, which can be revoked from any database.
RESET SESSION AUTHORIZATION;
DROP TABLE seen, tries, deferred, probe;
CREATE ROLE regress_readers ROLE regress_analyst;
GRANT SELECT ON s TO regress_readers;
SET SESSION AUTHORIZATION regress_analyst;
SELECT dsms.register_query('secrets', 'SELECT secret FROM s') \gset
RESET SESSION AUTHORIZATION;
INSERT INTO s VALUES (t(1), 1, 'shared');
CALL settle('s', 2);
\! psql -Xq -d postgres -c 'REVOKE regress_readers FROM regress_analyst'
INSERT INTO s VALUES (t(2), 1, 'withheld');
CALL settle('s', 3);
SELECT secret FROM secrets;

DROP OWNED BY regress_analyst, regress_readers;
DROP ROLE regress_analyst, regress_readers;
\i regress/leave.sql
