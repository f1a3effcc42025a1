-- The stored tables that the workloads join.
CREATE TABLE services AS SELECT 6 AS protocol, port, 'port ' || port AS name FROM generate_series(0, 1023) port;
CREATE TABLE departments AS SELECT format(pattern, d)::cidr AS net, 'department ' || d AS name
  FROM generate_series(1, 64) d, unnest(ARRAY['10.%s.0.0/16', 'fd00:%s::/32']) pattern;
ANALYZE services, departments;
