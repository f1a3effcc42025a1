\i regress/enter.sql

SELECT dsms.create_stream('s', 'ts timestamptz, k int, v int, doc json', time_column => 'ts') \gset
SELECT dsms.create_view('totals', 'RSTREAM(SELECT k, sum(v) AS total FROM s [NOW] GROUP BY k)') \gset
SELECT dsms.register_query('slow', 'SELECT k FROM s', tick => '2 s') \gset
CREATE TABLE kinds (k int, label text);
PREPARE try(text) AS SELECT dsms.register_query('q', $1);

-- Syntax. The cursor is in the text as it was written.
EXECUTE try(' ; ');
EXECUTE try('SELECT k FROM s; SELECT 1');
EXECUTE try('SELECT (k FROM s');
EXECUTE try('SELECT k FROM s [NOW] WHERE k = ''1');
EXECUTE try('SELECT k FROM s [LAST 5]');
EXECUTE try('SELECT k FROM s [RANGE 5]');
EXECUTE try('SELECT k FROM s [ROWS 1 ROWS 2]');
EXECUTE try('SELECT k FROM s [RANGE BY ''soon'']');
EXECUTE try('SELECT ISTREAM(k), v FROM s');
EXECUTE try('SELECT ISTREAM(k) FROM s [NOW] WHERE');
EXECUTE try('ISTREAM(SELECT a.k FROM s [NOW] a, s [ROWS 1] b WHERE missing)');
EXECUTE try('SELECT k FROM s [PARTITION BY missing ROWS 1]');

-- Windows and ticks.
EXECUTE try('SELECT k FROM kinds [NOW]');
EXECUTE try('SELECT k FROM s [RANGE 0 SECONDS]');
EXECUTE try('SELECT k FROM s [ROWS -1]');
EXECUTE try('SELECT k FROM s [RANGE 1 MINUTE SLIDE 1500 MILLISECONDS]');
EXECUTE try('SELECT k FROM s [RANGE 1001 YEARS]');
EXECUTE try('SELECT k FROM s [RANGE 1 WEEK SLIDE 1.5 DAYS]');
EXECUTE try('SELECT k FROM s [RANGE 1 DAY START AT ''2026-01-01'']');
EXECUTE try('SELECT k FROM s [PARTITION BY doc ROWS 1]');
EXECUTE try('SELECT k FROM slow [RANGE 3 SECONDS]');
SELECT dsms.register_query('q', 'SELECT k FROM slow', tick => '3 s');

-- The select list.
EXECUTE try('RSTREAM(SELECT count(k), count(v) FROM s [NOW])');
EXECUTE try('SELECT instant FROM totals');
EXECUTE try('SELECT instant AS made, count(*) FROM totals [NOW]');
EXECUTE try('SELECT instant AS made FROM totals [NOW], slow [NOW]');
EXECUTE try('SELECT ROW(k, v) FROM s');
EXECUTE try('SELECT k, 1 / 0 FROM s');

EXECUTE try('SELECT k FROM s [NOW] LIMIT -1');

-- CQL's own functions, and where they may stand.
EXECUTE try('SELECT dsms.window_end() FROM s');
EXECUTE try('SELECT k FROM s [NOW] WHERE ts < dsms.window_end()');
EXECUTE try('SELECT dsms.window_start() FROM s [ROWS 2]');
EXECUTE try('SELECT wtime(*) FROM s [NOW] a, s [RANGE 2 SECONDS SLIDE 2 SECONDS] b');
EXECUTE try('SELECT DISTINCT dsms.window_end() - ts FROM s [NOW]');
EXECUTE try('SELECT k FROM s WHERE dsms.longest_prefix(''::1'', ''::/0'')');

-- A window cannot hold other rows for each outer row.
EXECUTE try('SELECT label FROM kinds WHERE EXISTS (SELECT FROM (SELECT v FROM s WHERE s.k = kinds.k) [ROWS 1] x)');
EXECUTE try('SELECT label FROM kinds WHERE k IN (ISTREAM(SELECT v FROM s [NOW] WHERE s.k = kinds.k))');
\set VERBOSITY terse
EXECUTE try('SELECT v FROM kinds, s [PARTITION BY label ROWS 1]');
\set VERBOSITY default
EXECUTE try('SELECT v FROM s LEFT JOIN kinds ON EXISTS (SELECT WHERE s.k = kinds.k)');

-- What would not give the same results twice.
EXECUTE try('SELECT k FROM s WHERE ts > now()');
EXECUTE try('SELECT k FROM s WHERE k::text = session_user');
EXECUTE try('SELECT k FROM s WHERE ts > CURRENT_DATE');
EXECUTE try('SELECT age(ts) FROM s');
EXECUTE try('SELECT k FROM s WHERE random() < 0.5');
CREATE VIEW today AS SELECT k, CURRENT_DATE AS day FROM kinds;
EXECUTE try('SELECT day FROM s JOIN today USING (k)');

-- What cannot be read, and what writes.
CREATE TEMP TABLE scratch (k int);
CREATE MATERIALIZED VIEW frozen AS TABLE kinds;
CREATE VIEW barrier WITH (security_barrier) AS TABLE kinds;
CREATE TABLE guarded (k int);
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE TABLE parent (k int);
CREATE TABLE child () INHERITS (parent);
EXECUTE try('SELECT k FROM kinds');
EXECUTE try('SELECT v FROM s, scratch');
EXECUTE try('SELECT v FROM s, frozen');
EXECUTE try('SELECT v FROM s, barrier');
EXECUTE try('SELECT v FROM s, guarded');
EXECUTE try('SELECT v FROM s, pg_class');
EXECUTE try('SELECT v FROM s, ONLY parent');
EXECUTE try('SELECT v FROM s, kinds TABLESAMPLE SYSTEM (1)');
EXECUTE try('SELECT kinds.ctid FROM s, kinds');
EXECUTE try('SELECT k INTO copied FROM s');
EXECUTE try('WITH gone AS (DELETE FROM kinds) SELECT k FROM s');
EXECUTE try('SELECT v FROM s, kinds FOR UPDATE OF kinds');
EXECUTE try('SELECT k FROM s WHERE dsms.istream()');
SELECT * FROM totals;

-- Rights: on columns, on functions, and through views.
CREATE ROLE regress_cql_reader;
GRANT SELECT (k) ON s TO regress_cql_reader;
CREATE VIEW as_invoker WITH (security_invoker) AS SELECT v FROM s;
GRANT SELECT ON totals, as_invoker TO regress_cql_reader;
CREATE FUNCTION secret(int) RETURNS int IMMUTABLE RETURN $1;
REVOKE EXECUTE ON FUNCTION secret FROM PUBLIC;
SET ROLE regress_cql_reader;
SELECT dsms.create_view('allowed', 'SELECT s.k, total FROM s [PARTITION BY k ROWS 1], totals [NOW]') \gset
EXECUTE try('SELECT k FROM s [PARTITION BY v ROWS 1]');
EXECUTE try('SELECT v FROM as_invoker');
EXECUTE try('SELECT secret(k) FROM s');
RESET ROLE;

-- Limits.
\set VERBOSITY terse
EXECUTE try('SELECT k FROM s' || repeat(' ', 1048576));
EXECUTE try('SELECT ' || repeat('(', 101) || 'k' || repeat(')', 101) || ' FROM s');
SELECT dsms.register_query('q', 'WITH c0 AS (TABLE s)' || string_agg(
         format(', c%s AS (TABLE c%2$s UNION ALL TABLE c%2$s)', n, n - 1), '' ORDER BY n) || ' SELECT k FROM c40')
FROM generate_series(1, 40) n;
EXECUTE try('SELECT 1 FROM s' || repeat(', s', 2000));
EXECUTE try('SELECT ARRAY[0' || repeat(', sum(k)', 1001) || '] FROM s');
SELECT dsms.create_view('repetitive', 'SELECT ' || repeat('nullif(', 90) || 'k' || repeat(', v)', 90) || ' FROM s') \gset
\set VERBOSITY sqlstate
EXECUTE try('SELECT k' || repeat(' + 1', 200000) || ' FROM s');
\set VERBOSITY default

-- Notices, for queries that are accepted.
SELECT dsms.register_query('q', 'SELECT ISTREAM(count(*)) FROM s [RANGE 1 HOUR SLIDE 1 HOUR]') \gset

SELECT dsms.register_query('r', 'SELECT lead(v) OVER (ORDER BY ts) FROM s') \gset

SELECT dsms.register_query('endless', 'SELECT array_agg(v) OVER (ORDER BY ts) FROM s') \gset

DROP TABLE scratch;
\i regress/leave.sql
DROP ROLE regress_cql_reader;
