-- What the visualiser's tests look at: three seconds of hits, and queries of each shape.
CREATE EXTENSION stream_dsms;
SELECT dsms.create_stream('hits', 'ts timestamptz, "Host" text, port int, bytes bigint',
                          time_column => 'ts', on_late => 'set_aside');
SELECT dsms.create_packet_stream('packets');
CREATE TABLE services AS SELECT 80 AS port, 'http' AS service;

SELECT dsms.register_query('by_host', 'RSTREAM(SELECT "Host", sum(bytes) AS bytes FROM hits [RANGE 2 SECONDS] GROUP BY 1)');
SELECT dsms.register_query('totals', 'SELECT "Host", sum(bytes) AS bytes FROM hits [RANGE 5 SECONDS] GROUP BY 1');
SELECT dsms.register_query('hosts', 'SELECT "Host" FROM hits');
SELECT dsms.register_query('chained', 'SELECT count(*) FROM hosts [RANGE 1 HOUR], services');
SELECT dsms.register_query('ratios', 'SELECT 800 / (port - 22) AS ratio FROM hits');
SELECT dsms.register_query('"<b>""odd""/%</b>"', $$
  SELECT '<img src=x onerror=alert(1)>' AS "<i>{x}</i>", 9007199254740993 AS big,
         0.1234567890123456789012345 AS fine, NULL::text AS nothing, '10.0.0.1'::inet AS address, true AS yes,
         '{"a": 1}'::jsonb AS document, repeat('é', 600) AS long, 1e400 AS huge, 'NaN'::float8 AS nan,
         interval '90 s' AS length
  FROM hits WHERE port = 22 $$);

-- The tests fill this one's table themselves.
SELECT dsms.create_stream('silent', 'ts timestamptz, k int, v int', time_column => 'ts');
SELECT dsms.register_query('large', 'SELECT k, v FROM silent');

INSERT INTO hits VALUES (to_timestamp(0), 'a', 80, 1), (to_timestamp(0), 'b', 80, 10), (to_timestamp(1), 'a', 22, 2),
                        (to_timestamp(2), 'a', 80, 4), (to_timestamp(2), 'a', 80, 8);
SELECT dsms.advance('hits', to_timestamp(3));
SELECT dsms.sync();
INSERT INTO hits VALUES (to_timestamp(0), '<u>late</u>', 80, 0);
SELECT dsms.sync();

CREATE ROLE reader LOGIN;
GRANT SELECT (instant, "Host") ON by_host TO reader;
