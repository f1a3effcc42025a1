\i regress/enter.sql
-- In ordinary SQL, a function that belongs in a continuous query is refused by name, even if no row would reach it.
CREATE TABLE hosts (address inet, bytes int);
SELECT dsms.error_bound(sum(bytes)) FROM hosts;
SELECT dsms.sampling_rate();
SELECT dsms.window_start() FROM hosts;
SELECT dsms.window_length();
SELECT * FROM hosts a JOIN hosts b ON dsms.longest_prefix(a.address, b.address);
-- These have no name that a user would know.
SELECT dsms.cql_now();
SELECT dsms.declaration('key', 1, 0, 1);
\i regress/leave.sql
