-- Streams and queries of each kind that a dump, a copy or a standby must keep.
SELECT dsms.create_stream('readings', 'ts timestamptz, k int, v int', time_column => 'ts', lateness => '1 min', archive => '1 day');
SELECT dsms.create_packet_stream('packets');
CREATE TABLE sites (gone int, k int PRIMARY KEY, "Site" text);
ALTER TABLE sites DROP gone;
INSERT INTO sites VALUES (1, 'north');

SELECT dsms.create_view('recent', 'SELECT k, v FROM readings [RANGE 1 MINUTE]');
SELECT dsms.register_query('"Sums"', 'RSTREAM(SELECT sum(v) FROM recent)', keep => '1 day', notify => true);
CREATE SCHEMA reports;
SELECT dsms.register_query('reports.doubled', 'SELECT sum * 2 AS twice FROM "Sums"');
-- It rests on the primary key, so a dump makes its view in two steps.
SELECT dsms.register_query('by_site', 'SELECT "Site", sum(v) FROM recent JOIN sites USING (k) GROUP BY sites.k');
SELECT dsms.register_query('idle', 'SELECT count(*) FROM packets [PARTITION BY src ROWS 5]');
SELECT dsms.pause_query('idle');

CREATE TABLE orders (ts timestamptz, k int, v int) PARTITION BY LIST (k);
CREATE TABLE all_orders PARTITION OF orders DEFAULT;
INSERT INTO orders VALUES (to_timestamp(2), 1, 5000);
SELECT dsms.start_feed('readings', 'orders');

CREATE PROCEDURE settle(second int) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM dsms.advance('readings', to_timestamp(second));
  COMMIT;
  PERFORM dsms.sync();
END $$;
