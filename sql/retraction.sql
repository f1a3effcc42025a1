-- Results that are easy to get wrong as rows leave a window. Each row has an instant of its own.
SET client_min_messages = warning;
\i regress/enter.sql
\pset tuples_only off
\pset footer off

-- Runs a query over a new stream `s`, and leaves its results in the table `q`.
CREATE PROCEDURE run(cql text, type text, items text) LANGUAGE plpgsql AS $$
BEGIN
  DROP TABLE IF EXISTS q;
  DROP FOREIGN TABLE IF EXISTS s;
  PERFORM dsms.create_stream('s', 'ts timestamptz, v ' || type, time_column => 'ts');
  PERFORM dsms.register_query('q', cql);
  COMMIT;
  EXECUTE format($insert$
    INSERT INTO s SELECT timestamptz '2020-01-01' + n * interval '1 s', v FROM unnest(%L::%s[]) WITH ORDINALITY items (v, n)
  $insert$, items, type);
  PERFORM dsms.finish('s');
  COMMIT;
  PERFORM dsms.sync();
END $$;
\set results 'SELECT * FROM q ORDER BY 1, 2;'

CALL run('RSTREAM(SELECT count(*), count(v) AS n, sum(v), avg(v) FROM s [ROWS 2])', 'int', '{7,NULL,NULL}');
:results
CALL run('RSTREAM(SELECT max(v) FROM s [ROWS 3])', 'int', '{9,9,4,6,2,NULL,NULL,NULL}');
:results
CALL run('RSTREAM(SELECT sum(v) FROM s [ROWS 2])', 'float8', '{1e20,1,1}');
:results
CALL run('RSTREAM(SELECT sum(v) FROM s [ROWS 2])', 'float8', '{Infinity,-Infinity,3,4}');
:results
CALL run('RSTREAM(SELECT v FROM s [ROWS 3] ORDER BY v DESC LIMIT 2)', 'int', '{5,7,9,1,2}');
:results
-- An aggregate with no GROUP BY keeps its row when all others have left.
CALL run('RSTREAM(SELECT count(*), max(v) FROM s [NOW] WHERE v > 0)', 'int', '{1,0}');
:results

-- A row or a group that fails is set aside alone, and is back once the cause has left.
CALL run('RSTREAM(SELECT v, (SELECT b.v FROM s [ROWS 2] b WHERE b.v = a.v) AS same FROM s [NOW] a)', 'int', '{1,1,2}');
:results
SELECT DISTINCT sqlstate FROM rejected_rows;
CALL run('SELECT v, generate_series(1, 2, v) FROM s', 'int', '{1,0,2}');
:results
SELECT DISTINCT sqlstate FROM rejected_rows;
CREATE AGGREGATE product(int) (sfunc = int4mul, stype = int);
CALL run('RSTREAM(SELECT v % 2 AS odd, product(v) FROM s [ROWS 3] GROUP BY 1)', 'int', '{100000,100000,3,5}');
:results
SELECT DISTINCT sqlstate FROM rejected_rows;

-- NOT IN and NOT EXISTS differ while the table has a NULL.
SELECT dsms.create_stream('ports', 'ts timestamptz, port int', time_column => 'ts') \gset
CREATE TABLE allowed AS SELECT unnest('{22,NULL}'::int[]) AS port;
SELECT dsms.register_query('not_in', 'SELECT port FROM ports [ROWS 2] WHERE port NOT IN (TABLE allowed)') \gset
SELECT dsms.register_query('not_exists', $$
  SELECT port FROM ports [ROWS 2] p WHERE NOT EXISTS (SELECT FROM allowed a WHERE a.port = p.port) $$) \gset
INSERT INTO ports VALUES ('2020-01-01 00:00:00', 22), ('2020-01-01 00:00:01', 80);
SELECT dsms.advance('ports', '2020-01-01 00:00:02') \gset
SELECT dsms.sync() \gset
SELECT ARRAY(TABLE not_in) AS not_in, ARRAY(TABLE not_exists) AS not_exists;
DELETE FROM allowed WHERE port IS NULL;
SELECT dsms.advance('ports', '2020-01-01 00:00:03') \gset
SELECT dsms.sync() \gset
SELECT ARRAY(TABLE not_in) AS not_in, ARRAY(TABLE not_exists) AS not_exists;

-- Distinct counts are exact, and windows round down on both sides of 1970 and of 2000.
SELECT dsms.create_stream('seen', 'ts timestamptz, address inet', time_column => 'ts') \gset
SELECT dsms.register_query('addresses', $$
  ISTREAM(SELECT dsms.window_start(), count(DISTINCT address) FROM seen [RANGE 10 SECONDS SLIDE 10 SECONDS]
          HAVING count(*) > 0) $$) \gset
INSERT INTO seen VALUES ('1969-12-31 23:59:53', '::1');
INSERT INTO seen SELECT '1999-12-31 23:59:53', inet '10.0.0.0' + n % 5000 FROM generate_series(1, 10000) n;
SELECT dsms.finish('seen') \gset
SELECT dsms.sync() \gset
SELECT * FROM addresses ORDER BY 1;

-- A row that has matched very many leaves an outer join, and they are all padded again.
SELECT dsms.create_stream('pairs', 'ts timestamptz, k int, v int', time_column => 'ts') \gset
SELECT dsms.register_query('padded', $$
  SELECT many.v, one.v AS other FROM (SELECT * FROM pairs WHERE v > 0) [RANGE 9 SECONDS] many
    LEFT JOIN (SELECT * FROM pairs WHERE v = 0) [RANGE 3 SECONDS] one USING (k) $$) \gset
INSERT INTO pairs SELECT t(CASE v WHEN 0 THEN 0 WHEN 21 THEN 2 ELSE 1 END), 1, v FROM generate_series(0, 21) v;
CALL settle('pairs', 5);
SELECT count(*), count(other) FROM padded;

\i regress/leave.sql
