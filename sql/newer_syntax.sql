-- What PostgreSQL 16 to 18 added to SQL. Each case runs on the versions that have it, and only faults are shown.
SET client_min_messages = warning;
\i regress/enter.sql
\i regress/compare.sql
SELECT current_setting('server_version_num')::int / 10000 AS version \gset
SELECT dsms.create_stream('s', 'ts timestamptz, k int, v int, doc jsonb', time_column => 'ts') \gset
CREATE TABLE sent_s AS
SELECT t(n / 4.0) AS ts, nullif(n % 4, 3) AS k, n % 7 AS v, jsonb_build_object('a', n % 5, 'list', ARRAY[n, n % 3]) AS doc
FROM generate_series(0, 39) n;

INSERT INTO cases SELECT name, replace(query, '<s>', 's [RANGE 3 SECONDS] s') FROM (VALUES
  (15, 'keys', 'SELECT k + 1 AS key, (SELECT k + 1) AS again, sum(v) FROM <s> GROUP BY k HAVING k IS DISTINCT FROM 1'),
  (15, 'subquery_key', 'SELECT (SELECT v % 2) AS key, count(*) FROM <s> GROUP BY 1'),
  (15, 'sets', 'SELECT k, v > 3 AS high, grouping(k), count(*) FROM <s> GROUP BY CUBE (k, v > 3) HAVING (v > 3) IS NOT TRUE'),
  (16, 'no_alias', 'SELECT max(n) FROM (SELECT count(*) AS n FROM <s> GROUP BY k)'),
  (16, 'any_value', 'SELECT k, any_value(k + 1_000) FROM <s> GROUP BY k'),
  (16, 'constructors', $$SELECT JSON_OBJECT('k': k, 'v': v RETURNING jsonb) AS o, doc::text IS JSON OBJECT AS is_object FROM <s>$$),
  (16, 'json_aggregates', $$SELECT k, JSON_ARRAYAGG(v ORDER BY v RETURNING jsonb) AS a, JSON_OBJECTAGG(v: v RETURNING jsonb) AS o FROM <s> GROUP BY k$$),
  (16, 'json_over', 'SELECT v, JSON_ARRAYAGG(v RETURNING jsonb) OVER (PARTITION BY k ORDER BY ts) AS a FROM <s>'),
  (16, 'json_subquery', 'SELECT JSON_ARRAY(SELECT v FROM <s> ORDER BY v RETURNING jsonb) AS a'),
  (17, 'json_paths', $$SELECT JSON_VALUE(doc, '$.a ? (@ > $k)' PASSING k AS k RETURNING int DEFAULT -1 ON EMPTY) AS a,
                              JSON_QUERY(doc, '$.list') AS list FROM <s> WHERE JSON_EXISTS(doc, '$.a ? (@ < 4)')$$),
  (17, 'json_table', $$SELECT n, sum(x) FROM <s>, JSON_TABLE(doc, '$.list[*]' COLUMNS (n FOR ORDINALITY, x int PATH '$')) j GROUP BY n$$),
  (17, 'infinite', $$SELECT ts AT LOCAL AS here, 'infinity' - ts AS ahead, '-infinity' - ts AS behind FROM <s>$$),
  (17, 'infinite_sum', $$SELECT sum(CASE v WHEN 6 THEN 'infinity' ELSE ts - t(0) END) FROM <s>$$),
  (18, 'extremes', 'SELECT min(int4send(v)), max((k, v))::text FROM <s>')
) all_cases (since, name, query) WHERE since <= :version;
CALL register_cases('dsms.share_subplans');
INSERT INTO s TABLE sent_s;
CALL settle('s', 10);
SELECT name, rows, differences FROM cases, compare(name, query, 10) WHERE rows = 0 OR differences > 0;

CREATE FUNCTION error_of(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE statement;
  RETURN 'none';
EXCEPTION WHEN OTHERS THEN
  RETURN SQLERRM;
END $$;
CREATE FUNCTION register(query text) RETURNS text RETURN format('SELECT dsms.register_query(%L, %L)', 'q' || md5(query), query);
SELECT statement, error FROM (VALUES
  (16, register('SELECT system_user FROM s'), '%session''s user%'),
  (17, $$SELECT dsms.alter_stream('s', lateness => 'infinity')$$, 'lateness must be between %'),
  (17, register($$RSTREAM(SELECT JSON_VALUE(JSON_OBJECT('end': dsms.window_end(), 'k': k), '$.end' DEFAULT 'no' ON ERROR) FROM s [NOW])$$), 'none'),
  (17, register($$SELECT k FROM s [RANGE BY 'infinity']$$), 'RANGE must not be longer %'),
  (18, 'CREATE TABLE kinds (k int, v int GENERATED ALWAYS AS (k * 2))', 'none'),
  (18, register('SELECT s.v FROM s JOIN kinds USING (k)'), 'none'),
  (18, register('SELECT kinds.v FROM s JOIN kinds USING (k)'), 'virtual generated column "v" is not supported%'),
  (18, register('SELECT k FROM s NATURAL JOIN kinds'), 'virtual generated column "v" is not supported%'),
  (18, register('SELECT kinds::text FROM s, kinds'), 'virtual generated column "v" is not supported%'),
  (18, $$SELECT dsms.start_feed('s', 'kinds')$$, 'virtual generated column v cannot feed a stream'),
  (18, $$SELECT dsms.create_stream('doubled', 'k int, v int GENERATED ALWAYS AS (k * 2)')$$, 'none'),
  (18, register('SELECT v FROM doubled'), 'virtual generated column "v" is not supported%')
) refusals (since, statement, pattern), LATERAL (SELECT CASE WHEN since <= :version THEN error_of(statement) END OFFSET 0) e (error)
WHERE error NOT LIKE pattern;
\i regress/leave.sql
