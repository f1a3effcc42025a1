\i regress/enter.sql
-- The worker joins small transactions that it finds together. Each must still be late, or not, by itself.
SELECT dsms.create_stream('s', 'ts timestamptz, n int, note text', time_column => 'ts', lateness => '5 s',
                          on_late => 'set_aside') \gset
SELECT dsms.create_stream('other', 'ts timestamptz, n int', time_column => 'ts') \gset
SELECT dsms.register_query('kept', 'SELECT ts, n, note FROM s') \gset
SELECT dsms.register_query('others', 'SELECT count(*), sum(n) FROM other') \gset

-- Most transactions have one row. Some have 3 or 40, and some notes fill several pages of the log.
SELECT setseed(0.25) \gset
CREATE TABLE sent AS
SELECT batch, t((batch / 4.0 - random() * 6)::numeric) AS ts, (row_number() OVER ())::int AS n,
  CASE WHEN batch % 7 > 0 THEN repeat('x', CASE WHEN batch % 50 = 0 THEN 8000 + batch ELSE batch % 3 END) END AS note
FROM generate_series(1, 600) batch, generate_series(1, CASE batch % 40 WHEN 0 THEN 40 WHEN 9 THEN 3 ELSE 1 END);
CREATE INDEX ON sent (batch);
SET synchronous_commit = off;
DO $$ BEGIN
  FOR i IN 1..600 LOOP
    INSERT INTO s SELECT ts, n, note FROM sent WHERE batch = i;
    COMMIT;
    IF i % 30 = 0 THEN
      INSERT INTO other VALUES (t(i), 1);
      COMMIT;
    END IF;
  END LOOP;
END $$;
CALL settle('other', 1000);
CALL settle('s', 1000);

CREATE VIEW on_time AS SELECT ts, n, note FROM sent
  WHERE NOT EXISTS (SELECT FROM sent earlier WHERE earlier.batch < sent.batch AND earlier.ts - interval '5 s' > sent.ts);
(SELECT ts, n, note FROM kept EXCEPT ALL TABLE on_time) UNION ALL (TABLE on_time EXCEPT ALL SELECT ts, n, note FROM kept);
SELECT count(*) > 10, count(*) = (SELECT count(*) FROM sent) - (SELECT count(*) FROM on_time) FROM rejected_rows;
TABLE others;
\i regress/leave.sql
