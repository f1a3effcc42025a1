\set ECHO none
-- Ends a test that began with regress/enter.sql.
RESET SESSION AUTHORIZATION;
SET client_min_messages = warning;
DROP SCHEMA test CASCADE;
\set ECHO all
