\echo Use "CREATE EXTENSION stream_dsms" to load this file. \quit

CREATE SCHEMA dsms;
COMMENT ON SCHEMA dsms IS 'streams and continuous queries: the functions and status views of stream_dsms';
