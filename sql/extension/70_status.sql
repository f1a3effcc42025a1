
CREATE FUNCTION dsms.stream_status() RETURNS TABLE (
  name text, kind text, state text, clock timestamptz, rows bigint, late_rows bigint, set_aside_rows bigint,
  time_column text, lateness interval, on_late text, idle_timeout interval, max_lead interval, durable boolean,
  archive interval, owner regrole
)
  AS 'MODULE_PATHNAME', 'dsms_stream_status' LANGUAGE c;
COMMENT ON FUNCTION dsms.stream_status IS 'the rows of dsms.streams';
CREATE VIEW dsms.streams AS SELECT * FROM dsms.stream_status();
COMMENT ON VIEW dsms.streams IS 'streams, with their clocks, counts and options';

CREATE FUNCTION dsms.query_status() RETURNS TABLE (
  name text, state text, last_error text, lag interval, clock timestamptz, waiting_for text, rows_written bigint,
  rows_rejected bigint, memory_bytes bigint, backlog_bytes bigint, output_bytes bigint, kind text, tick interval,
  keep interval, notify boolean, owner regrole, definition regclass, pid integer, lag_target interval, shed_by text[],
  priority integer, at_memory_limit text, memory_limit bigint, inputs text[]
)
  AS 'MODULE_PATHNAME', 'dsms_query_status' LANGUAGE c;
COMMENT ON FUNCTION dsms.query_status IS 'the rows of dsms.queries';
CREATE VIEW dsms.queries AS SELECT * FROM dsms.query_status();
COMMENT ON VIEW dsms.queries IS 'continuous queries, with their health, sizes and options';

CREATE FUNCTION dsms.source_status() RETURNS TABLE (
  stream text, kind text, name text, filter text, state text, packets bigint, dropped bigint, progress double precision,
  last_error text
)
  AS 'MODULE_PATHNAME', 'dsms_source_status' LANGUAGE c;
COMMENT ON FUNCTION dsms.source_status IS 'the rows of dsms.sources';
CREATE VIEW dsms.sources AS SELECT * FROM dsms.source_status();
COMMENT ON VIEW dsms.sources IS 'live captures, and each stream''s last replay';

CREATE FUNCTION dsms.operator_status(only_query text = NULL) RETURNS TABLE (
  query text, number integer, depth integer, operator text, detail text, rows_in bigint, rows_out bigint,
  memory_bytes bigint, cpu_time interval
)
  AS 'MODULE_PATHNAME', 'dsms_operator_status' LANGUAGE c;
COMMENT ON FUNCTION dsms.operator_status IS 'the rows of dsms.operators, or only those of one query';
CREATE VIEW dsms.operators AS SELECT * FROM dsms.operator_status();
COMMENT ON VIEW dsms.operators IS 'the operators of running queries, each before its inputs';

CREATE FUNCTION dsms.shared_work_status() RETURNS TABLE (
  query text, number integer, kind text, detail text, members bigint, rows bigint, reused_rows bigint
)
  AS 'MODULE_PATHNAME', 'dsms_shared_work_status' LANGUAGE c;
COMMENT ON FUNCTION dsms.shared_work_status IS 'the rows of dsms.shared_work';
CREATE VIEW dsms.shared_work AS SELECT * FROM dsms.shared_work_status();
COMMENT ON VIEW dsms.shared_work IS 'the work and windows that operators share with others';

CREATE VIEW dsms.gaps WITH (security_barrier) AS
  SELECT relation::text AS name, starts, ends, reason, rows_lost
  FROM dsms.gap_log JOIN pg_catalog.pg_class c ON c.oid = relation
  WHERE pg_has_role(relowner, 'USAGE') OR has_any_column_privilege(relation, 'SELECT')
  ORDER BY id;
COMMENT ON VIEW dsms.gaps IS 'the outages, drops and skips of streams and queries';

-- A query's rejected rows are rows of its inputs, which the readers of its table may have no right to.
CREATE VIEW dsms.rejected_rows WITH (security_barrier) AS
  SELECT relation::text AS name, time, sqlstate, error, data, count
  FROM dsms.rejected_log JOIN pg_catalog.pg_class c ON c.oid = relation
  WHERE pg_has_role(relowner, 'USAGE') OR relkind = 'f' AND has_table_privilege(relation, 'SELECT')
  ORDER BY id;
COMMENT ON VIEW dsms.rejected_rows IS 'rows that streams set aside, and rows on which queries failed';

GRANT SELECT ON dsms.streams, dsms.queries, dsms.sources, dsms.operators, dsms.shared_work, dsms.gaps, dsms.rejected_rows
  TO PUBLIC;
