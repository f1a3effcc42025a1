-- How much traffic is there, and whose is it? Needs setup.sql.

-- How loaded is the link? The mean and the peak of each ten seconds.
SELECT dsms.create_view('load_each_second', $$
  RSTREAM(SELECT 8 * coalesce(sum(ip_len), 0) AS bits FROM packets [RANGE 1 SECOND]) $$);

SELECT dsms.register_query('link_load', $$
  RSTREAM(SELECT dsms.window_start() AS since, round(avg(bits)) AS mean_bits_per_second, max(bits) AS peak_bits_per_second
          FROM load_each_second [RANGE 10 SECONDS SLIDE 10 SECONDS]) $$, keep => '7 days');

-- How many packets came in each minute, and how many is usual?
SELECT dsms.register_query('packets_per_minute', $$
  RSTREAM(SELECT dsms.window_start() AS minute, count(*) AS packets FROM packets [RANGE 1 MINUTE SLIDE 1 MINUTE]) $$);

SELECT dsms.register_query('usual_packets_per_minute', $$
  SELECT round(avg(packets), 1) AS packets FROM packets_per_minute [RANGE 1 HOUR] $$);

-- Which services have been used in the last five minutes? With no RSTREAM, the table always holds the current answer.
SELECT dsms.register_query('service_use', $$
  SELECT s.name AS service, count(*) AS packets, count(DISTINCT p.src) AS clients
  FROM packets [RANGE 5 MINUTES] p JOIN services s ON (p.protocol, p.dst_port) = (s.protocol, s.port)
  GROUP BY s.name $$);

-- How much did each department send in each five minutes? An address in nested subnets is billed to the smallest.
SELECT dsms.register_query('department_load', $$
  RSTREAM(SELECT dsms.window_start() AS since, d.name AS department, sum(p.ip_len) AS bytes
          FROM packets [RANGE 5 MINUTES SLIDE 5 MINUTES] p JOIN departments d ON dsms.longest_prefix(p.src, d.net)
          GROUP BY d.name) $$);

-- How often are HTTP and FTP connections asked for? Seconds with none have no row.
SELECT dsms.register_query('http_and_ftp_requests', $$
  RSTREAM(SELECT count(*) FILTER (WHERE dst_port = 80) AS http, count(*) FILTER (WHERE dst_port = 21) AS ftp
          FROM packets [RANGE 1 SECOND] WHERE syn AND NOT ack AND dst_port IN (80, 21)
          HAVING count(*) > 0) $$, keep => '7 days');

-- Which pairs of hosts have had the largest shares of the last five minutes' traffic?
SELECT dsms.register_query('largest_shares', $$
  WITH pairs AS (SELECT src, dst, sum(ip_len) AS bytes FROM packets [RANGE 5 MINUTES SLIDE 10 SECONDS]
                 WHERE ip_len > 0 GROUP BY src, dst)
  SELECT src, dst, round(100 * bytes / (SELECT sum(bytes) FROM pairs), 1) AS percent
  FROM (SELECT * FROM pairs ORDER BY bytes DESC, src, dst LIMIT 10) largest $$);
