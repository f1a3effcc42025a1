\i regress/enter.sql
SELECT dsms.create_stream('s', 'ts timestamptz, k int', time_column => 'ts') \gset
INSERT INTO s SELECT t(0), 0;
CREATE TABLE sites (gone int, k int, "Site" text, spare int) PARTITION BY RANGE (k);
ALTER TABLE sites DROP gone;
CREATE TABLE low PARTITION OF sites FOR VALUES FROM (0) TO (10);
INSERT INTO sites VALUES (1, 'one');
SELECT dsms.register_query('joined', 'SELECT k, "Site" FROM s JOIN sites USING (k)  GROUP BY 1, 2') \gset
INSERT INTO s SELECT t(0), generate_series(1, 40);

-- After each change, prints the query's rows and whether they are the table's.
CREATE SEQUENCE clock;
CREATE PROCEDURE compare(INOUT rows text = NULL, INOUT same boolean = NULL) LANGUAGE plpgsql AS $$
BEGIN
  CALL settle('s', nextval('clock'));
  rows := (SELECT string_agg(k || "Site", ' ' ORDER BY k) FROM joined);
  same := rows IS NOT DISTINCT FROM (SELECT string_agg(k || "Site", ' ' ORDER BY k) FROM sites);
END $$;
CALL compare();

-- Partitions that are made, attached with other column numbers, nested, and written directly.
CREATE TABLE middle PARTITION OF sites FOR VALUES FROM (10) TO (20);
CREATE TABLE high (spare int, "Site" text, k int) PARTITION BY RANGE (k);
CREATE TABLE twenties PARTITION OF high FOR VALUES FROM (20) TO (30);
INSERT INTO high VALUES (0, 'attached', 21);
ALTER TABLE sites ATTACH PARTITION high FOR VALUES FROM (20) TO (40);
CREATE TABLE thirties PARTITION OF high FOR VALUES FROM (30) TO (40);
INSERT INTO middle VALUES (11, 'direct');
INSERT INTO sites VALUES (31, 'nested');
CALL compare();
UPDATE sites SET k = 22 WHERE k = 1;
MERGE INTO sites USING (VALUES (2), (11)) v (k) ON sites.k = v.k
  WHEN MATCHED THEN UPDATE SET "Site" = 'merged' WHEN NOT MATCHED THEN INSERT VALUES (v.k, 'new');
CALL compare();

-- Truncated, detached and dropped.
BEGIN;
INSERT INTO low VALUES (3, 'lost');
TRUNCATE low;
INSERT INTO low VALUES (4, 'after');
COMMIT;
CALL compare();
ALTER TABLE sites DETACH PARTITION middle CONCURRENTLY;
INSERT INTO middle VALUES (12, 'outside');
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'middle'::regclass;
CALL compare();
DROP TABLE thirties;
CALL compare();

-- Rewritten, renamed, and with its triggers turned off or dropped.
ALTER TABLE sites ALTER spare TYPE text, ADD extra float DEFAULT random();
VACUUM FULL sites;
ALTER TABLE low RENAME TO lowest;
ALTER TABLE lowest DISABLE TRIGGER ALL;
INSERT INTO lowest VALUES (5, 'disabled');
CALL compare();
SELECT format('DROP TRIGGER %I ON lowest', min(tgname)) AS drop FROM pg_trigger WHERE tgrelid = 'lowest'::regclass \gset
:drop;
SET session_replication_role = replica;
DELETE FROM sites WHERE k = 4;
RESET session_replication_role;
CALL compare();
TRUNCATE sites;
CALL compare();

-- What cannot be followed cannot join the table.
CREATE FOREIGN DATA WRAPPER regress_wrapper;
CREATE SERVER regress_server FOREIGN DATA WRAPPER regress_wrapper;
CREATE FOREIGN TABLE far PARTITION OF sites FOR VALUES FROM (40) TO (50) SERVER regress_server;
DROP FOREIGN DATA WRAPPER regress_wrapper CASCADE;

-- What the query reads needs CASCADE, which ends it.
ALTER TABLE sites ALTER "Site" TYPE varchar(9);
ALTER TABLE sites DROP "Site";
ALTER TABLE sites DROP "Site" CASCADE;
SELECT (SELECT count(*) FROM queries), (SELECT count(*) FROM pg_trigger WHERE tgrelid = 'lowest'::regclass);

-- Children by inheritance count too.
CREATE TABLE parent (k int);
SELECT dsms.register_query('family', 'SELECT k FROM s JOIN parent USING (k)') \gset
CREATE TABLE child (note text) INHERITS (parent);
CREATE TABLE stepchild AS SELECT 2 AS k;
ALTER TABLE stepchild INHERIT parent;
INSERT INTO child VALUES (1);
INSERT INTO s VALUES (t(20), 1), (t(20), 2);
CALL settle('s', 21);
ALTER TABLE child NO INHERIT parent;
INSERT INTO s VALUES (t(21), 1), (t(21), 2);
CALL settle('s', 22);
SELECT seconds(instant), k FROM family ORDER BY 1, 2;
\i regress/leave.sql
