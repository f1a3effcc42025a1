\i regress/enter.sql
-- What newcomers get wrong, and what they are told.
SELECT dsms.create_stream('s', 'ts timestamptz, k int', time_column => 'ts', archive => '1 day');

-- A function of the extension with no schema. A wrong argument, or another name, keeps PostgreSQL's hint.
SELECT dsms.explain('SELECT abs(k), window_start() FROM s [NOW]');
SELECT dsms.explain('SELECT 1 FROM s [NOW] HAVING approx_count_distinct(k) > 1');
SELECT dsms.explain('SELECT window_begin() FROM s [NOW]');
SET search_path = test, dsms;
SELECT dsms.explain('SELECT window_start(1) FROM s [NOW]');
SET search_path = test;

-- A window with no brackets.
SELECT dsms.explain('SELECT k FROM s RANGE 5 MINUTES');
SELECT dsms.explain('SELECT k FROM s AS a ROWS 5');
SELECT dsms.explain('SELECT k FROM s AS a 5');

-- A query that comes after the end of its stream, unless it starts from the archive.
SELECT dsms.create_packet_stream('packets');
SELECT dsms.replay('packets', dsms.sample_capture(), filter => 'src host 203.0.113.66');
SELECT dsms.register_query('after_replay', 'SELECT src FROM packets');
INSERT INTO s VALUES (t(0), 1);
SELECT dsms.finish('s');
SELECT dsms.sync();
SELECT dsms.register_query('after_finish', 'SELECT k FROM s');
SELECT dsms.register_query('from_archive', 'SELECT k FROM s', since => t(0));
SELECT dsms.sync();
SELECT (SELECT count(*) FROM after_finish), (SELECT count(*) FROM from_archive);
SELECT dsms.reset('s');
SELECT dsms.register_query('after_reset', 'SELECT k FROM s');
\i regress/leave.sql
