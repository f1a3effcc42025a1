-- Valid queries, with words dropped, swapped and spliced in, are planned or refused. None may raise an internal error.
-- For a longer run, set fuzz.rounds and fuzz.seed in PGOPTIONS.
SET client_min_messages = warning;
\i regress/enter.sql

SELECT dsms.create_stream('s', 'ts timestamptz, k int, v int, ip inet', time_column => 'ts') \gset
CREATE TABLE t (k int, v int, net cidr);
SELECT dsms.create_view('d', 'RSTREAM(SELECT k, sum(v)::int AS v FROM s [NOW] GROUP BY k)') \gset

CREATE TABLE seeds AS SELECT row_number() OVER () AS id, regexp_split_to_array(trim(query), '\s+') AS words
FROM unnest(string_to_array($$
  SELECT ISTREAM ( k , count(*) ) FROM s [ RANGE 2 SECONDS SLIDE 1 SECOND ] a GROUP BY k HAVING sum(v) > 1;
  SELECT wtime(*) , k FROM s a [ RANGE BY '5 s' SLIDE BY '1 s' START AT '2020-01-01' ] ORDER BY v LIMIT 2;
  DSTREAM ( SELECT DISTINCT ON ( k ) a::text FROM s [ PARTITION BY k , v ROWS 2 ] a FULL JOIN t USING ( k ) );
  RSTREAM ( SELECT dsms.window_start() , mode() WITHIN GROUP ( ORDER BY v ) FROM d [ NOW ] a GROUP BY ROLLUP ( k ) );
  SELECT a.k , ( SELECT max(v) FROM t WHERE k < a.k ) FROM d a WHERE v NOT IN ( SELECT v FROM s [ ROWS 1 ] );
  SELECT lag(v) OVER ( PARTITION BY k ORDER BY instant ) , unnest(ARRAY[k]) FROM ( SELECT k , v FROM s ) a;
  SELECT a.k , lead(a.v) OVER ( ) FROM s [ SESSION 1 SECOND ] a LEFT JOIN t ON dsms.longest_prefix(ip,net);
  SELECT b.k FROM s a LEFT JOIN LATERAL ( SELECT k FROM t WHERE v = a.v LIMIT 1 ) b ON true , generate_series(1,v);
  WITH RECURSIVE c AS ( SELECT k FROM s [ NOW ] UNION SELECT k FROM c WHERE EXISTS ( TABLE t ) ) SELECT k FROM c;
  WITH c AS ( ISTREAM ( SELECT k FROM s ) ) SELECT k FROM c [ NOW ] EXCEPT ALL ( VALUES ( 1 ) , ( 2 ) )
$$, ';')) query;
UPDATE seeds SET words = array_remove(words, '');

CREATE FUNCTION up_to(most bigint) RETURNS int LANGUAGE sql RETURN 1 + floor(random() * most);
CREATE FUNCTION any_seed() RETURNS text[] LANGUAGE sql RETURN (SELECT words FROM seeds ORDER BY random() LIMIT 1);

CREATE FUNCTION mutant() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  words text[] := any_seed();
  other text[] := any_seed();
  place int := up_to(cardinality(words));
  source int := up_to(cardinality(other));
  inner_query text := '( ' || array_to_string(other, ' ') || ' )';
BEGIN
  RETURN array_to_string(CASE up_to(6)
    WHEN 1 THEN words[:place - 1] || words[place + up_to(4):]
    WHEN 2 THEN words[:place - 1] || other[source] || words[place + 1:]
    WHEN 3 THEN words[:place] || other[source:source + up_to(6) - 1] || words[place + 1:]
    WHEN 4 THEN words[:place] || other[source:]
    WHEN 5 THEN array_replace(words, (ARRAY['s', 't'])[up_to(2)], inner_query || (ARRAY['', ' t'])[up_to(2)])
    ELSE array_replace(words, (ARRAY['k', 'v', '1'])[up_to(3)], (ARRAY['a.k', 'instant', inner_query])[up_to(3)])
  END, ' ');
END $$;

CREATE FUNCTION outcome(cql text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config('dsms.force_general_operator', (random() < 0.3)::text, true);
  PERFORM dsms.explain(cql);
  RETURN 'planned';
EXCEPTION WHEN OTHERS THEN
  RETURN CASE WHEN SQLSTATE LIKE 'XX%' THEN SQLERRM || ': ' || cql ELSE 'refused' END;
END $$;

SELECT setseed(coalesce(current_setting('fuzz.seed', true), '0')::float8) \gset
SELECT outcome(array_to_string(words, ' ')), count(*) FROM seeds GROUP BY 1;
SELECT outcome(mutant()), count(*) > 100 AS often
FROM generate_series(1, coalesce(current_setting('fuzz.rounds', true), '5000')::int) GROUP BY 1 ORDER BY 1;

\i regress/leave.sql
