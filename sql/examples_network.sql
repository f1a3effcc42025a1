\i regress/enter.sql
\pset format aligned
\pset tuples_only off

\set ECHO none
\o /dev/null
\i examples/network/setup.sql
\i examples/network/load.sql
\i examples/network/connections.sql
\i examples/network/alerts.sql
\o
\set ECHO all

INSERT INTO services VALUES (6, 21, 'ftp'), (6, 22, 'ssh'), (6, 80, 'http'), (17, 53, 'dns'), (17, 80, 'unused');
INSERT INTO departments VALUES ('10.0.0.0/8', 'campus'), ('10.1.0.0/16', 'physics'), ('fd00:2::/32', 'law');

-- The scenario starts three minutes before the end of a week. Flags are letters, and > is from the client.
CREATE TABLE sent (ts timestamptz, src inet, src_port int, dst inet, dst_port int, protocol int, ip_len int,
                   payload_len int, seq_num bigint, ack_num bigint, syn bool, ack bool, fin bool, rst bool);
CREATE FUNCTION at(seconds numeric) RETURNS timestamptz LANGUAGE sql
RETURN timestamptz '2020-03-01 23:57:00' + seconds * interval '1 s';
-- Each step is "seconds flags seq ack payload".
CREATE FUNCTION talk(client inet, client_port int, server inet, server_port int, VARIADIC steps text[]) RETURNS void
LANGUAGE sql AS $$
  INSERT INTO sent
  SELECT at(f[1]::numeric), src, src_port, dst, dst_port, 6, 40 + f[5]::int, f[5]::int, f[3]::bigint, f[4]::bigint,
         f[2] ~ 'S', f[2] ~ 'A', f[2] ~ 'F', f[2] ~ 'R'
  FROM unnest(steps) step, string_to_array(step, ' ') f,
       LATERAL (SELECT client, client_port, server, server_port WHERE f[2] ~ '>' UNION ALL
                SELECT server, server_port, client, client_port WHERE f[2] ~ '<') ends(src, src_port, dst, dst_port) $$;

\o /dev/null
-- A download, closed by both sides; then the same ports again, within one second and reset by the server.
SELECT talk('10.1.0.5', 5000, '192.0.2.1', 80, '0.1 >S 100 0 0', '0.2 <SA 700 101 0', '0.3 >A 101 701 0',
            '1.5 >A 101 701 200', '2 <A 701 301 1400', '4.6 >FA 301 2101 0', '5.1 <FA 2101 302 0',
            '70.1 >S 9000 0 0', '70.2 <SA 300 9001 0', '70.3 >A 9001 301 60', '70.35 <R 301 0 0');
-- Sequence numbers that wrap, a SYN and its answer sent twice, a long silence, and an end in the next week.
SELECT talk('fd00:2::9', 5001, 'fd00:9::1', 21, '0.5 >S 4294967295 0 0', '1.5 >S 4294967295 0 0',
            '1.6 <SA 4294967295 0 0', '2.6 <SA 4294967295 0 0', '2.7 >A 0 0 0', '65 <A 0 0 1000', '200 <FA 1000 0 30');
-- Still open at the end.
SELECT talk('10.7.0.1', 5002, '192.0.2.1', 22, '61 >S 1 0 0', '61.1 <SA 1 2 0', '61.2 >A 2 2 0', '130 >A 2 2 500');
-- Half open, since the last step has a wrong number; and refused.
SELECT talk('10.7.0.2', 5003, '192.0.2.1', 80, '10 >S 1 0 0', '10.1 <SA 50 2 0', '13.1 <SA 50 2 0', '14 >A 2 99 0');
SELECT talk('10.7.0.2', 5004, '192.0.2.1', 23, '15 >S 1 0 0', '15.1 <RA 0 2 0');
-- A flood in three bursts, of which the last comes after five quiet minutes; and one SYN too few for a flood.
SELECT talk('203.0.113.1', port, '10.1.0.80', 443, format('%s >S 1 0 0', start + port / 50))
FROM generate_series(0, 99) port, unnest(ARRAY[20, 50, 400]) start;
SELECT talk('203.0.113.1', port, '10.1.0.81', 443, '30 >S 1 0 0') FROM generate_series(1, 99) port;
-- A scan of a port a second, and one that is too slow to notice.
SELECT talk('203.0.113.2', 6000, '10.1.0.80', 1000 + n, format('%s >S 1 0 0', 80 + n)) FROM generate_series(1, 30) n;
SELECT talk('203.0.113.3', 6000, '10.1.0.80', 1000 + n, format('%s >S 1 0 0', 4 * n)) FROM generate_series(1, 30) n;
\o
-- DNS, and a frame that is not IP.
INSERT INTO sent (ts, src, src_port, dst, dst_port, protocol, ip_len, payload_len)
VALUES (at(3), '10.1.0.5', 7000, '192.0.2.53', 53, 17, 78, 50), (at(3.5), NULL, NULL, NULL, NULL, NULL, NULL, NULL);

CREATE FUNCTION play(since numeric, until numeric) RETURNS void LANGUAGE sql AS $$
  INSERT INTO packets (ts, src, src_port, dst, dst_port, protocol, ip_len, payload_len, seq_num, ack_num, syn, ack, fin, rst)
  SELECT * FROM sent WHERE ts >= at(since) AND ts < at(until) ORDER BY ts;
  SELECT dsms.advance('packets', at(until)) $$;

SELECT play(0, 180) \gset
SELECT dsms.sync() \gset
SELECT * FROM link_load WHERE since < at(60) ORDER BY 1;
SELECT * FROM packets_per_minute ORDER BY 1;
SELECT * FROM usual_packets_per_minute;
SELECT * FROM service_use ORDER BY 1;
SELECT * FROM http_and_ftp_requests ORDER BY 1;
SELECT * FROM largest_shares ORDER BY percent DESC, src, dst;

SELECT play(180, 480) \gset
SELECT dsms.sync() \gset
SELECT * FROM department_load ORDER BY 1, 3;
SELECT * FROM connections ORDER BY 1;
SELECT * FROM connection_load ORDER BY 1, 3;
SELECT * FROM connections_per_minute ORDER BY 1;
SELECT * FROM busiest_connection ORDER BY 1, 3;

-- As the windows empty, nothing is reported a second time.
SELECT play(480, 90000) \gset
SELECT dsms.finish('packets') \gset
SELECT dsms.sync() \gset
SELECT count(*) AS connections FROM connections;
SELECT * FROM finished_connections ORDER BY 1;
SELECT * FROM weekly_volume ORDER BY 1, 3;
SELECT * FROM half_open ORDER BY 1;
SELECT * FROM syn_floods ORDER BY 1;
SELECT * FROM port_scans ORDER BY 1;

\i regress/leave.sql
