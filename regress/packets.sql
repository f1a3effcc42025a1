\set ECHO none
-- Builds packets and capture files for the SQL tests. After `\i regress/packets.sql`:
--
--   SELECT craft.pcap('two.pcap', array_agg(craft.packet(ts, '10.0.0.1', '10.0.0.2', dst_port => 443) ORDER BY ts)) AS path
--   FROM generate_series(timestamptz '2026-01-01 00:00:00+00', '2026-01-01 00:00:01+00', '1 s') ts \gset
--   SELECT dsms.replay('packets', :'path');
SET client_min_messages = warning;
CREATE SCHEMA IF NOT EXISTS craft;
RESET client_min_messages;

-- The last `width` bytes of a number, most significant first.
CREATE OR REPLACE FUNCTION craft.be(value bigint, width integer) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN substr(int8send(value), 9 - width);

CREATE OR REPLACE FUNCTION craft.address(host inet) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN substr(inet_send(host), 5);

-- A pcap record of any frame.
CREATE OR REPLACE FUNCTION craft.record(ts timestamptz, frame bytea, wire_len integer DEFAULT NULL) RETURNS bytea
LANGUAGE sql IMMUTABLE
RETURN craft.be(floor(extract(epoch FROM ts))::bigint, 4) || craft.be((extract(epoch FROM ts) % 1 * 1000000)::bigint, 4) ||
  craft.be(length(frame), 4) || craft.be(coalesce(wire_len, length(frame)), 4) || frame;

-- A pcap record of an Ethernet frame with TCP (protocol 6) or UDP (17). The payload is counted but not captured, so
-- ip_len is payload_len plus 20 (IPv4) or 40 (IPv6), plus 20 (TCP) or 8 (UDP).
CREATE OR REPLACE FUNCTION craft.packet(
  ts timestamptz, src inet, dst inet, src_port integer DEFAULT 40000, dst_port integer DEFAULT 80,
  payload_len integer DEFAULT 0, protocol integer DEFAULT 6, tcp_flags integer DEFAULT 16, seq_num bigint DEFAULT 0,
  ack_num bigint DEFAULT 0, vlan integer DEFAULT NULL) RETURNS bytea LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  transport bytea := craft.be(src_port, 2) || craft.be(dst_port, 2) || CASE protocol
    WHEN 6 THEN craft.be(seq_num, 4) || craft.be(ack_num, 4) || '\x50'::bytea || craft.be(tcp_flags, 1) || '\xffff00000000'::bytea
    ELSE craft.be(8 + payload_len, 2) || '\x0000'::bytea END;
  segment_len integer := length(transport) + payload_len;
  network bytea := CASE family(src)
    WHEN 4 THEN '\x08004500'::bytea || craft.be(20 + segment_len, 2) || '\x0000400040'::bytea || craft.be(protocol, 1) || '\x0000'::bytea
    ELSE '\x86dd60000000'::bytea || craft.be(segment_len, 2) || craft.be(protocol, 1) || '\x40'::bytea END;
  frame bytea := '\x020000000002020000000001'::bytea || coalesce('\x8100'::bytea || craft.be(vlan, 2), '') || network ||
    craft.address(src) || craft.address(dst) || transport;
BEGIN
  RETURN craft.record(ts, frame, length(frame) + payload_len);
END $$;

-- Writes a file into the data directory, and returns its path.
CREATE OR REPLACE FUNCTION craft.file(name text, content bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  path text := current_setting('data_directory') || '/' || name;
  object oid := lo_from_bytea(0, content);
BEGIN
  PERFORM lo_export(object, path);
  PERFORM lo_unlink(object);
  RETURN path;
END $$;

CREATE OR REPLACE FUNCTION craft.pcap(name text, packets bytea[]) RETURNS text LANGUAGE sql
RETURN craft.file(name, '\xa1b2c3d40002000400000000000000000000ffff00000001'::bytea ||
  coalesce((SELECT string_agg(packet, '' ORDER BY n) FROM unnest(packets) WITH ORDINALITY p(packet, n)), ''));
\set ECHO all
