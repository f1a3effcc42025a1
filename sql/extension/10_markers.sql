
-- A definition is stored as a plain view, in which these functions stand for what CQL adds to SQL. They never run.
CREATE FUNCTION dsms.marker_support(internal) RETURNS internal
  AS 'MODULE_PATHNAME', 'dsms_marker_support' LANGUAGE c;
COMMENT ON FUNCTION dsms.marker_support IS 'refuses ordinary SQL that calls a part of CQL, before it runs';

CREATE FUNCTION dsms.cql_window(range_length interval, slide interval, start_at timestamptz, row_count bigint,
                                session_gap interval, session_max interval) RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.cql_window(interval, interval, timestamptz, bigint, interval, interval)
  IS 'stands for a window in a stored definition';
CREATE FUNCTION dsms.cql_window(range_length interval, slide interval, start_at timestamptz, row_count bigint,
                                session_gap interval, session_max interval, VARIADIC partition_by "any") RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.cql_window(interval, interval, timestamptz, bigint, interval, interval, "any")
  IS 'stands for a window with PARTITION BY in a stored definition';
CREATE FUNCTION dsms.cql_now() RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.cql_now IS 'stands for [NOW] in a stored definition';
CREATE FUNCTION dsms.cql_instant(stream "any") RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.cql_instant IS 'stands for a derived stream''s instant in a stored definition';
CREATE FUNCTION dsms.istream() RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.istream IS 'stands for ISTREAM in a stored definition';
CREATE FUNCTION dsms.dstream() RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.dstream IS 'stands for DSTREAM in a stored definition';
CREATE FUNCTION dsms.rstream() RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.rstream IS 'stands for RSTREAM in a stored definition';

-- These are written by name in CQL. They too are replaced before a query runs.
CREATE FUNCTION dsms.window_start() RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.window_start IS 'the first time in a continuous query''s window';
CREATE FUNCTION dsms.window_end() RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.window_end IS 'the first time after a continuous query''s window';
CREATE FUNCTION dsms.wtime() RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.wtime IS 'TelegraphCQ''s name for dsms.window_end()';
CREATE FUNCTION dsms.window_complete() RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.window_complete
  IS 'false if a continuous query''s window overlaps a gap, or reaches past its stream''s start or end';
CREATE FUNCTION dsms.longest_prefix(address inet, network inet) RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.longest_prefix
  IS 'joins an address to the most specific network that holds it, in a continuous query';
