\i regress/enter.sql
CREATE VIEW members AS
  SELECT classid, objid, (pg_identify_object(classid, objid, 0)).*
  FROM pg_depend JOIN pg_extension e ON (refclassid, refobjid) = (e.tableoid, e.oid)
  WHERE extname = 'stream_dsms' AND deptype = 'e';

-- The extension's objects that have no comment. Row types, array types and identity sequences are parts of others.
CREATE VIEW lacking AS
  SELECT type, identity FROM members
  WHERE NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid, objsubid) = (classid, objid, 0))
    AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, deptype) = (members.classid, members.objid, 'i'))
  UNION ALL
  SELECT 'column', identity || '.' || attname FROM members JOIN pg_attribute ON attrelid = objid AND attnum > 0
  WHERE type = 'view' AND has_table_privilege('public', objid, 'SELECT') AND col_description(objid, attnum) IS NULL;
TABLE lacking;

-- It would notice.
BEGIN;
COMMENT ON FUNCTION dsms.sync IS NULL;
COMMENT ON AGGREGATE dsms.merge_sketches(bytea) IS NULL;
COMMENT ON TABLE dsms.archive IS NULL;
COMMENT ON COLUMN dsms.queries.lag IS NULL;
COMMENT ON SCHEMA dsms IS NULL;
COMMENT ON SERVER dsms_streams IS NULL;
SELECT * FROM lacking ORDER BY type COLLATE "C";
ROLLBACK;
\i regress/leave.sql
