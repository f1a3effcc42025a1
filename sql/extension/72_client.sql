
CREATE TABLE dsms.rewind_log (
  relation regclass,
  number bigint,
  transaction xid8 NOT NULL,
  last_before timestamptz,
  first_after timestamptz NOT NULL,
  PRIMARY KEY (relation, number)
);
COMMENT ON TABLE dsms.rewind_log IS 'the rows of dsms.rewinds';

CREATE VIEW dsms.rewinds WITH (security_barrier) AS
  SELECT relation AS query, number, transaction, last_before, first_after
  FROM dsms.rewind_log WHERE has_table_privilege(relation, 'SELECT');
GRANT SELECT ON dsms.rewinds TO PUBLIC;
COMMENT ON VIEW dsms.rewinds IS 'the times that the instants in a query''s table went back, as after a reset';
COMMENT ON COLUMN dsms.rewinds.query IS 'the query''s table';
COMMENT ON COLUMN dsms.rewinds.number IS 'from 1 for each table';
COMMENT ON COLUMN dsms.rewinds.transaction IS 'the rows after the rewind have this xmin or a later one';
COMMENT ON COLUMN dsms.rewinds.last_before IS 'the last instant that was written before, if that is known';
COMMENT ON COLUMN dsms.rewinds.first_after IS 'the first instant that was written after';

CREATE FUNCTION dsms.output_position(name text) RETURNS TABLE (rewinds bigint, instant timestamptz, rows_written bigint)
  AS 'MODULE_PATHNAME', 'dsms_output_position' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION dsms.output_position IS 'how far a query had written its table when its status was last published';

CREATE FUNCTION dsms.capture_problems() RETURNS TABLE (problem text, remedy text)
  AS 'MODULE_PATHNAME', 'dsms_capture_problems' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION dsms.capture_problems IS 'what would keep the server from capturing on a device';
REVOKE ALL ON FUNCTION dsms.capture_problems FROM PUBLIC;
GRANT EXECUTE ON FUNCTION dsms.capture_problems TO pg_monitor;
