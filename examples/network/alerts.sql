-- Signs of an attack. Needs connections.sql. To hear of an alert as it is raised, LISTEN on its query's name.

-- Which handshakes were left half open? DSTREAM gives a row as it leaves the window, two minutes after the server's
-- last answer.
SELECT dsms.register_query('half_open', $$
  SELECT * FROM (DSTREAM(SELECT DISTINCT client, client_port, server, server_port, opened
                         FROM answered_syns [RANGE 2 MINUTES])) h
  WHERE NOT EXISTS (SELECT FROM connections [RANGE 10 MINUTES] c
                    WHERE (c.client, c.client_port, c.server, c.server_port, c.opened)
                        = (h.client, h.client_port, h.server, h.server_port, h.opened)) $$,
  keep => '7 days');

-- An attack can hover around a threshold. So the inner query of each alert names the suspects every second, and the
-- outer one reports a suspect once, and again only after five quiet minutes.

-- Which servers are flooded, with a hundred SYNs in ten seconds that led to no connection?
SELECT dsms.register_query('syn_floods', $$
  WITH flooded AS (
    RSTREAM(SELECT server, server_port
            FROM (SELECT client, client_port, server, server_port, opened FROM syns [RANGE 10 SECONDS]
                  EXCEPT ALL SELECT * FROM connections [RANGE 10 SECONDS]) in_vain
            GROUP BY server, server_port HAVING count(*) >= 100))
  SELECT ISTREAM(DISTINCT server, server_port) FROM flooded [RANGE 5 MINUTES] $$, notify => true);

-- Who is scanning, and has tried twenty ports of one host in a minute?
SELECT dsms.register_query('port_scans', $$
  WITH scanning AS (
    RSTREAM(SELECT client AS scanner, server AS target FROM syns [RANGE 1 MINUTE]
            GROUP BY client, server HAVING count(DISTINCT server_port) >= 20))
  SELECT ISTREAM(DISTINCT scanner, target) FROM scanning [RANGE 5 MINUTES] $$, notify => true);
