-- Each SELECT runs as a continuous query, natively and in the general operator, and at every instant in plain
-- PostgreSQL. No row may differ. <s> and <t> stand for a window on a stream; a query with <stream> has no window there.
SET client_min_messages = warning;
\i regress/enter.sql

CREATE FUNCTION pick(choices anyarray, n int) RETURNS anyelement LANGUAGE sql AS
  'SELECT choices[1 + n % cardinality(choices)]';
-- With NULLs, duplicates, and silences in which the windows run empty.
CREATE TABLE s_rows AS
SELECT timestamptz '2020-01-01 00:00+00' + (n / 4 + n / 24 * 4) * interval '1 s' + n * interval '1 ms' AS ts, n AS id,
       pick('{1,2,NULL,3,1,1,4}'::int[], n) AS k, pick('{5,0,7,7,NULL,2,9,3,3,1,8}'::int[], n) AS v,
       pick('{a,B,NULL,"",b}'::text[], n) AS name, pick('{1.0,1.00,2.5}'::numeric[], n) AS amount,
       pick('{10.1.2.3,10.1.9.9,10.7.0.1,192.0.2.1,NULL,2001:db8::1}'::inet[], n) AS ip
FROM generate_series(0, 47) n;
CREATE TABLE t_rows AS
SELECT timestamptz '2020-01-01 00:00+00' + (n / 2 + n / 8 * 3) * interval '1 s' AS ts,
       pick('{1,2,2,5,1,3,1,2,NULL}'::int[], n) AS k, pick('{3,7,7,0,9,2,NULL,5}'::bigint[], n) AS w
FROM generate_series(0, 19) n;
CREATE TABLE kinds (k int PRIMARY KEY, dropped int, label text, parent int);
ALTER TABLE kinds DROP dropped;
INSERT INTO kinds VALUES (1, 'one', NULL), (2, 'two', 1), (3, 'three', 2), (6, 'six', 1);
CREATE TABLE nets (net cidr, owner text);
INSERT INTO nets VALUES ('10.0.0.0/8', 'campus'), ('10.1.0.0/16', 'physics'), ('10.1.2.0/24', 'lab'), ('::/0', 'six');
CREATE AGGREGATE product(bigint) (sfunc = int8mul, stype = bigint);

SELECT dsms.create_stream('s', 'ts timestamptz, id int, k int, v int, name text, amount numeric, ip inet', 'ts') \gset
SELECT dsms.create_stream('t', 'ts timestamptz, k int, w bigint', 'ts') \gset

CREATE TABLE tests (id serial, query text);
INSERT INTO tests (query) SELECT regexp_split_to_table(trim($$
  SELECT s.k, w FROM <s> s RIGHT JOIN <t> t USING (k);
  SELECT k, v, w, j::text AS pair FROM (<s> s FULL JOIN <t> t USING (k)) j WHERE v > 7 OR w > 7;
  SELECT id, kinds::text AS kind FROM <s> s LEFT JOIN kinds USING (k);
  SELECT id FROM <s> s WHERE k IN (SELECT k FROM <t> t);
  SELECT id FROM <s> s WHERE k NOT IN (SELECT k FROM <t> t);
  SELECT id, (k, v) IN (SELECT k, w FROM <t> t) AS a, v > ALL (SELECT w FROM <t> t) AS b FROM <s> s;
  SELECT a.id, b.id AS other FROM <s> a JOIN <s> b ON a.amount >= b.amount AND a.name < b.name;
  SELECT id, label FROM <stream> s LEFT JOIN kinds ON name < label COLLATE "C" AND amount <= kinds.k;
  SELECT k, round(100.0 * count(*) / sum(count(*)) OVER (), 2) AS share FROM <s> s GROUP BY k ORDER BY count(*), k LIMIT 2;
  SELECT id, v < ANY (SELECT w FROM <t> t WHERE t.k = s.k) AS a FROM <s> s;
  SELECT id FROM <s> s WHERE v NOT IN (SELECT w + s.k FROM <t> t WHERE t.k <> s.k);
  SELECT id FROM <s> s WHERE v = 9 OR NOT EXISTS (SELECT 1 / 0 FROM <t> t WHERE t.k = s.k AND w > v LIMIT 1);
  SELECT id FROM <s> s WHERE EXISTS (SELECT FROM <t> t WHERE t.k = s.k GROUP BY w HAVING count(*) > 1);
  SELECT id FROM <s> s WHERE NOT EXISTS (SELECT max(w) FROM <t> t WHERE t.k = s.k HAVING max(w) > 5);
  SELECT id FROM <s> s WHERE EXISTS (SELECT FROM <t> t WHERE t.k = s.k AND EXISTS (SELECT FROM kinds WHERE k = s.v + t.k));
  SELECT id FROM <s> s WHERE v = (SELECT max(v) FROM <s> s);
  SELECT id, (SELECT label || s.v FROM kinds WHERE kinds.k = s.k) AS label FROM <s> s;
  SELECT id, (SELECT 1 FROM kinds WHERE kinds.k = s.k) AS one, (SELECT v + 1) AS next FROM <s> s;
  SELECT id, (SELECT count(*) + 1 FROM <t> t WHERE t.k = s.k AND s.v > 2) AS n FROM <s> s;
  SELECT id, (SELECT avg(w) FROM <t> t WHERE t.k IS NOT DISTINCT FROM s.k) AS mean FROM <s> s;
  SELECT id, (SELECT count(*) FROM <t> t WHERE w < v) AS n, (SELECT sum(w * v) + s.k FROM <t> t) AS m FROM <s> s;
  SELECT id, (SELECT w FROM <t> t WHERE t.k = s.k ORDER BY w DESC NULLS LAST LIMIT 1) AS w FROM <s> s;
  SELECT id, (SELECT w FROM <t> t ORDER BY abs(w - v), w LIMIT 1) AS w FROM <s> s;
  SELECT id, (SELECT max(w) || ' ' || amount FROM <t> t WHERE w > amount) AS text FROM <s> s;
  SELECT id, ARRAY(SELECT w FROM <t> t WHERE t.k = s.k ORDER BY 1) AS a, ARRAY(SELECT k FROM kinds ORDER BY 1) AS b FROM <s> s;
  SELECT id, (SELECT regr_count(k, w) || array_agg(w ORDER BY w) FROM <t> t WHERE t.k = s.k) AS a FROM <s> s;
  SELECT id, (SELECT rank(v::bigint) WITHIN GROUP (ORDER BY w) FROM <t> t WHERE t.k = s.k) AS place FROM <s> s;
  SELECT id, (SELECT min(w) FROM <t> t WHERE w > v) FROM <s> s
    WHERE (SELECT count(*) FROM kinds WHERE k < s.v) > 1 AND (SELECT count(*) FROM kinds WHERE k > s.k) > 1;
  SELECT id FROM <s> s WHERE (k, v) < (SELECT min(k), max(w) FROM <t> t);
  SELECT id FROM <s> s WHERE k IN (SELECT k FROM <t> t WHERE w > v UNION SELECT 4);
  SELECT id, (SELECT count(*) FROM (SELECT DISTINCT w FROM <t> t WHERE t.k = s.k) d) AS n FROM <s> s;
  SELECT id, (WITH c AS (SELECT w FROM <t> t WHERE w > v) SELECT count(*) FROM c, c d) AS n FROM <s> s;
  SELECT k, (SELECT count(*) FROM <t> t WHERE w < sum(s.v)) AS n FROM <s> s GROUP BY k;
  SELECT id, CASE WHEN v <> 0 THEN 6 / v IN (SELECT k FROM kinds) ELSE EXISTS (SELECT FROM kinds WHERE k = s.k) END AS a,
         EXISTS (SELECT FROM kinds WHERE k = s.k) AS b FROM <s> s;
  SELECT id, CASE v WHEN 0 THEN -1 WHEN (SELECT max(k / v) FROM kinds) THEN -2
                    ELSE coalesce(nullif(k, 1), (SELECT sum(k / v / (2 - coalesce(s.k, 0))) FROM kinds)) END FROM <s> s;
  SELECT id, v <> 0 AND 6 / v IN (SELECT k FROM kinds) AS a FROM <s> s WHERE v = 0 OR EXISTS (SELECT FROM kinds WHERE k = 6 / v);
  SELECT id, CASE WHEN v > 0 THEN ARRAY(SELECT k / coalesce(v, 0) FROM kinds ORDER BY k) END FROM <stream> s;
  SELECT k, CASE WHEN min(v) <> 0 THEN (SELECT count(*) FROM kinds WHERE k = 6 / min(s.v)) END FROM <s> s GROUP BY k;
  SELECT k FROM <s> s GROUP BY k HAVING sum(v) > (SELECT sum(w) FROM <t> t WHERE t.k = s.k);
  SELECT sum((SELECT parent FROM kinds WHERE k = s.k)) FROM <s> s GROUP BY k IN (SELECT k FROM <t> t);
  SELECT id, w FROM <s> s LEFT JOIN <t> t ON s.k = t.k AND w IN (SELECT k FROM kinds) AND v > (SELECT min(k) FROM kinds);
  SELECT id, w FROM <s> s LEFT JOIN <t> t ON EXISTS (SELECT FROM kinds WHERE k = s.k AND parent = t.k);
  WITH c AS (SELECT k, sum(v) AS total FROM <s> s GROUP BY k) SELECT k FROM c WHERE total >= (SELECT avg(total) FROM c);
  SELECT DISTINCT ON (k) k, v FROM <s> s ORDER BY k, name DESC, id;
  SELECT DISTINCT ON (v % 2) id FROM <s> s ORDER BY v % 2, id DESC LIMIT 2;
  SELECT DISTINCT k FROM <s> s ORDER BY k NULLS FIRST LIMIT 2 OFFSET 1;
  SELECT id FROM <s> s ORDER BY name COLLATE "C", -id OFFSET 3;
  SELECT v FROM <s> s ORDER BY k FETCH FIRST 2 ROWS WITH TIES;
  SELECT v FROM <s> s ORDER BY v LIMIT (SELECT count(*) FROM <t> t);
  SELECT name FROM <s> s ORDER BY name USING ~>~ LIMIT 3;
  SELECT k FROM <s> s EXCEPT SELECT k FROM <t> t;
  SELECT v FROM <s> s INTERSECT ALL SELECT w FROM <t> t;
  (SELECT k FROM <s> s EXCEPT ALL SELECT k FROM <t> t) UNION ALL VALUES (2.5), (0) ORDER BY 1 DESC LIMIT 4;
  SELECT k, name, grouping(k, name) AS g, count(*), max(v) FROM <s> s GROUP BY CUBE (k, name);
  SELECT 'all' AS a, k + 1 AS k, count(DISTINCT v) FROM <s> s GROUP BY GROUPING SETS ((1, 2), (), ()) HAVING count(*) <> 2;
  SELECT k, array_agg(id ORDER BY id) FROM <s> s GROUP BY ROLLUP (k);
  SELECT kinds.k, label, count(v) FROM kinds LEFT JOIN <s> s USING (k) GROUP BY kinds.k;
  SELECT k, string_agg((10 / v)::text, ',' ORDER BY id) FILTER (WHERE v <> 0), product(v), count(*) FROM <s> s GROUP BY k;
  SELECT percentile_disc(ARRAY[0.25, 0.5]) WITHIN GROUP (ORDER BY v), rank(4) WITHIN GROUP (ORDER BY v), regr_count(k, v) FROM <s> s;
  SELECT k, percentile_cont(k / 10.0) WITHIN GROUP (ORDER BY v), jsonb_agg(DISTINCT name) FROM <s> s GROUP BY k;
  SELECT percentile_cont((SELECT 1.0 / max(k) FROM kinds)) WITHIN GROUP (ORDER BY v) FROM <s> s;
  SELECT json_agg(t ORDER BY ts, k, w)::text FROM (SELECT * FROM <t> t) t;
  SELECT * FROM (SELECT k, id, row_number() OVER (PARTITION BY k ORDER BY v DESC, id) AS n FROM <s> s) r WHERE n <= 2;
  SELECT v, rank() OVER w, dense_rank() OVER w FROM <s> s WINDOW w AS (ORDER BY v);
  SELECT k, name, 100.0 * sum(v) / nullif(sum(sum(v)) OVER (PARTITION BY k), 0) AS share FROM <s> s GROUP BY k, name;
  SELECT id, lead(v, 1, -1) OVER (PARTITION BY k ORDER BY id), sum(v) OVER (ORDER BY id ROWS 1 PRECEDING), avg(v) OVER () FROM <s> s;
  SELECT k, row_number() OVER (ORDER BY k), sum(k) OVER (ORDER BY k ROWS 2 PRECEDING) FROM <s> s;
  SELECT id, sum(v) OVER (PARTITION BY k % 2), max(v) OVER (PARTITION BY name), count(*) OVER () FROM <s> s;
  SELECT k, count(*), ntile(2) OVER (ORDER BY count(*), k), (SELECT label FROM kinds WHERE k = s.k) FROM <s> s GROUP BY k;
  SELECT label, id FROM kinds, LATERAL (SELECT id FROM <s> s WHERE s.k = kinds.k ORDER BY v, id LIMIT 2) top;
  SELECT id, x.*, x IS NULL AS none FROM <s> s LEFT JOIN LATERAL (SELECT w, v + 1 AS u FROM <t> t WHERE t.k = s.k) x ON w > 2;
  SELECT id, n, most FROM <s> s LEFT JOIN LATERAL (SELECT count(*) AS n, max(w) AS most FROM <t> t WHERE t.k = s.k) x ON n <> 1;
  SELECT id, w, lag FROM <s> s, LATERAL (SELECT w, lag(w) OVER (ORDER BY w) FROM <t> t WHERE w > v) x;
  SELECT id, i, n FROM <s> s LEFT JOIN generate_series(2, k) WITH ORDINALITY g (i, n) ON i <> v;
  SELECT id, i, label FROM <s> s, generate_series(1, k) i JOIN kinds ON kinds.k = i;
  SELECT id, i, label FROM <s> s, generate_series(1, k) i RIGHT JOIN kinds ON kinds.k = i;
  SELECT id, x, y, z FROM <s> s, LATERAL (VALUES (k), (v)) a (x), (VALUES (1, 'p'), (2, NULL)) b (y, z), unnest('{1}'::int[]);
  SELECT id, key, value FROM <s> s, jsonb_each_text(jsonb_build_object('k', k, 'name', name));
  SELECT k, generate_series(1, count(*)) AS i, unnest(ARRAY[k, 0]) + 1 AS j FROM <s> s GROUP BY k;
  SELECT generate_series(1, k) AS i, count(*) FROM <s> s GROUP BY 1;
  WITH RECURSIVE up AS (SELECT id, k FROM <s> s UNION ALL SELECT id, parent FROM up JOIN kinds USING (k)) SELECT * FROM up;
  WITH RECURSIVE edge AS (SELECT k, v FROM <s> s), walk AS (SELECT 1 AS k UNION SELECT v FROM walk JOIN edge USING (k))
    CYCLE k SET again USING path SELECT k, again FROM walk;
  SELECT id, (SELECT owner FROM nets WHERE ip <<= net ORDER BY masklen(net) DESC LIMIT 1) FROM <s> s;
  SELECT id, (SELECT count(*) FROM <t> t WHERE w < v) AS n, k IN (SELECT k FROM <t> t) AS known FROM <stream> s;
  SELECT id, unnest(ARRAY[k, v]) FROM <stream> s WHERE NOT EXISTS (SELECT FROM <t> t WHERE t.k = s.k);
  SELECT id, (SELECT string_agg(w::text, '' ORDER BY w) FROM <t> t WHERE t.k = s.k), i FROM <stream> s, generate_series(3, k) i;
  WITH RECURSIVE n AS (SELECT 1 AS k UNION SELECT k + 1 FROM n WHERE k < 2) SELECT id FROM <stream> s JOIN n USING (k)
$$, E' \n'), ';\n *');

CREATE FUNCTION cql(query text) RETURNS text LANGUAGE sql RETURN
  format(CASE WHEN query LIKE '%<stream>%' THEN '%s' ELSE 'RSTREAM(%s)' END,
         regexp_replace(replace(query, '<stream>', 's'), '<([st])>', '\1 [RANGE 3 SECONDS]', 'g'));
CREATE FUNCTION plain(query text) RETURNS text LANGUAGE sql RETURN
  regexp_replace(replace(query, '<stream>', $$(SELECT * FROM s_rows WHERE date_trunc('second', ts) = instant)$$), '<([st])>',
                 $$(SELECT * FROM \1_rows WHERE ts >= instant - interval '2 s' AND ts < instant + interval '1 s')$$, 'g');

SELECT count(dsms.register_query('native' || id, cql(query))) FROM tests;
SET dsms.force_general_operator = on;
SELECT count(dsms.register_query('general' || id, cql(query))) FROM tests;
RESET dsms.force_general_operator;

-- These alone need PostgreSQL's executor.
SELECT query FROM tests WHERE EXISTS (SELECT FROM dsms.explain('native' || id) line WHERE line ~ 'General|Apply') ORDER BY id;

INSERT INTO s SELECT * FROM s_rows;
INSERT INTO t SELECT * FROM t_rows;
SELECT count(dsms.advance(name, '2020-01-01 00:00:20+00')) FROM unnest('{s,t}'::text[]) name;
SELECT dsms.sync();

CREATE FUNCTION differences(test tests) RETURNS TABLE (fault text, result text) LANGUAGE plpgsql SET jit = off AS $$
BEGIN
  RETURN QUERY EXECUTE format($query$
    WITH wanted AS (
           SELECT q::text
           FROM (SELECT * FROM generate_series(timestamptz '2020-01-01 00:00+00', '2020-01-01 00:00:19+00', '1 s') instant,
                 LATERAL (%s) results) q),
         native AS (SELECT q::text FROM %I q),
         general AS (SELECT q::text FROM %I q)
    SELECT 'no rows to compare', NULL WHERE NOT EXISTS (TABLE wanted)
    UNION ALL SELECT 'missing natively', * FROM (TABLE wanted EXCEPT ALL TABLE native) rows
    UNION ALL SELECT 'extra natively', * FROM (TABLE native EXCEPT ALL TABLE wanted) rows
    UNION ALL SELECT 'missing in general', * FROM (TABLE wanted EXCEPT ALL TABLE general) rows
    UNION ALL SELECT 'extra in general', * FROM (TABLE general EXCEPT ALL TABLE wanted) rows
  $query$, plain(test.query), 'native' || test.id, 'general' || test.id);
END $$;

SELECT query, fault, count(*), min(result) FROM tests, differences(tests) GROUP BY id, query, fault ORDER BY id, fault;
SELECT name, last_error FROM queries WHERE state <> 'running';
SELECT name, error FROM rejected_rows;

\i regress/leave.sql
