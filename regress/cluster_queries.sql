-- Queries over the stream `s` and the table `names`. Each name ends with what its nodes should send.
CREATE TABLE names (k int PRIMARY KEY, name text);
INSERT INTO names SELECT k, 'name ' || k % 3 FROM generate_series(0, 7) k;
CREATE TABLE tags (v int, tag text);
INSERT INTO tags VALUES (1, 'one'), (1, 'one'), (2, 'two');
-- Replication leaves out a generated column.
CREATE TABLE weights (k int, weight int GENERATED ALWAYS AS (k * 10) STORED);
INSERT INTO weights SELECT generate_series(0, 9);
SELECT dsms.create_view('large', 'SELECT ts, k, v FROM s WHERE v > 4');

SELECT dsms.register_query(name, cql) FROM (VALUES
  ('total_partials', 'RSTREAM(SELECT count(*), sum(v), avg(v), min(v), max(v) FROM s [RANGE 3 SECONDS])'),
  ('tumbling_partials', 'RSTREAM(SELECT dsms.window_start(), v, count(*) FROM s [RANGE 4 SECONDS SLIDE 4 SECONDS] GROUP BY v)'),
  ('top_partials', 'ISTREAM(SELECT v, sum(k) FROM s [RANGE 5 SECONDS] GROUP BY v HAVING count(*) > 1 ORDER BY 2 DESC, 1 LIMIT 2)'),
  ('least_partials', 'RSTREAM(SELECT * FROM (SELECT v, count(*) FROM s [RANGE 3 SECONDS] GROUP BY v ORDER BY 2 DESC, 1 LIMIT 6) top
                              WHERE count <= 2)'),
  ('distinct_partials', 'SELECT count(DISTINCT v), sum(k) FROM s [RANGE 2 SECONDS]'),
  ('sketch_partials', 'RSTREAM(SELECT dsms.approx_count_distinct(k * 10 + v) FROM s [RANGE 4 SECONDS])'),
  ('rollup_partials', 'DSTREAM(SELECT v % 2 AS odd, count(*) FROM s [RANGE 2 SECONDS] GROUP BY ROLLUP (v % 2))'),
  ('named_partials', 'RSTREAM(SELECT name, sum(v) FROM s [RANGE 4 SECONDS] LEFT JOIN names USING (k) GROUP BY name)'),
  ('tagged_partials', 'SELECT tag, count(*) FROM s JOIN tags USING (v) GROUP BY tag'),
  ('pairs_partials', 'RSTREAM(SELECT count(*) FROM s [RANGE 2 SECONDS] a JOIN large [RANGE 3 SECONDS] b USING (k))'),
  ('by_key_rows', 'RSTREAM(SELECT k, sum(v) FROM s [RANGE 3 SECONDS SLIDE 2 SECONDS] GROUP BY k HAVING sum(v) > 5)'),
  ('sessions_rows', 'RSTREAM(SELECT k, count(*), max(ts) FROM large [PARTITION BY k SESSION 2 SECONDS] GROUP BY k)'),
  ('latest_rows', 'SELECT k, v FROM s [PARTITION BY k ROWS 2]'),
  ('changes_rows', 'SELECT k, v - lag(v) OVER (PARTITION BY k ORDER BY ts) AS change FROM s'),
  ('rises_rows', 'SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES a.v AS low, b.v AS high
                                                   PATTERN (a b) DEFINE b AS b.v > a.v + 3)'),
  ('last_rows', 'ISTREAM(SELECT k, v FROM s [ROWS 3])'),
  ('crossed_rows', 'RSTREAM(SELECT count(*) FROM s [RANGE 2 SECONDS] a JOIN s [NOW] b ON a.k = b.v)'),
  ('unnamed_rows', 'ISTREAM(SELECT k, name FROM names WHERE k NOT IN (SELECT k FROM large [RANGE 2 SECONDS]))'),
  ('weighted_rows', 'RSTREAM(SELECT sum(weight) FROM large [NOW] JOIN weights USING (k))'),
  ('listed_rows', 'RSTREAM(SELECT string_agg(v::text, '' '' ORDER BY ts) FROM large [NOW])'),
  ('either_partials', 'RSTREAM(SELECT a.k, count(*), count(b.v) AS matched
                               FROM large [NOW] a FULL JOIN s [RANGE 2 SECONDS] b ON a.k = b.k AND a.v < b.v GROUP BY a.k)'),
  ('alone_partials', 'RSTREAM(SELECT count(*) FROM s [NOW] a WHERE NOT EXISTS (SELECT FROM large [NOW] b WHERE a.k = b.k))'),
  ('every_name_rows', 'RSTREAM(SELECT name, sum(v) FROM names LEFT JOIN large [NOW] USING (k) GROUP BY name)'),
  ('seen_name_rows', 'RSTREAM(SELECT name FROM names n WHERE EXISTS (SELECT FROM s [NOW] WHERE v = n.k))'),
  ('sampled_rows', 'RSTREAM(SELECT count(*) FROM s [SAMPLE 50 PERCENT BY k] [RANGE 2 SECONDS])'),
  ('inverse_rows', 'SELECT ts, 10 / v AS inverse FROM s WHERE k = 1'),
  ('chained_rows', 'SELECT s.ts, s.k FROM s JOIN total_partials [NOW] t ON s.v = t.max')
) AS queries (name, cql);
