\i regress/enter.sql
-- Of large records the worker reads only the columns that queries need. Whatever else wants them must still get all.
SELECT dsms.create_stream('s', 'ts timestamptz, n int, note text, mac macaddr', time_column => 'ts',
                          lateness => '0', on_late => 'set_aside') \gset
SELECT dsms.register_query('total', 'SELECT count(*), sum(n) FROM s') \gset
CREATE FUNCTION rows(second int, first int, last int) RETURNS SETOF s LANGUAGE sql AS $$
  SELECT t(second), n, md5(n::text), substr(md5(n::text), 1, 12)::macaddr FROM generate_series(first, last) n
$$;
CREATE VIEW shown AS SELECT count(*), min(n), max(n), bool_and(s IS NOT NULL AND note = md5(n::text)
  AND mac = substr(note, 1, 12)::macaddr) AS whole FROM s;
SELECT dsms.sync() \gset

-- SELECT shows the newest rows, here after a binary COPY.
SELECT current_setting('data_directory') || '/input_columns' AS file \gset
COPY (SELECT * FROM rows(1, 1, 25000)) TO :'file' (FORMAT binary);
COPY s FROM :'file' (FORMAT binary);
TABLE shown;

-- Rows that are set aside keep their data, and those before them in the transaction stay the newest.
INSERT INTO s SELECT * FROM rows(2, 30001, 42000) UNION ALL SELECT * FROM rows(0, 50001, 52100);
TABLE shown;
SELECT count(*), bool_and(data->>'note' = md5(data->>'n') AND data ? 'mac') FROM rejected_rows;

-- A query gets its columns from the rows after its registration, also in the same transaction and while it is paused.
BEGIN;
INSERT INTO s SELECT * FROM rows(3, 1, 3000);
SELECT dsms.register_query('notes', 'SELECT count(*), bool_and(note = md5(n::text)) FROM s') \gset
INSERT INTO s SELECT * FROM rows(3, 1, 4000);
COMMIT;
SELECT dsms.sync() \gset
SELECT dsms.pause_query('notes') \gset
INSERT INTO s SELECT * FROM rows(3, 1, 5000);
SELECT dsms.resume_query('notes') \gset
CALL settle('s', 4);
TABLE notes;

-- So does one that is replaced, and an archive.
SELECT dsms.register_query('notes', 'SELECT count(*), bool_and(mac = substr(md5(n::text), 1, 12)::macaddr) FROM s',
                           replace => true) \gset
INSERT INTO s SELECT * FROM rows(4, 1, 3000);
CALL settle('s', 5);
TABLE notes;
SELECT dsms.alter_stream('s', archive => '1 day') \gset
INSERT INTO s SELECT * FROM rows(5, 1, 15000);
CALL settle('s', 6);
TABLE shown;
SELECT count = 25000 + 12000 + 3000 + 4000 + 5000 + 3000 + 15000 FROM total;
SELECT name, reason FROM gaps;

-- A constraint's function writes to the stream in the middle of a COPY.
SELECT dsms.create_stream('echoed', 'n int') \gset
SELECT dsms.register_query('echoes', 'SELECT count(*), sum(n) FROM echoed', tick => '10 ms') \gset
CREATE FUNCTION echo(n int) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  IF n % 500 = 0 THEN INSERT INTO echoed VALUES (1); END IF;
  RETURN true;
END $$;
ALTER FOREIGN TABLE echoed ADD CHECK (echo(n));
COPY (SELECT generate_series(1, 5000)) TO :'file';
COPY echoed FROM :'file';
SELECT dsms.sync() \gset
SELECT count, sum = 5000 * 5001 / 2 + 10 FROM echoes;

-- After an INSERT, the time of arrival still refuses values, and a generated column that is added is computed.
\set VERBOSITY sqlstate
INSERT INTO echoed VALUES (1, now());
ALTER FOREIGN TABLE echoed ADD twice int GENERATED ALWAYS AS (n * 2) STORED;
INSERT INTO echoed VALUES (2) RETURNING twice;
INSERT INTO echoed VALUES (3) RETURNING twice;
\i regress/leave.sql
