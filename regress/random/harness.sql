-- The server's side of a trial.
CREATE EXTENSION stream_dsms;
SET client_min_messages = error;
SET jit = off;

CREATE TABLE steps (clock timestamptz);
-- A query has a row here once it has gone wrong, or if plain PostgreSQL has no answer for it.
CREATE TABLE verdicts (query text PRIMARY KEY, kind text, detail text);

CREATE FUNCTION round_down(t timestamptz, length interval, origin timestamptz) RETURNS timestamptz LANGUAGE sql STABLE
RETURN origin + floor(extract(epoch FROM t - origin) / extract(epoch FROM length)) * length;

-- Over timestamps in order, the first of the current one's session. The state is the session's first and last.
CREATE FUNCTION extend_session(session timestamptz[], t timestamptz, gap interval, longest interval)
RETURNS timestamptz[] LANGUAGE sql STABLE
RETURN CASE WHEN t < least(session[2] + gap, session[1] + longest) THEN ARRAY[session[1], t] ELSE ARRAY[t, t] END;
CREATE FUNCTION first_of(session timestamptz[]) RETURNS timestamptz LANGUAGE sql IMMUTABLE RETURN session[1];
CREATE AGGREGATE session_start(timestamptz, interval, interval) (
  sfunc = extend_session, stype = timestamptz[], finalfunc = first_of);

CREATE PROCEDURE attempt(name text, kind_of_failure text, statements text[]) LANGUAGE plpgsql AS $$
DECLARE
  statement text;
BEGIN
  IF name IN (SELECT query FROM verdicts) THEN RETURN; END IF;
  FOREACH statement IN ARRAY statements LOOP
    EXECUTE statement;
  END LOOP;
EXCEPTION WHEN OTHERS OR query_canceled THEN
  INSERT INTO verdicts VALUES (name, kind_of_failure, SQLERRM);
END $$;

-- The first few rows that one query has and the other lacks.
CREATE FUNCTION surplus(query text, other text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  examples text;
BEGIN
  EXECUTE format($q$SELECT string_agg(q::text, ' ') FROM (%s EXCEPT ALL %s ORDER BY 1 LIMIT 5) q$q$, query, other)
  INTO examples;
  RETURN examples;
END $$;

CREATE PROCEDURE expect_same(what text, actual text, expected text) LANGUAGE plpgsql AS $$
DECLARE
  difference text := concat(E'\n  unexpected: ' || surplus(actual, expected), E'\n  missing: ' || surplus(expected, actual));
BEGIN
  IF difference <> '' THEN RAISE '% differ:%', what, difference; END IF;
END $$;

CREATE FUNCTION columns_of(relation regclass) RETURNS TABLE (name name, type text) LANGUAGE sql
BEGIN ATOMIC
  SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
  WHERE attrelid = relation AND attnum > 0 AND attname NOT IN ('instant', 'period');
END;

CREATE PROCEDURE expect_same_columns(name text) LANGUAGE plpgsql AS $$
BEGIN
  CALL expect_same('columns', format('SELECT * FROM columns_of(%L)', name),
                   format('SELECT * FROM columns_of(%L)', name || '_expected'));
END $$;

CREATE PROCEDURE limit_rows(relation regclass, most bigint) LANGUAGE plpgsql AS $$
DECLARE
  total bigint;
BEGIN
  EXECUTE format('SELECT count(*) FROM %s', relation) INTO total;
  IF total > most THEN RAISE 'too many rows'; END IF;
END $$;

-- No generated expression can fail. The queries that q7 reads are named q7_1, q7_2 and so on.
CREATE PROCEDURE note_failed_queries() LANGUAGE sql AS $$
  INSERT INTO verdicts
  SELECT split_part(name, '_', 1), 'failed', last_error FROM dsms.queries WHERE state = 'failed'
  UNION ALL
  SELECT split_part(name, '_', 1), 'rejected a row', error FROM dsms.rejected_rows
  ON CONFLICT DO NOTHING $$;
