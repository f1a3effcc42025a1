-- Products, quotients and dates that are worked out a batch at a time are what PostgreSQL gives, to the last digit.
\i regress/enter.sql
SELECT FROM setseed(0.5);

CREATE FUNCTION any_number(digits int, decimals int) RETURNS numeric RETURN
  (round((random() - 0.3)::numeric * 10::numeric ^ floor(random() * digits)::int) || 'e' || floor(random() * decimals) - decimals + 3)::numeric;

-- A second is a batch, and one value that has no shortcut sends its whole batch to PostgreSQL.
CREATE TABLE given AS
SELECT t(k / 4) AS ts, k, nullif(any_number(digits, decimals), 7) AS a, any_number(digits, decimals) AS b,
       CASE WHEN k % 11 > 0 THEN moment + (k - 2000) * step END AS at
FROM generate_series(0, 3999) k,
     LATERAL (SELECT (ARRAY[2, 5, 9, 14, 18])[1 + k / 4 % 5] AS digits, (ARRAY[3, 6, 12, 30])[1 + k / 20 % 4] AS decimals,
                     -- In 1990, St John's went back from 00:01 to 23:01.
                     ('{1990-10-28 02:31, 2000-01-01, 1884-01-01, 2300-03-11, 4000-01-01 BC}'::timestamptz[])[1 + k / 4 % 5] AS moment,
                     ('{10 s, 7 min, 1 day}'::interval[])[1 + k / 20 % 3] AS step) choices
UNION ALL
SELECT t(1000 + k), 4000 + k, a, b, at FROM (VALUES
  (0, 0, 1.5, 'infinity'::timestamptz), (1, 0.000, -2, '-infinity'), (2, 'NaN', 1, '2020-01-01 03:29:59.999999'),
  (3, 1, 'Infinity', '2020-01-01 03:30'), (4, 9999999999999999, 9999999999999999, '1990-10-28 02:30'),
  (5, 9999999999999999, 3, '1990-10-28 02:31'), (6, 1e96, 1e96, NULL), (7, 1e-24, 1e-24, NULL), (8, 1e-24, 1e96, NULL),
  (9, 1e96, 1e-24, NULL), (10, 1, 20000000000000000, NULL), (11, -1000000000000001, 2e-1, NULL),
  (12, 1.000000000000, 2097152 * 16, NULL), (13, 5, 0, NULL)) edges (k, a, b, at);

SELECT FROM dsms.create_stream('input', 'ts timestamptz, k int, a numeric, b numeric, at timestamptz', time_column => 'ts');
SET TimeZone = 'America/St_Johns';
SELECT FROM dsms.register_query('products', 'SELECT k, a * b AS product, 0.908 * a AS part, at::date FROM input');
SELECT FROM dsms.register_query('quotients', 'SELECT k, a / b AS quotient, a / 7 AS seventh FROM input');
INSERT INTO input TABLE given;
CALL settle('input', 2000);

-- As bytes, which also show a digit too many.
SELECT count(*), count(*) FILTER (WHERE NOT (product, part, p.at)::record *= (a * b, 0.908 * a, g.at::date)::record) AS wrong
FROM products p JOIN given g USING (k);
SELECT count(*) = (SELECT count(*) FROM given WHERE b <> 0 OR a IS NULL) AS has_all,
       count(*) FILTER (WHERE NOT (quotient, seventh)::record *= (a / b, a / 7)::record) AS wrong
FROM quotients JOIN given USING (k);
SELECT DISTINCT name, sqlstate FROM rejected_rows;

\i regress/leave.sql
