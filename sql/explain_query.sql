\i regress/enter.sql
SELECT dsms.create_stream('s', 'ts timestamptz, v int', time_column => 'ts') \gset
SELECT dsms.create_view('large', 'SELECT v FROM s WHERE v > 10') \gset
SELECT dsms.register_query('copied', 'SELECT v FROM s WHERE v > 10') \gset
INSERT INTO s VALUES (t(0), 5), (t(0), 15), (t(0), 25);
CALL settle('s', 1);

-- A query, a view and a text have the same plan.
SELECT count(*) > 1, bool_or(plan LIKE '%10%') FROM dsms.explain('copied');
SELECT ARRAY(SELECT dsms.explain('copied')) = ARRAY(SELECT dsms.explain('SELECT v FROM s WHERE v > 10')),
       (SELECT count(*) FROM dsms.explain('large')) = (SELECT count(*) FROM dsms.explain('copied'));

-- Three rows go in and two come out.
SELECT bool_and(plan ~ 'rows in=\d+ out=\d+ bytes=\d+ cpu='), bool_or(plan ~ 'in=3 out=2')
FROM dsms.explain('copied', live => true) WHERE plan NOT LIKE 'Scheduling%';
SELECT rows_in, rows_out FROM dsms.operators WHERE query = 'copied' AND operator = 'Filter';

-- What a query reads, its text, and its operators alone.
CREATE TABLE wanted (v int);
SELECT dsms.register_query('chained', 'SELECT v FROM copied [NOW] JOIN large [NOW] USING (v) JOIN wanted USING (v)') \gset
SELECT name, ARRAY(SELECT unnest(inputs) ORDER BY 1) AS inputs, obj_description(definition) FROM queries;
SELECT DISTINCT query FROM dsms.operator_status('copied');
SELECT count(*) FROM dsms.operator_status('missing');

-- Shared work names its operator, also after a subplan that is read twice.
SELECT count(dsms.register_query('sums_' || n, format($$
  WITH w AS (SELECT v, count(*) AS n FROM s [RANGE %s SECONDS] GROUP BY v)
  SELECT v FROM w WHERE n > (SELECT avg(n) FROM w) $$, n))) FROM generate_series(2, 3) n;
SELECT query, kind, operator, members FROM dsms.shared_work LEFT JOIN dsms.operators USING (query, number)
WHERE query LIKE 'sums%' ORDER BY 1, 2;

SELECT dsms.explain('missing');
SELECT dsms.explain('s');
SELECT dsms.explain('');
SELECT dsms.explain('SELECT w FROM s');
SELECT dsms.explain('large', live => true);
\i regress/leave.sql
