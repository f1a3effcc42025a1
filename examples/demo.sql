-- Who uses a campus's network, and for what? Run by `make demo`, which sets :capture to five minutes of traffic.
CREATE EXTENSION stream_dsms;

-- Ordinary tables. Each department has an IPv4 and an IPv6 network.
CREATE TABLE departments (name text, net cidr);
INSERT INTO departments
SELECT name, format(pattern, n)::cidr
FROM unnest(ARRAY['computing', 'physics', 'medicine', 'library', 'chemistry', 'economics', 'biology', 'law',
                  'mathematics', 'history', 'music', 'geology', 'languages', 'philosophy', 'sports', 'admissions'])
       WITH ORDINALITY AS d(name, n),
     unnest(ARRAY['10.%s.0.0/16', 'fd00:%s::/32']) AS pattern;

CREATE TABLE ports (protocol integer, port integer, service text);
INSERT INTO ports VALUES (6, 22, 'ssh'), (6, 25, 'smtp'), (6, 80, 'http'), (6, 443, 'https'), (6, 993, 'imaps'),
                         (6, 5432, 'postgresql'), (17, 53, 'dns'), (17, 123, 'ntp'), (17, 443, 'quic');

SELECT dsms.create_packet_stream('packets') \g /dev/null

-- Each query writes its results to a table of the same name.
SELECT dsms.register_query('department_downloads', $$
  RSTREAM(SELECT d.name AS department, sum(p.ip_len) AS bytes
          FROM packets [RANGE 5 MINUTES SLIDE 1 MINUTE] p JOIN departments d ON p.dst <<= d.net
          GROUP BY d.name) $$) \g /dev/null

SELECT dsms.register_query('service_traffic', $$
  RSTREAM(SELECT s.service, count(*) AS packets, sum(p.ip_len) AS bytes
          FROM packets [RANGE 1 MINUTE SLIDE 1 MINUTE] p JOIN ports s ON p.protocol = s.protocol AND p.src_port = s.port
          GROUP BY s.service) $$) \g /dev/null

SELECT dsms.register_query('connections', $$
  RSTREAM(SELECT dsms.window_start() AS minute,
                 count(*) FILTER (WHERE syn AND NOT ack) AS attempted,
                 count(*) FILTER (WHERE syn AND ack) AS accepted,
                 count(*) FILTER (WHERE rst) AS reset
          FROM packets [RANGE 1 MINUTE SLIDE 1 MINUTE]) $$) \g /dev/null

\timing on
SELECT dsms.replay('packets', :'capture') AS packets_replayed;
\timing off

\echo
\echo 'The departments that downloaded most in five minutes'
SELECT department, pg_size_pretty(bytes) AS downloaded FROM department_downloads ORDER BY instant DESC, bytes DESC LIMIT 5;

\echo 'What servers sent in the last minute'
SELECT service, packets, pg_size_pretty(bytes) AS sent
FROM service_traffic WHERE instant = (SELECT max(instant) FROM service_traffic) ORDER BY bytes DESC;

\echo 'TCP connections, minute by minute'
SELECT minute, attempted, accepted, reset FROM connections ORDER BY minute;
