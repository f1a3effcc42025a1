-- Output tables stay small and their index stays right.
CREATE EXTENSION amcheck;
SELECT dsms.create_stream('readings', 'ts timestamptz, k int', time_column => 'ts');
SELECT dsms.register_query('everything', 'SELECT k FROM readings'),
       dsms.register_query('newest', 'SELECT k FROM readings', keep => '10 s'),
       dsms.register_query('groups', 'SELECT k % 100 AS k, count(*) FROM readings GROUP BY 1');

-- Twenty rounds, with instants of 100 rows and of one, and a few of thousands.
CREATE TABLE sizes (round int, name text, bytes bigint);
\set ECHO none
\o /dev/null
SELECT unnest(ARRAY[
  format($$INSERT INTO readings SELECT to_timestamp(%s * 30 + s), k
           FROM generate_series(0, 29) s, generate_series(1, CASE s WHEN 0 THEN 100 WHEN 25 THEN 3000 ELSE 1 END) k$$, round),
  format($$SELECT dsms.advance('readings', to_timestamp(%s * 30 + 30))$$, round),
  'SELECT dsms.sync()',
  'VACUUM newest, groups',
  format($$INSERT INTO sizes SELECT %s, name, pg_relation_size(name) FROM unnest('{newest,groups}'::text[]) name$$, round)])
FROM generate_series(1, 20) round \gexec
\o
\set ECHO all
SELECT name, max(bytes) FILTER (WHERE round > 5) <= 2 * max(bytes) FILTER (WHERE round <= 5) AS stays_small
FROM sizes GROUP BY name ORDER BY name;
SELECT count(*), max(instant) - min(instant) AS span FROM newest;
SELECT count(*), sum(count) FROM groups;

-- Entries that belong before others: after a user's row, after a NULL, and after a reset.
INSERT INTO everything VALUES (to_timestamp(700), 0);
INSERT INTO newest VALUES (NULL, 0);
INSERT INTO readings SELECT to_timestamp(690 + k / 100), k FROM generate_series(0, 1999) k;
SELECT dsms.finish('readings'), dsms.reset('readings');
INSERT INTO readings SELECT to_timestamp(55 + k / 1000), k FROM generate_series(0, 1999) k;
SELECT dsms.finish('readings');
SELECT dsms.sync();
SELECT bt_index_parent_check('everything_instant_idx', heapallindexed => true, rootdescend => true),
       bt_index_parent_check('newest_instant_idx', heapallindexed => true, rootdescend => true);
SET enable_seqscan = off;
SELECT extract(epoch FROM instant)::int AS second, count(*) FROM everything
WHERE instant IN (to_timestamp(55), to_timestamp(56), to_timestamp(700)) GROUP BY 1 ORDER BY 1;
RESET enable_seqscan;

DROP TABLE everything, newest, groups, sizes;
SELECT dsms.drop_stream('readings');
DROP EXTENSION amcheck;
