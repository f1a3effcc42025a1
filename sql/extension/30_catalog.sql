
-- The extension's own tables. Users have no rights to them, and dumps leave them out. A logged table that is
-- updated or deleted from needs a primary key, since a publication FOR ALL TABLES includes it.

-- Made from the triggers that register queries.
CREATE TABLE dsms.query_catalog (
  id bigint NOT NULL UNIQUE,
  output regclass PRIMARY KEY,
  definition regclass NOT NULL UNIQUE,
  is_stream boolean NOT NULL,
  tick interval NOT NULL,
  settings text[] NOT NULL,
  inputs regclass[] NOT NULL,
  keep interval,
  notify boolean NOT NULL,
  paused boolean NOT NULL,
  overload text[] NOT NULL
);
COMMENT ON TABLE dsms.query_catalog IS 'the registered queries and their options; users read dsms.queries';

CREATE FUNCTION dsms.database_id() RETURNS oid STABLE
  RETURN (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database());
COMMENT ON FUNCTION dsms.database_id IS 'tells a database from the template that it was copied from';

-- A capture runs only in the database in which it was started, not in copies of that.
CREATE TABLE dsms.capture_catalog (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  relation regclass NOT NULL,
  name text NOT NULL,
  filter text,
  is_device boolean NOT NULL,
  database oid NOT NULL DEFAULT dsms.database_id()
);
COMMENT ON TABLE dsms.capture_catalog IS 'the devices and directories that streams read; users read dsms.sources';

-- The attribute numbers that each query reads of each stored table.
CREATE TABLE dsms.followed_tables (
  query regclass,
  relation regclass,
  columns integer[] NOT NULL,
  PRIMARY KEY (query, relation)
);
COMMENT ON TABLE dsms.followed_tables IS 'the columns that each query reads of each stored table';

-- The input log. Its segments are truncated in turn, so they need no vacuum. Writers would not keep up an index.
CREATE TABLE dsms.input_pattern (
  transaction xid8 NOT NULL,
  position bigint NOT NULL,
  written bigint NOT NULL,
  earliest timestamptz NOT NULL,
  latest timestamptz NOT NULL,
  relation oid NOT NULL,
  kind integer NOT NULL,
  piece integer NOT NULL,
  payload bytea NOT NULL
);
-- Tables that are made like this one have no TOAST table.
ALTER TABLE dsms.input_pattern ALTER payload SET STORAGE PLAIN;
CREATE TABLE dsms.logged_input_0 (LIKE dsms.input_pattern INCLUDING ALL);
COMMENT ON TABLE dsms.logged_input_0 IS 'a segment of the input log, for durable streams and changes to tables';
CREATE TABLE dsms.logged_input_1 (LIKE dsms.input_pattern INCLUDING ALL);
COMMENT ON TABLE dsms.logged_input_1 IS 'a segment of the input log, for durable streams and changes to tables';
CREATE UNLOGGED TABLE dsms.unlogged_input_0 (LIKE dsms.input_pattern INCLUDING ALL);
COMMENT ON TABLE dsms.unlogged_input_0 IS 'a segment of the input log, for streams that are not durable';
CREATE UNLOGGED TABLE dsms.unlogged_input_1 (LIKE dsms.input_pattern INCLUDING ALL);
COMMENT ON TABLE dsms.unlogged_input_1 IS 'a segment of the input log, for streams that are not durable';
DROP TABLE dsms.input_pattern;

-- It has one row, until a crash empties it.
CREATE UNLOGGED TABLE dsms.unlogged_witness ();
COMMENT ON TABLE dsms.unlogged_witness
  IS 'has one row until a crash empties it, which tells that unlogged input was lost';

CREATE TABLE dsms.checkpoint (
  owner bigint,
  start bigint,
  format integer NOT NULL,
  data bytea NOT NULL,
  PRIMARY KEY (owner, start)
);
COMMENT ON TABLE dsms.checkpoint IS 'the saved state of streams and queries, in blocks';
ALTER TABLE dsms.checkpoint ALTER data SET STORAGE EXTERNAL;

CREATE TABLE dsms.epoch_log (
  number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  format integer NOT NULL,
  data bytea NOT NULL
);
COMMENT ON TABLE dsms.epoch_log IS 'the worker''s transactions since the last checkpoint, which recovery runs again';

-- Chunks of streams' rows. Each stream's rows are numbered in the order in which they came.
CREATE TABLE dsms.archive (
  relation regclass,
  end_row bigint,
  clock timestamptz,
  earliest timestamptz NOT NULL,
  latest timestamptz NOT NULL,
  format integer NOT NULL,
  data bytea NOT NULL,
  PRIMARY KEY (relation, end_row)
);
COMMENT ON TABLE dsms.archive IS 'the rows of the streams that have an archive; users select from the stream';
ALTER TABLE dsms.archive ALTER data SET STORAGE EXTERNAL;

CREATE TABLE dsms.rejected_log (
  relation regclass,
  id bigint GENERATED ALWAYS AS IDENTITY,
  time timestamptz,
  sqlstate text NOT NULL,
  error text NOT NULL,
  data jsonb,
  count bigint NOT NULL,
  PRIMARY KEY (relation, id)
);
COMMENT ON TABLE dsms.rejected_log IS 'the rows of dsms.rejected_rows';

CREATE TABLE dsms.gap_log (
  relation regclass,
  id bigint GENERATED ALWAYS AS IDENTITY,
  starts timestamptz,
  ends timestamptz,
  reason text NOT NULL,
  rows_lost bigint,
  PRIMARY KEY (relation, id)
);
COMMENT ON TABLE dsms.gap_log IS 'the rows of dsms.gaps';
