
CREATE FUNCTION dsms.stream_handler() RETURNS fdw_handler
  AS 'MODULE_PATHNAME', 'dsms_stream_handler' LANGUAGE c;
COMMENT ON FUNCTION dsms.stream_handler IS 'the callbacks of streams';

CREATE FUNCTION dsms.stream_validator(text[], oid) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_stream_validator' LANGUAGE c STRICT;
COMMENT ON FUNCTION dsms.stream_validator IS 'checks the options of a stream';

CREATE FOREIGN DATA WRAPPER dsms_streams HANDLER dsms.stream_handler VALIDATOR dsms.stream_validator;
COMMENT ON FOREIGN DATA WRAPPER dsms_streams IS 'lets INSERT, COPY and SELECT work on streams';
CREATE SERVER dsms_streams FOREIGN DATA WRAPPER dsms_streams;
COMMENT ON SERVER dsms_streams IS 'its foreign tables are streams';
GRANT USAGE ON FOREIGN SERVER dsms_streams TO PUBLIC;

CREATE FUNCTION dsms.create_stream(
  name text, columns text, time_column text = NULL, lateness interval = '1 s', on_late text = 'error',
  idle_timeout interval = NULL, max_lead interval = '5 min', durable boolean = true, archive interval = NULL
) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_create_stream' LANGUAGE c;
COMMENT ON FUNCTION dsms.create_stream IS 'makes a stream that takes INSERT and COPY';

CREATE FUNCTION dsms.create_packet_stream(name text, lateness interval = '200 ms', archive interval = NULL) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_create_packet_stream' LANGUAGE c;
COMMENT ON FUNCTION dsms.create_packet_stream IS 'makes a stream of network packets';

CREATE FUNCTION dsms.alter_stream(
  name text, lateness interval = NULL, on_late text = NULL, idle_timeout interval = NULL, max_lead interval = NULL,
  durable boolean = NULL, archive interval = NULL, clear text[] = NULL
) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_alter_stream' LANGUAGE c;
COMMENT ON FUNCTION dsms.alter_stream IS 'changes the options that are given, and removes those listed in clear';

CREATE FUNCTION dsms.drop_stream(name text, cascade boolean = false) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_drop_stream' LANGUAGE c;
COMMENT ON FUNCTION dsms.drop_stream IS 'drops a stream';

CREATE FUNCTION dsms.advance(stream text, to_time timestamptz) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_advance' LANGUAGE c;
COMMENT ON FUNCTION dsms.advance IS 'promises that no earlier row will come';

CREATE FUNCTION dsms.finish(stream text) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_finish' LANGUAGE c;
COMMENT ON FUNCTION dsms.finish IS 'says that no more rows will come';

CREATE FUNCTION dsms.reset(stream text) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_reset' LANGUAGE c;
COMMENT ON FUNCTION dsms.reset IS 'forgets a stream''s clock, and starts the queries that read it afresh';

CREATE FUNCTION dsms.sync() RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_sync' LANGUAGE c;
COMMENT ON FUNCTION dsms.sync IS 'waits until all that has been committed has had its effect';

CREATE FUNCTION dsms.start_feed(stream text, source text) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_start_feed' LANGUAGE c;
COMMENT ON FUNCTION dsms.start_feed IS 'copies each row that is inserted into a table to a stream';

CREATE FUNCTION dsms.stop_feed(stream text, source text) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_stop_feed' LANGUAGE c;
COMMENT ON FUNCTION dsms.stop_feed IS 'undoes start_feed';

CREATE FUNCTION dsms.feed_row() RETURNS trigger
  AS 'MODULE_PATHNAME', 'dsms_feed_row' LANGUAGE c;
COMMENT ON FUNCTION dsms.feed_row IS 'the trigger of start_feed';
