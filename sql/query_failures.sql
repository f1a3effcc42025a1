\i regress/enter.sql
SELECT dsms.create_stream('s', 'ts timestamptz, v int', time_column => 'ts') \gset
CREATE FUNCTION broken(v int) RETURNS int STABLE LANGUAGE plpgsql AS
  $$ BEGIN RAISE 'out of order' USING ERRCODE = 'external_routine_exception'; END $$;
SELECT dsms.register_query('ratios', 'SELECT 12 / v AS ratio FROM s') \gset
SELECT dsms.register_query('calls', 'SELECT broken(v) FROM s') \gset

-- A bad value costs one row. Any other error fails its query alone.
INSERT INTO s VALUES (t(0), 3), (t(0), 0), (t(1), 4);
CALL settle('s', 2);
SELECT ratio FROM ratios ORDER BY instant;
SELECT name, seconds(time), sqlstate, error, data, count FROM rejected_rows;
SELECT name, state, last_error, rows_rejected FROM queries;

-- It stays failed until it is resumed, and then it catches up.
CREATE OR REPLACE FUNCTION broken(v int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN v; END';
SELECT name, state FROM queries;
SELECT dsms.resume_query('calls') \gset
INSERT INTO s VALUES (t(2), 6);
CALL settle('s', 3);
SELECT name, state, last_error FROM queries;
SELECT broken FROM calls ORDER BY 1;
SELECT count(*) FROM gaps;

-- Only a sample of the rejected rows is kept, but all are counted.
INSERT INTO s SELECT t(3), 0 FROM generate_series(1, 20000);
CALL settle('s', 4);
SELECT count(*) <= 1000 FROM rejected_rows;
SELECT rows_rejected FROM queries WHERE name = 'ratios';
DROP TABLE ratios, calls;
SELECT (SELECT count(*) FROM rejected_rows), (SELECT count(*) FROM gaps);
\i regress/leave.sql
