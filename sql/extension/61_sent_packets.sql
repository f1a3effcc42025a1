
CREATE FUNCTION dsms.begin_packets(stream text, first_time timestamptz = NULL) RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_begin_packets' LANGUAGE c;
COMMENT ON FUNCTION dsms.begin_packets IS
  'says that the rows which this transaction goes on to write to a packet stream are a capture, as dsms feed sends it';
