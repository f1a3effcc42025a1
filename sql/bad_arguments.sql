\i regress/enter.sql
SELECT dsms.create_stream('s', 'ts timestamptz, v int', time_column => 'ts') \gset
SELECT dsms.register_query('q', 'SELECT v FROM s') \gset
CREATE TABLE plain (v int);

-- No function takes a name that is NULL, malformed, missing, or that of the wrong kind of object.
CREATE FUNCTION outcome(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE statement;
  RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN RETURN SQLSTATE;
END $$;
SELECT name, string_agg(DISTINCT outcome(format('SELECT dsms.' || call, name)), ' ')
FROM unnest(ARRAY[NULL, '', 'two words', '"open', 'a.b.c.d', 'missing', 'no.such', 'plain']) WITH ORDINALITY n (name, place),
     unnest('{"alter_stream(%L)", "drop_stream(%L)", "advance(%L, now())", "finish(%L)", "reset(%L)", "drop_view(%L)",
              "start_feed(%L, ''plain'')", "stop_feed(%L, ''plain'')", "unregister_query(%L)", "alter_query(%L)",
              "pause_query(%L)", "resume_query(%L)", "stop_capture(%L)"}'::text[]) call
GROUP BY name, place ORDER BY place;
SELECT DISTINCT outcome('SELECT dsms.' || call)
FROM unnest('{"create_stream(NULL, ''v int'')", "create_stream(''x'', NULL)", "create_packet_stream(NULL)",
              "create_view(NULL, ''TABLE s'')", "create_view(''x'', NULL)", "register_query(NULL, ''TABLE s'')",
              "register_query(''x'', NULL)", "advance(''s'', NULL)", "drop_stream(''s'', NULL)", "explain(NULL)",
              "start_feed(''s'', NULL)"}'::text[]) call;
SELECT dsms.finish('q');
SELECT dsms.pause_query('s');
SELECT dsms.drop_view('plain');
SELECT dsms.create_view('plain', 'SELECT v FROM s');
SELECT dsms.create_stream('plain', 'v int');
SELECT dsms.create_stream('two words', 'v int');
SELECT dsms.create_stream('pg_temp.s', 'v int');
SELECT dsms.register_query('pg_catalog.q', 'SELECT v FROM s');

-- Columns.
SELECT dsms.create_stream('x', 'v int,, w int');
SELECT dsms.create_stream('x', 'v int, w nonsense');
SELECT dsms.create_stream('x', 'v int PRIMARY KEY');
SELECT dsms.create_stream('x', 'v int) SERVER dsms_streams; DROP TABLE plain; CREATE FOREIGN TABLE y (v int');
SELECT dsms.create_stream('x', 'v int) INHERITS (plain');
SELECT dsms.create_stream('x', 'ts timestamptz');
SELECT dsms.create_stream('x', 'v int', time_column => 'ts');
SELECT dsms.create_stream('x', 'ts timestamp', time_column => 'ts');
SELECT dsms.create_stream('x', 'v int', time_column => 'ctid');

-- Options.
SELECT dsms.create_stream('x', 'v int', on_late => 'it''s fine');
SELECT dsms.create_stream('x', 'v int', lateness => '-1 s');
SELECT dsms.create_packet_stream('x', archive => '1 month');
SELECT dsms.alter_stream('s', max_lead => '999999 days');
SELECT dsms.alter_stream('s', clear => '{lateness}');
SELECT dsms.alter_stream('s', clear => '{NULL}');
SELECT dsms.alter_query('q', clear => '{tick}');
SELECT dsms.register_query('x', 'SELECT v FROM s', tick => '0');
SELECT dsms.register_query('x', 'SELECT v FROM s', keep => '-1 day');
SELECT dsms.register_query('x', 'SELECT v FROM s', since => '-infinity');

-- The extension's trigger functions do no harm elsewhere.
SELECT dsms.feed_row();
SELECT dsms.log_table_change();
CREATE TRIGGER forged AFTER INSERT ON plain FOR EACH ROW EXECUTE FUNCTION dsms.log_table_change('1259');
CREATE TRIGGER unfed AFTER INSERT ON plain FOR EACH ROW EXECUTE FUNCTION dsms.feed_row();
INSERT INTO plain VALUES (1);
CREATE TRIGGER registration AFTER DELETE ON plain EXECUTE FUNCTION dsms.registration('tick=1 s');
CREATE TRIGGER registration AFTER DELETE ON plain EXECUTE FUNCTION dsms.registration('role=postgres');

-- Names follow SQL's rules, and stay names.
SELECT dsms.create_stream('"It''s; a ""stream"" {}%s"', '"é é" int, "T''s" timestamptz -- a comment', time_column => '"T''s"') \gset
SELECT dsms.register_query('TEST."Select''"', 'SELECT "é é" FROM "It''s; a ""stream"" {}%s"', keep => '1 h', notify => true) \gset
SELECT dsms.register_query(repeat('Long', 20), 'SELECT count(*) FROM "Select''"') \gset
INSERT INTO "It's; a ""stream"" {}%s" VALUES (1, t(0));
CALL settle('"It''s; a ""stream"" {}%s"', 1);
SELECT name, rows_written FROM queries;
\i regress/leave.sql
