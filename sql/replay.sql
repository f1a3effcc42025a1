\i regress/packets.sql
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
CREATE SCHEMA replay;
SET search_path = replay;
SELECT dsms.create_packet_stream('packets');
SELECT dsms.register_query('seen', 'SELECT ts, ether_type, src, protocol, src_port, dst_port, syn, icmp_type, ip_len, wire_len FROM packets');
SELECT dsms.register_query('total', 'SELECT count(*) AS packets, sum(wire_len) AS bytes FROM packets');

-- No field is left over from the packet before: TCP, then ICMP, then ARP.
SELECT dsms.replay('packets', craft.pcap('stale.pcap', ARRAY[
  craft.packet('2026-01-01 00:00:00', '10.0.0.1', '10.0.0.2', dst_port => 443, tcp_flags => 2),
  craft.record('2026-01-01 00:00:01', '\x020000000002 020000000001 0800 4500001c 00000000 4001 0000 0a000003 0a000002 08000000 00000000'),
  craft.record('2026-01-01 00:00:02', '\xffffffffffff 020000000001 0806 0001 0800 0604 0001 020000000001 0a000001 000000000000 0a000002')]));
SELECT ether_type, src, protocol, src_port, dst_port, syn, icmp_type FROM seen ORDER BY ts;
SELECT kind, state, packets, dropped, progress FROM dsms.sources WHERE stream = 'packets';

-- The stream itself shows all columns of its last packets.
SELECT src_mac, dst_mac, dst, ttl, tcp_flags, tcp_window FROM packets ORDER BY ts;

-- A snap length changes no length: packets of 128 and 1,400 bytes, cut at 128. This file is older than the last.
TRUNCATE seen;
SELECT dsms.replay('packets', craft.pcap('snapped.pcap', array_agg(craft.record(ts, frame, wire_len) ORDER BY ts)))
FROM (VALUES (timestamptz '1999-12-31 23:59:58', 128), ('1999-12-31 23:59:59', 1400)) AS sent (ts, wire_len),
     LATERAL (SELECT substr(craft.packet(ts, '10.0.0.1', '10.0.0.2', payload_len => wire_len - 54), 17) || decode(repeat('00', 74), 'hex')) AS cut (frame);
SELECT ts, ip_len, wire_len FROM seen ORDER BY ts;
SELECT * FROM total;

-- A glob is read in order of time, whatever the names; a filter picks from all its files.
CREATE FUNCTION seconds(first integer, last integer) RETURNS bytea[] LANGUAGE sql
RETURN (SELECT array_agg(craft.packet(to_timestamp(n), 'fd00::1', 'fd00::2', dst_port => n % 1000, vlan => nullif(n % 2, 0)) ORDER BY n)
        FROM generate_series(first, last) n);
SELECT replace(craft.pcap('part_a.pcap', seconds(2000, 2999)), 'part_a', 'part_*') AS parts,
       craft.pcap('part_b.pcap', seconds(1000, 1999)) AS early, craft.pcap('part_c.pcap', '{}') AS empty \gset
TRUNCATE seen;
SELECT dsms.replay('packets', :'parts', filter => 'tcp dst port 7 or tcp dst port 8');
SELECT extract(epoch FROM instant)::integer AS second, dst_port FROM seen ORDER BY 1;
SELECT * FROM total;
SELECT dsms.replay('packets', :'empty');

-- Without `finish`, the next file goes on in the same windows, and must not go back in time.
SELECT dsms.replay('packets', :'early', finish => false);
SELECT dsms.replay('packets', :'early');
SELECT dsms.replay('packets', replace(:'early', 'part_b', 'part_a'), speed => 1e6);
SELECT * FROM total;

-- A packet up to a minute late counts at the clock's time. One that is later, or far in the future, is set aside.
TRUNCATE seen;
SELECT dsms.replay('packets', craft.pcap('disorder.pcap', seconds(100, 100) || seconds(50, 50) || seconds(10, 10) ||
                   craft.packet('2100-01-01', 'fd00::1', 'fd00::2') || seconds(101, 101)));
SELECT extract(epoch FROM instant)::integer AS second, dst_port FROM seen ORDER BY 1;
SELECT time, error, data ->> 'dst_port' AS dst_port FROM dsms.rejected_rows WHERE name = 'packets' ORDER BY time;

-- Names are read for the queries that ask.
SELECT dsms.register_query('names', 'SELECT dns_name FROM packets WHERE dns_name IS NOT NULL');
SELECT dsms.replay('packets', craft.pcap('dns.pcap', ARRAY[craft.record('2026-01-01',
  substr(craft.packet('2026-01-01', '10.0.0.1', '10.0.0.2', dst_port => 53, protocol => 17, payload_len => 29), 17) ||
  '\x0001 0100 0001 0000 0000 0000 07'::bytea || 'example'::bytea || '\x03'::bytea || 'org'::bytea || '\x00 0001 0001'::bytea)]));
SELECT dns_name FROM names;

SET client_min_messages = warning;
DROP SCHEMA replay CASCADE;
