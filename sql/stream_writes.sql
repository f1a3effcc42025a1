\i regress/enter.sql
SELECT dsms.create_stream('s', $$ts timestamptz, v int NOT NULL CHECK (v < 1000), note text DEFAULT 'none',
                                 twice int GENERATED ALWAYS AS (v * 2) STORED$$, time_column => 'ts') \gset
SELECT dsms.register_query('copied', 'SELECT v, note, twice FROM s') \gset
SELECT dsms.register_query('total', 'SELECT sum(v) FROM s') \gset

-- Only what commits counts: the sum is 5.
INSERT INTO s VALUES (t(0), 4) RETURNING v, note, twice;
BEGIN;
INSERT INTO s VALUES (t(0), 100);
ROLLBACK;
BEGIN;
SAVEPOINT before;
INSERT INTO s VALUES (t(0), 50);
SELECT dsms.finish('s') \gset
ROLLBACK TO before;
INSERT INTO s VALUES (t(0), 1);
COMMIT;
CALL settle('s', 1);
TABLE total;

-- A statement that fails leaves none of its rows.
INSERT INTO s VALUES (t(1), 7), (t(1), NULL);
INSERT INTO s VALUES (t(1), 7), (t(1), 1000);
COPY s (ts, v) FROM STDIN;
2020-01-01 00:00:01	7
2020-01-01 00:00:01	1000
\.

-- The rows of one transaction may come in any order.
COPY s (ts, v, note) FROM STDIN (FORMAT csv);
2020-01-01 00:00:09,9,"a, b"
2020-01-01 00:00:01,2,
\.
CALL settle('s', 10);
SELECT seconds(instant), v, note, twice FROM copied ORDER BY 1, 2;

-- Many rows, and many subtransactions of which every other one fails: 16 + 100000 + 1500.
INSERT INTO s SELECT t(10), 1 FROM generate_series(1, 100000);
DO $$ BEGIN
  FOR i IN 1..3000 LOOP
    BEGIN
      INSERT INTO s VALUES (t(10), 1);
      PERFORM 1 / (i % 2);
    EXCEPTION WHEN division_by_zero THEN NULL;
    END;
  END LOOP;
END $$;
CALL settle('s', 11);
TABLE total;

-- Triggers on a stream fire as on a table.
CREATE FUNCTION only_even() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN CASE WHEN NEW.v % 2 = 0 THEN NEW END; END';
CREATE TRIGGER only_even BEFORE INSERT ON s FOR EACH ROW EXECUTE FUNCTION only_even();
INSERT INTO s VALUES (t(11), 1), (t(11), 2);
CALL settle('s', 12);
SELECT v FROM copied WHERE instant = t(11);

UPDATE s SET v = 1;
DELETE FROM s;
TRUNCATE s;
BEGIN READ ONLY;
INSERT INTO s VALUES (t(12), 2);
ROLLBACK;
BEGIN READ ONLY;
SELECT dsms.create_view('v', 'TABLE s');
ROLLBACK;
\i regress/leave.sql
