\i regress/enter.sql
-- Streams read most of COPY's rows by themselves. The same data must do to a stream what it does to a table.
CREATE DOMAIN small AS int CHECK (VALUE IS DISTINCT FROM 13);
\set columns 'n int NOT NULL CHECK (n <> 99), yes bool, i2 int2, i4 int, i8 int8, f4 real, f8 float8, zoned timestamptz, plain timestamp, rounded timestamptz(1), words text, short varchar(3), bytes bytea, host inet, exact numeric, kind small'
SELECT dsms.create_stream('s', :'columns') \gset
SELECT dsms.register_query('streamed', $$
  SELECT (n, yes, i2, i4, i8, f4, f8, zoned, plain, rounded, words, short, bytes, host, exact, kind)::text AS whole FROM s
  $$, tick => '10 ms') \gset
CREATE TABLE o (:columns);
CREATE FUNCTION file() RETURNS text RETURN current_setting('data_directory') || '/stream_copy';

-- The number of rows, or the error and where it was met.
CREATE FUNCTION outcome(target text, list text, options text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  copied bigint;
  place text;
BEGIN
  EXECUTE format('COPY %s %s FROM %L (%s)', target, list, file(), options);
  GET DIAGNOSTICS copied = ROW_COUNT;
  RETURN copied;
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS place = PG_EXCEPTION_CONTEXT;
  RETURN regexp_replace(concat_ws(' ', SQLSTATE, SQLERRM, rtrim(split_part(place, 'SQL statement', 1), E'\n')),
                        '("|COPY )' || target || '([",_])', '\1x\2', 'g');
END $$;

CREATE TABLE trials (data bytea, options text, in_table text, in_stream text);
CREATE FUNCTION try(data bytea, list text = '', options text = 'FORMAT text') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  object oid = lo_from_bytea(0, data);
  result text;
BEGIN
  PERFORM lo_export(object, file()), lo_unlink(object);
  INSERT INTO trials VALUES (data, options, outcome('o', list, options), outcome('s', list, options))
    RETURNING in_stream INTO result;
  RETURN result;
END $$;
CREATE FUNCTION utf8(text) RETURNS bytea RETURN convert_to($1, 'UTF8');

-- PostgreSQL reads the first row, so the value stands in the second.
SET DateStyle = 'ISO, DMY';
SET TimeZone = 'Asia/Kathmandu';
SELECT name, count(*) FILTER (WHERE result = '2') AS taken, count(*) FILTER (WHERE result <> '2') AS refused
FROM (VALUES
  ('{yes}'::text[], '{t,f,true,T,x,""}'::text[]),
  ('{i2,i4,i8,kind}', '{0,-0,007,+1," 1","1 ",13,1.0,-,"",32767,32768,-32768,2147483648,-2147483648,9223372036854775807,
                        -9223372036854775808,9223372036854775808}'),
  ('{f4,f8,exact}', '{0,-0,0.1,.5,5.,1e5,1E-5,1e,1e39,1e-40,1e-320,1e-400,1e400,nan,-inf,16777217,"",1.1.1}'),
  ('{zoned,plain,rounded}', '{2020-02-29 23:59:59+00,2021-02-29 00:00:00+00,1900-02-29 00:00:00Z,2020-03-04T05:06:07Z,
     2020-03-04 05:06:07,2020-03-04 05:06:07.25-03:30,0001-01-01 00:00:00.000001+15:59,0000-01-01 00:00:00+00,
     9999-12-31 23:59:59.999999-15,2020-01-01 00:00:00.1234567+00,2020-01-01 00:00:00.+00,2020-01-01 24:00:00+00,
     2020-01-01 23:59:60+00,2020-13-01 00:00:00+00,2020-01-01 00:00:00+16,2020-01-01 00:00:00+0530,
     2020-01-01 00:00:00+01:02:03,2020-01-01 00:00:00+00 BC,2020-01-01,infinity}'),
  ('{words,short,bytes}', '{"",abc,abcd,größe,"\\N","\\NN","a\\tb","\\\\x00ff"}'),
  ('{host}', '{1.2.3.4,255.255.255.255,256.1.1.1,01.2.3.4,1.2.3,1.2.3.,1.2.3.4.5,1.2.3.4/8,-1.2.3.4,::1,""}')
) cases (names, fields), unnest(names) name, unnest(fields) field,
  try(utf8(format(E'1\t\\N\n2\t%s\n', field)), format('(n, %s)', name)) result
GROUP BY name ORDER BY name;
-- Whether these are taken depends on the version of PostgreSQL.
SELECT count(try(utf8(format(E'1\t\\N\n2\t%s\n', field)), format('(n, %s)', name)))
FROM unnest('{i4,f8,exact,words,bytes}'::text[]) name, unnest('{0x10,1_000,"\\."}'::text[]) field;

-- Lines and options.
SELECT try(utf8(data), '(n, words)', options) FROM (VALUES
  (E'1\ta\r\n2\tb\r\n3\t\\N\r\n', 'FORMAT text'),
  (E'1\ta\r2\tb\r', 'FORMAT text'),
  (E'1\ta\n2\tb\r\n', 'FORMAT text'),
  (E'1\ta\r\n2\tb\n', 'FORMAT text'),
  (E'1\ta\n2\tb\\\nc\n3\tno end', 'FORMAT text'),
  (E'1\ta\n2\tb\n\\.\n3\tafter the end\n', 'FORMAT text'),
  (E'1\ta\n2\n', 'FORMAT text'),
  (E'1\ta\n2\tb\t\n', 'FORMAT text'),
  (E'1\ta\n2\tb\n99\tc\n', 'FORMAT text'),
  (E'1\ta\n\\N\tb\n', 'FORMAT text'),
  (E'1|a\n2|none\n3|\\N\n', $$DELIMITER '|', NULL 'none'$$),
  (E'1\ta\n2\té\n', $$ENCODING 'LATIN1'$$),
  (E'n,words\n1,a\n2,\n3,""\n4,"x,\ny"\n5,\\N\n', 'FORMAT csv, HEADER'),
  (E'1,a\n2,\n', 'FORMAT csv, FORCE_NOT_NULL (words)')
) cases (data, options);
SELECT try(utf8(E'1\ta\n2\tb\n3\t') || '\xff0a', '(n, words)');

-- Whole files of several buffers, and the first rows with one byte changed.
SELECT setseed(0.5) \gset
CREATE TABLE sample AS
SELECT 100 + i AS n, i % 2 = 0 AS yes, (i - 500)::int2 AS i2, nullif(i % 7, 0) * -100000 AS i4, i::int8 << 40 AS i8,
  (i / 7.0)::real AS f4, random() * 10 ^ (i % 40 - 20) AS f8, t(i * 86400.123457) AS zoned, t(-i * 1e6)::timestamp AS plain,
  t(i / 8.0) AS rounded, repeat(CASE WHEN i % 5 = 0 THEN E'é\t"' ELSE 'abc' END, i % 6) AS words, 'ab' AS short,
  CASE WHEN i % 9 = 0 THEN int4send(i) END AS bytes,
  CASE WHEN i % 3 = 0 THEN '2001:db8::/64'::inet ELSE '10.0.0.0'::inet + i * 251 END AS host, i / 4.0 AS exact, i % 13 AS kind
FROM generate_series(1, 2500) i;
CREATE FUNCTION sample(form text, count int) RETURNS bytea LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('COPY (TABLE sample LIMIT %s) TO %L (FORMAT %s)', count, file(), form);
  RETURN pg_read_binary_file(file());
END $$;
SELECT form, try(sample(form, 2500), '', 'FORMAT ' || form) FROM unnest('{text,csv,binary}'::text[]) form;
SELECT form, bool_or(result = '4') AS some_taken, bool_or(result <> '4') AS some_refused
FROM unnest('{text,csv,binary}'::text[]) form, sample(form, 4) data, generate_series(1, 200) i,
  try(set_byte(data, (random() * (length(data) - 1))::int, ('{0,1,4,9,10,34,48,57,92,128,255}'::int[])[1 + i % 11]),
      '', 'FORMAT ' || form) result
GROUP BY form ORDER BY form;

SET TimeZone = 'UTC';
SELECT * FROM trials WHERE in_table <> in_stream;
SELECT dsms.sync() \gset
SELECT count(*) > 7500 FROM streamed;
(SELECT whole FROM streamed EXCEPT ALL SELECT o::text FROM o) UNION ALL (SELECT o::text FROM o EXCEPT ALL SELECT whole FROM streamed);

-- Later rows get their defaults, meet triggers and the WHERE clause, and are checked against the clock.
SELECT dsms.create_stream('timed', 'ts timestamptz, v int, w int DEFAULT 7', time_column => 'ts') \gset
SELECT dsms.register_query('seen', 'SELECT v, w FROM timed') \gset
COPY timed (ts, v) FROM STDIN;
2020-01-01 00:00:01+00	1
2020-01-01 00:00:01+00	2
\.
COPY timed FROM STDIN WHERE v > 0;
2020-01-01 00:00:01+00	3	0
2020-01-01 00:00:01+00	-4	0
\.
-- What follows the end marker is not read, and a program that had more to say has not failed.
COPY timed FROM PROGRAM $$printf '2020-01-01 00:00:01+00,%s,0\n' 5 6; printf '%s\n' '\.'; exec yes$$ (DELIMITER ',');
\set SHOW_CONTEXT errors
COPY timed FROM STDIN;
2020-01-01 00:00:01+00	-5	0
2019-01-01 00:00:01+00	-6	0
\.
CREATE FUNCTION negate() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.v = -NEW.v; RETURN NEW; END';
CREATE TRIGGER negate BEFORE INSERT ON timed FOR EACH ROW EXECUTE FUNCTION negate();
COPY timed FROM STDIN;
2020-01-01 00:00:01+00	-7	0
2020-01-01 00:00:01+00	-8	0
\.
CALL settle('timed', 2);
SELECT v, w FROM seen ORDER BY v;
\i regress/leave.sql
