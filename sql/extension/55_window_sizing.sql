
-- Markers, as for the other windows.
CREATE FUNCTION dsms.cql_auto_window(tolerance float8, slide interval, longest interval, memory text) RETURNS boolean
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.cql_auto_window IS 'stands for RANGE AUTO in a stored definition';
CREATE FUNCTION dsms.window_length() RETURNS interval
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.window_length IS 'the present length of a query''s RANGE AUTO';
CREATE FUNCTION dsms.window_error() RETURNS float8
  AS 'MODULE_PATHNAME', 'dsms_marker' LANGUAGE c SUPPORT dsms.marker_support;
COMMENT ON FUNCTION dsms.window_error IS 'the estimated mean error of a query''s RANGE AUTO at that length';

CREATE FUNCTION dsms.suggest_window(cql text, tick interval = NULL, since timestamptz = NULL, until timestamptz = NULL)
  RETURNS TABLE (length interval, error float8, memory_bytes bigint, suggested boolean)
  AS 'MODULE_PATHNAME', 'dsms_suggest_window' LANGUAGE c;
COMMENT ON FUNCTION dsms.suggest_window IS 'measures, over archived rows, the lengths that a RANGE AUTO could have';
