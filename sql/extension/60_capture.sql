
CREATE FUNCTION dsms.replay(
  stream text, path text, filter text = NULL, speed double precision = NULL, finish boolean = true
) RETURNS bigint
  AS 'MODULE_PATHNAME', 'dsms_replay' LANGUAGE c;
COMMENT ON FUNCTION dsms.replay IS 'reads capture files into a packet stream, and returns the number of packets';

CREATE FUNCTION dsms.start_following(stream text, path text, filter text = NULL) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_start_following' LANGUAGE c;
COMMENT ON FUNCTION dsms.start_following IS 'reads the capture files of a directory into a packet stream as they are written';

CREATE FUNCTION dsms.stop_following(stream text) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_stop_following' LANGUAGE c;
COMMENT ON FUNCTION dsms.stop_following IS 'undoes start_following';

CREATE FUNCTION dsms.start_capture(stream text, device text, filter text = NULL) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_start_capture' LANGUAGE c;
COMMENT ON FUNCTION dsms.start_capture IS 'captures from a network device into a packet stream';

CREATE FUNCTION dsms.stop_capture(stream text, device text = NULL) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_stop_capture' LANGUAGE c;
COMMENT ON FUNCTION dsms.stop_capture IS 'stops one of a stream''s captures, or all';

CREATE FUNCTION dsms.sample_capture() RETURNS text
  AS 'MODULE_PATHNAME', 'dsms_sample_capture' LANGUAGE c STABLE;
COMMENT ON FUNCTION dsms.sample_capture IS 'the path of a small capture file that comes with the extension, for dsms.replay()';
