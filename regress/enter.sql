\set ECHO none
-- Starts a test in a schema of its own. regress/leave.sql drops it.
\pset format unaligned
\pset tuples_only on
\pset null NULL
\set SHOW_CONTEXT never
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET IntervalStyle = 'postgres';
CREATE SCHEMA test;
GRANT ALL ON SCHEMA test TO PUBLIC;
SET search_path = test;

CREATE FUNCTION t(seconds numeric) RETURNS timestamptz IMMUTABLE
  RETURN to_timestamp(1577836800 + seconds);
CREATE FUNCTION seconds(moment timestamptz) RETURNS numeric IMMUTABLE
  RETURN trim_scale(extract(epoch FROM moment - t(0)));

-- Closes the instants before that second, and waits for their results.
CREATE PROCEDURE settle(stream text, seconds numeric) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM dsms.advance(stream, t(seconds));
  COMMIT;
  PERFORM dsms.sync();
END $$;

-- Names outside the search path come with their schema.
CREATE VIEW streams AS SELECT * FROM dsms.streams WHERE name NOT LIKE '%.%' ORDER BY name;
CREATE VIEW queries AS SELECT * FROM dsms.queries WHERE name NOT LIKE '%.%' ORDER BY name;
CREATE VIEW gaps WITH (security_invoker) AS SELECT * FROM dsms.gaps WHERE name NOT LIKE '%.%';
CREATE VIEW rejected_rows WITH (security_invoker) AS SELECT * FROM dsms.rejected_rows WHERE name NOT LIKE '%.%';
GRANT SELECT ON ALL TABLES IN SCHEMA test TO PUBLIC;
\set ECHO all
