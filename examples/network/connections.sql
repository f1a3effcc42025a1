-- TCP connections, from the handshake to the end. Needs setup.sql. A connection is followed for a day at most.

-- The three steps of a handshake. Each must acknowledge the sequence number of the one before, which wraps at 2^32.
SELECT dsms.create_view('syns', $$
  SELECT src AS client, src_port AS client_port, dst AS server, dst_port AS server_port, ts AS opened,
         (seq_num + 1) % 4294967296 AS client_seq
  FROM packets WHERE syn AND NOT ack $$);

SELECT dsms.create_view('answered_syns', $$
  SELECT s.*, (p.seq_num + 1) % 4294967296 AS server_seq
  FROM packets p JOIN syns [PARTITION BY client, client_port, server, server_port ROWS 1 RANGE 2 MINUTES] s
    ON (p.dst, p.dst_port, p.src, p.src_port, p.ack_num) = (client, client_port, server, server_port, client_seq)
  WHERE p.syn AND p.ack $$);

SELECT dsms.create_view('confirmed_syns', $$
  SELECT a.*
  FROM packets p JOIN answered_syns [RANGE 2 MINUTES] a
    ON (p.src, p.src_port, p.dst, p.dst_port, p.seq_num, p.ack_num)
     = (client, client_port, server, server_port, client_seq, server_seq)
  WHERE p.ack AND NOT p.rst $$);

-- Which connections were made? One row for each, however often its packets were sent again.
SELECT dsms.register_query('connections', $$
  ISTREAM(SELECT DISTINCT client, client_port, server, server_port, opened FROM confirmed_syns [RANGE 2 MINUTES]) $$,
  keep => '7 days');

-- Each TCP packet twice, as if either end were the client, so that one equality join finds both directions.
SELECT dsms.create_view('segments', $$
  SELECT src AS client, src_port AS client_port, dst AS server, dst_port AS server_port, ts, payload_len, fin, rst
  FROM packets WHERE protocol = 6
  UNION ALL
  SELECT dst, dst_port, src, src_port, ts, payload_len, fin, rst FROM packets WHERE protocol = 6 $$);

-- How long did each connection last? One row for each, at its first FIN or RST.
SELECT dsms.register_query('finished_connections', $$
  ISTREAM(SELECT client, client_port, server, server_port, opened, min(s.ts) - opened AS duration
          FROM connections [RANGE 1 DAY] c JOIN segments [RANGE 1 DAY] s USING (client, client_port, server, server_port)
          WHERE (s.fin OR s.rst) AND s.ts >= opened
          GROUP BY client, client_port, server, server_port, opened) $$, keep => '7 days');

-- How much did each connection carry in each minute, both ways together?
SELECT dsms.register_query('connection_load', $$
  RSTREAM(SELECT dsms.window_start() AS minute, client, client_port, server, server_port,
                 count(*) AS packets, sum(payload_len) AS bytes
          FROM segments [RANGE 1 MINUTE SLIDE 1 MINUTE]
          WHERE (client, client_port, server, server_port) IN (
            SELECT client, client_port, server, server_port FROM connections [RANGE 1 DAY SLIDE 1 MINUTE])
          GROUP BY client, client_port, server, server_port) $$, keep => '7 days');

-- How many connections were in use in each minute?
SELECT dsms.register_query('connections_per_minute', $$
  RSTREAM(SELECT dsms.window_start() AS minute, count(*) AS connections
          FROM connection_load [RANGE 1 MINUTE SLIDE 1 MINUTE]) $$);

-- Which of them had the most packets?
SELECT dsms.register_query('busiest_connection', $$
  RSTREAM(SELECT * FROM connection_load [RANGE 1 MINUTE SLIDE 1 MINUTE] ORDER BY packets DESC FETCH FIRST ROW WITH TIES) $$);

-- How much did each client exchange with each server in each week? Weeks start on Monday, in the current time zone.
SELECT dsms.register_query('weekly_volume', $$
  RSTREAM(SELECT dsms.window_start() AS week, client, server, server_port, sum(bytes) AS bytes
          FROM connection_load [RANGE 1 WEEK SLIDE 1 WEEK] GROUP BY client, server, server_port) $$);
