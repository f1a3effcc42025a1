-- What CQL has and SQL lacks: a window's bounds, calendars, sessions, OVER on a stream and the longest prefix.
SET client_min_messages = warning;
\i regress/enter.sql
\pset tuples_only off
\pset footer off

CREATE TABLE nets (net cidr, owner text, billed bool);
INSERT INTO nets VALUES ('10.0.0.0/8', 'campus', true), ('10.1.0.0/16', 'physics', true), ('10.1.2.0/24', 'lab', false);
CREATE TABLE events AS
SELECT timestamptz '2020-01-01' + second * interval '1 s' AS ts, k, v, ip::inet
FROM (VALUES (1, 1, 10, '10.1.2.3'), (1.5, 2, 20, '10.1.9.9'), (2, 1, NULL, '10.7.0.1'), (2.25, 1, 40, '192.0.2.1'),
             (4, 1, 50, NULL), (9, 1, 60, '10.1.2.4'), (9.5, 2, 20, '10.1.2.5')) rows (second, k, v, ip);
SELECT dsms.create_stream('s', 'ts timestamptz, k int, v int, ip inet', time_column => 'ts') \gset
SELECT dsms.create_view('renamed', 'SELECT ts AS at, k, v FROM s') \gset

\set running 'SELECT at, row_number() OVER w, rank() OVER w, lag(v) OVER w, lag(v, 2, -k) OVER w AS second, '
\set running :running 'first_value(v) OVER (w ROWS 1 PRECEDING), sum(v) OVER w, count(*) FILTER (WHERE v > 15) OVER w, '
\set running :running 'avg(v) OVER (w ROWS 2 PRECEDING), max(v) OVER (ORDER BY at RANGE ''1 s'' PRECEDING), '
\set running :running 'string_agg(v::text, k::text) FILTER (WHERE v <> 40) OVER (w ROWS 2 PRECEDING), array_agg(v) OVER w, '
\set running :running 'sum(v * interval ''1 s'') OVER (ORDER BY at RANGE ''2 s'' PRECEDING) AS waited, last_value(v) OVER w, '
\set running :running 'min(v) OVER (w RANGE ''1 day'' PRECEDING) '
\set running :running 'FROM renamed WINDOW w AS (PARTITION BY k ORDER BY at)'

SELECT count(dsms.register_query(name, cql)) FROM (VALUES
  ('bounds', $$RSTREAM(SELECT dsms.window_start(), dsms.window_end(), dsms.window_complete(),
                              sum(v) / extract(epoch FROM dsms.window_end() - dsms.window_start())::int AS rate
                       FROM s [RANGE 4 SECONDS SLIDE 4 SECONDS])$$),
  ('changes', 'ISTREAM(SELECT dsms.window_end(), count(*) FROM s [RANGE 3 SECONDS] GROUP BY 1)'),
  ('telegraph', $$SELECT k, count(*), wtime(*)
                  FROM s [RANGE BY '10 seconds' SLIDE BY '5 seconds' START AT '2020-01-01 00:00:01'] GROUP BY k$$),
  ('ranked', $$RSTREAM(SELECT * FROM (SELECT wtime(*), k, sum(v) FROM s [RANGE 4 SECONDS SLIDE 4 SECONDS] GROUP BY k) totals
                       ORDER BY sum DESC LIMIT 1)$$),
  ('looked_up', $$RSTREAM(SELECT dsms.window_start(), count(*) FROM s [RANGE 4 SECONDS SLIDE 4 SECONDS]
                          WHERE k IN (SELECT k FROM s [RANGE 1 DAY SLIDE 4 SECONDS] WHERE v = 50))$$),
  ('sessions', 'RSTREAM(SELECT k, count(*), min(ts) FROM s [PARTITION BY k SESSION 3 SECONDS] GROUP BY k)'),
  ('cut', 'RSTREAM(SELECT count(*) FROM s [SESSION 1 MINUTE MAX 3 SECONDS] HAVING count(*) > 0)'),
  ('nested', $$WITH grown AS (ISTREAM(SELECT DISTINCT k FROM s))
               SELECT k FROM grown WHERE k IN (SELECT k FROM RSTREAM(SELECT k FROM s [NOW] WHERE v = 20) [NOW] x)$$),
  ('running', :'running'),
  ('owners', 'SELECT ts, ip, owner FROM s LEFT JOIN nets ON dsms.longest_prefix(ip, net)'),
  ('billed', 'SELECT owner, sum(v) FROM s JOIN nets ON dsms.longest_prefix(ip, net) AND billed GROUP BY owner')
) q (name, cql);
SET dsms.force_general_operator = on;
SELECT dsms.register_query('forced', 'SELECT ts, owner FROM s [ROWS 9] LEFT JOIN nets ON dsms.longest_prefix(ip, net)') \gset
SELECT dsms.register_query('forced_inner', $$
  SELECT ts FROM s [ROWS 9] LEFT JOIN nets ON dsms.longest_prefix(ip, net) WHERE owner > '' AND EXISTS (TABLE nets) $$) \gset
RESET dsms.force_general_operator;
INSERT INTO s TABLE events;
SELECT dsms.finish('s') \gset
SELECT dsms.sync() \gset

SELECT * FROM bounds ORDER BY 1;
SELECT * FROM changes ORDER BY 1;
SELECT * FROM telegraph ORDER BY 1;
SELECT * FROM ranked ORDER BY 1;
SELECT * FROM looked_up ORDER BY 1;
SELECT * FROM sessions ORDER BY 1, 2;
SELECT * FROM cut ORDER BY 1;
SELECT * FROM nested;
SELECT * FROM owners ORDER BY ts;
SELECT count(*) FROM forced JOIN owners USING (ts) WHERE forced.owner IS NOT DISTINCT FROM owners.owner;
SELECT count(*) FROM forced_inner;
SELECT * FROM billed ORDER BY 1;

-- The same as PostgreSQL's window functions over all the rows.
WITH renamed AS (SELECT ts AS at, k, v FROM events), wanted AS (:running)
SELECT count(*) AS rows, count(*) FILTER (WHERE to_jsonb(running) - 'instant' = to_jsonb(wanted)) AS same
FROM running FULL JOIN wanted USING (at);

-- The day on which the clocks go forward has 23 hours.
SET TimeZone = 'Europe/Oslo';
SELECT dsms.create_stream('hours', 'ts timestamptz', time_column => 'ts') \gset
SELECT dsms.register_query('days', 'RSTREAM(SELECT dsms.window_start(), count(*) FROM hours [RANGE 1 DAY SLIDE 1 DAY])') \gset
SELECT dsms.register_query('months', $$
  RSTREAM(SELECT dsms.window_start(), dsms.window_end(), count(*) FROM hours [RANGE 1 MONTH SLIDE 1 MONTH]) $$) \gset
INSERT INTO hours SELECT generate_series(timestamptz '2020-03-28 00:00', '2020-04-01 23:00', '1 hour');
SELECT dsms.finish('hours') \gset
SELECT dsms.sync() \gset
SELECT * FROM days ORDER BY 1;
SELECT * FROM months ORDER BY 1;

-- A month before each of the last three days of March is 29 February. Its rows leave on the first of them, for good.
SELECT dsms.create_stream('leap', 'ts timestamptz', time_column => 'ts') \gset
SELECT dsms.register_query('last_month', $$
  RSTREAM(SELECT dsms.window_end(), count(*) FROM leap [RANGE 1 MONTH SLIDE 1 HOUR]) $$) \gset
CREATE TABLE sent AS SELECT generate_series(timestamptz '2024-02-28 00:30', '2024-04-02 00:00', '3 hours') AS ts;
INSERT INTO leap TABLE sent;
SELECT dsms.finish('leap') \gset
SELECT dsms.sync() \gset
SELECT count(*) AS windows, count(*) FILTER (WHERE count <> wanted) AS wrong
FROM last_month, LATERAL (
  SELECT count(*) AS wanted FROM sent
  WHERE ts < window_end
    AND ts >= (SELECT max(earlier - interval '1 month')
               FROM generate_series(window_end - interval '72 hours', window_end, '1 hour') earlier)) plain
WHERE window_end >= '2024-03-27';

\i regress/leave.sql
