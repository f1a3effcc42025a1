
-- A definition is stored as a plain view, in which these functions stand for what CQL adds to SQL. They never run.
CREATE FUNCTION dsms.marker_support(internal) RETURNS internal
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c;

CREATE FUNCTION dsms.cql_window(range_length interval, slide interval, start_at timestamptz, row_count bigint,
                                session_gap interval, session_max interval) RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
CREATE FUNCTION dsms.cql_window(range_length interval, slide interval, start_at timestamptz, row_count bigint,
                                session_gap interval, session_max interval, VARIADIC partition_by "any") RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
CREATE FUNCTION dsms.cql_now() RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
CREATE FUNCTION dsms.cql_instant(stream "any") RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
CREATE FUNCTION dsms.istream() RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
CREATE FUNCTION dsms.dstream() RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
CREATE FUNCTION dsms.rstream() RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;

-- These are written by name in CQL. They too are replaced before a query runs.
CREATE FUNCTION dsms.window_start() RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
CREATE FUNCTION dsms.window_end() RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
CREATE FUNCTION dsms.wtime() RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
CREATE FUNCTION dsms.window_complete() RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
CREATE FUNCTION dsms.longest_prefix(address inet, network inet) RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
