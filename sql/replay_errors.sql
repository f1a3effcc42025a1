\i regress/packets.sql
CREATE SCHEMA replay_errors;
SET search_path = replay_errors;
SELECT dsms.create_packet_stream('packets'), dsms.create_stream('readings', 'v integer');
SELECT dsms.register_query('total', 'SELECT count(*) FROM packets');
-- Relative paths start from the data directory.
SELECT count(craft.file(name, content))
FROM craft.packet('2026-01-01', '10.0.0.1', '10.0.0.2') AS packet,
     pg_read_binary_file(craft.pcap('good.pcap', ARRAY[packet, packet])) AS good,
     LATERAL (VALUES ('cut.pcap', good || substr(packet, 1, 30)),
                     ('huge.pcap', good || '\x00000000 00000000 7fffffff 7fffffff'::bytea),
                     ('wireless.pcap', set_byte(good, 23, 105)),
                     ('text.pcap', 'ts,src,dst'::bytea)) AS file (name, content);

SELECT dsms.replay('packets', 'absent.pcap');
SELECT dsms.replay('packets', 'absent_*.pcap');
SELECT dsms.replay('packets', 'base');
SELECT dsms.replay('packets', 'text.pcap');
SELECT dsms.replay('packets', 'wireless.pcap');
SELECT dsms.replay('packets', 'good.pcap', filter => 'inbound');
SELECT dsms.replay('packets', 'good.pcap', speed => 0);
SELECT dsms.replay('packets', 'good.pcap', speed => 'NaN');
SELECT dsms.replay('packets', NULL);
SELECT dsms.replay('readings', 'good.pcap');
SELECT dsms.start_following('packets', 'absent');
SELECT dsms.stop_following('packets');

-- The whole packets before a fault count.
SELECT dsms.replay('packets', 'cut.pcap');
SELECT * FROM total;
SELECT dsms.replay('packets', 'huge.pcap');
SELECT * FROM total;
SELECT state, packets, last_error FROM dsms.sources WHERE stream = 'packets';
SELECT reason FROM dsms.gaps WHERE name = 'packets';

-- A stream has one kind of source at a time.
SELECT dsms.start_following('packets', 'good.pcap');
SELECT dsms.start_following('packets', 'good.pcap');
SELECT dsms.replay('packets', 'good.pcap');
SELECT dsms.start_capture('packets', 'absent');
SELECT dsms.stop_following('packets');

-- Owning a stream gives no right to the server's files or devices.
CREATE ROLE regress_replayer;
GRANT ALL ON SCHEMA replay_errors TO regress_replayer;
SET ROLE regress_replayer;
SELECT dsms.create_packet_stream('own');
SELECT dsms.replay('own', 'good.pcap');
SELECT dsms.start_following('own', 'good.pcap');
SELECT dsms.start_capture('own', 'absent');
RESET ROLE;
GRANT pg_read_server_files TO regress_replayer;
SET ROLE regress_replayer;
SELECT dsms.replay('own', 'good.pcap');
SELECT dsms.replay('packets', 'good.pcap');
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA replay_errors CASCADE;
DROP ROLE regress_replayer;
