\echo Use "CREATE EXTENSION stream_dsms" to load this file. \quit

CREATE SCHEMA dsms;
GRANT USAGE ON SCHEMA dsms TO PUBLIC;
