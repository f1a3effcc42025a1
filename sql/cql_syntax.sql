\i regress/enter.sql

SELECT dsms.create_stream('s', 'ts timestamptz, k int, v int, tags text[]', time_column => 'ts') \gset
CREATE TABLE kinds (k int PRIMARY KEY, label text);
INSERT INTO kinds VALUES (1, 'one'), (3, 'three');

-- The SQL that is stored for some CQL, on one line.
CREATE FUNCTION stored(cql text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  PERFORM dsms.create_view('scratch', cql);
  result := regexp_replace(pg_get_viewdef('scratch'::text::regclass), '\s+', ' ', 'g');
  -- A restore runs just this, and must arrive at the same view.
  EXECUTE 'CREATE VIEW restored AS ' || result;
  ASSERT pg_get_viewdef('restored'::text::regclass) = pg_get_viewdef('scratch'::text::regclass);
  DROP VIEW scratch, restored;
  RETURN result;
END $$;

-- Each window's range, slide, start, rows, session gap, longest session and partition.
SELECT w, regexp_replace(substring(stored('SELECT k FROM s ' || w) FROM 'dsms\.(cql_.*?\))'), '::[a-z ]+|s\.', '', 'g')
FROM unnest(ARRAY[
  '[NOW]', '[range 1 second]', '[RANGE 1.5 Minutes]', '[RANGE 1 HOUR 30 MINUTES]', '[RANGE 250 MICROSECONDS]',
  '[RANGE 2 WEEKS SLIDE 1 DAY]', '[RANGE 1 YEAR SLIDE 1 MONTH]', '[RANGE INTERVAL ''10 ms'']',
  '[RANGE BY ''5 minutes'' SLIDE BY ''1 minute'' START AT ''2026-01-01 08:00'']',
  '[ROWS 100]', '[PARTITION BY k, s.v ROWS 3 RANGE 1 HOUR]', '[RANGE UNBOUNDED]', '[ROWS UNBOUNDED]', '[UNBOUNDED]']) w;

-- These pairs mean the same.
SELECT a, stored(a) = stored(b) FROM (VALUES
  ('SELECT x.k FROM s [NOW] x', 'SELECT x.k FROM s AS x [NOW]'),
  ('SELECT b FROM s[ROWS 1]AS x(a, b);', 'SELECT b FROM s x (a, b) [ROWS 1]'),
  ('SELECT k FROM test . s /* [ROWS 2] */ [NOW] -- [', 'SELECT k FROM s [NOW]'),
  ('SELECT istream(k, v) FROM s [NOW] WHERE v > 1', 'ISTREAM(SELECT k, v FROM s [NOW] WHERE v > 1)'),
  ('SELECT DISTINCT RSTREAM(k) FROM s [NOW]', 'SELECT RSTREAM(DISTINCT k) FROM s [NOW]'),
  ('SELECT DSTREAM(k) FROM s [NOW] UNION ALL SELECT ISTREAM(v) FROM s',
   'DSTREAM(SELECT k FROM s [NOW]) UNION ALL ISTREAM(SELECT v FROM s)'),
  ('SELECT k FROM ISTREAM(SELECT k FROM s) [NOW] x', 'SELECT k FROM (SELECT ISTREAM(k) FROM s) x [NOW]'),
  ('WITH c AS (TABLE s) SELECT RSTREAM(k) FROM c [NOW]', 'WITH c AS (TABLE s) RSTREAM(SELECT k FROM c [NOW])')) pairs (a, b);

-- Results, for rows at 0, 0.5, 1 and 3 seconds.
SELECT dsms.create_view('totals', 'RSTREAM(SELECT sum(v) AS total FROM s [RANGE 2 SECONDS SLIDE 2 SECONDS])') \gset
SELECT count(dsms.register_query(name, cql)::text) FROM (VALUES
  ('brackets', $$SELECT tags[1] AS first, (ARRAY[s.k, v])[2] AS second, '[NOW]' AS "s [ROWS 1]"
                 FROM s JOIN kinds ON ARRAY[s.k, 0] = ARRAY[kinds.k, 0] WHERE tags[2] IS DISTINCT FROM tags[1]$$),
  ('of_view', 'SELECT *, instant AS made FROM totals'),
  ('of_query', 'RSTREAM(SELECT q.*, count(*) FROM of_view [ROWS 1] q GROUP BY total, made, q.instant)'),
  ('of_subquery', 'SELECT v, instant AS made FROM (SELECT v FROM s WHERE k = 2) x'),
  ('shadowed', 'WITH of_view AS (SELECT v FROM s WHERE k = 3) SELECT * FROM of_view'),
  ('padded', 'SELECT v, kinds::text AS kind FROM s LEFT JOIN kinds USING (k)'),
  ('by_key', 'SELECT label, count(v) FROM kinds LEFT JOIN s ON s.k = kinds.k AND v < 40 GROUP BY kinds.k'),
  ('widened', 'SELECT k FROM s [ROWS 2] NATURAL JOIN kinds UNION SELECT 2.5 UNION SELECT 1 ORDER BY 1')) q (name, cql);
INSERT INTO s VALUES ('2026-01-01 00:00:00', 1, 10, '{a,b}'), ('2026-01-01 00:00:00.5', 2, 20, '{c,d}'),
                     ('2026-01-01 00:00:01', 1, 30, '{e,e}'), ('2026-01-01 00:00:03', 3, 40, '{f}');
SELECT dsms.finish('s') \gset
SELECT dsms.sync() \gset
\pset tuples_only off
\pset footer off
SELECT * FROM brackets ORDER BY 1, 2;
SELECT * FROM of_view ORDER BY 1, 2;
SELECT * FROM of_query ORDER BY 1, 2;
SELECT * FROM of_subquery;
SELECT * FROM shadowed;
SELECT * FROM padded ORDER BY v;
SELECT * FROM by_key ORDER BY 1;
SELECT * FROM widened ORDER BY 1;

\i regress/leave.sql
