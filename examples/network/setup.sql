-- What the other files here build on. Run this one, then load.sql, connections.sql and alerts.sql; fill the two tables;
-- and start the packets with dsms.start_capture('packets', 'eth0') or dsms.replay('packets', '/data/trace.pcap').
-- Each query writes to a table of its own name.
SELECT dsms.create_packet_stream('packets');

-- The queries follow changes to these tables as they run.
CREATE TABLE services (protocol integer, port integer, name text NOT NULL, PRIMARY KEY (protocol, port));
CREATE TABLE departments (net cidr PRIMARY KEY, name text NOT NULL);
