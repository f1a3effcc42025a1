# A change to a table that is open while a query over it is registered counts once, whichever comes first.

setup {
  DO $$ BEGIN PERFORM dsms.create_stream('s', 'ts timestamptz, k int', time_column => 'ts'); END $$;
  CREATE TABLE wanted (k int) PARTITION BY LIST (k);
  CREATE TABLE wanted_8 PARTITION OF wanted FOR VALUES IN (8);
  CREATE TABLE wanted_9 AS SELECT 9 AS k;
}
teardown { SET client_min_messages = warning; DROP FOREIGN TABLE s CASCADE; DROP TABLE wanted, joined; DROP TABLE IF EXISTS wanted_9; }

session writer
step begin_writer { BEGIN; }
step begin_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM FROM wanted; END $$; }
step insert { INSERT INTO wanted_8 VALUES (8); }
step attach { ALTER TABLE wanted ATTACH PARTITION wanted_9 FOR VALUES IN (9); }
step commit_writer { COMMIT; }

session analyst
step register { BEGIN; DO $$ BEGIN PERFORM dsms.register_query('joined', 'SELECT k FROM s JOIN wanted USING (k)'); END $$; }
step commit_analyst { COMMIT; }
step send { INSERT INTO s VALUES (to_timestamp(0), 8), (to_timestamp(0), 9), (to_timestamp(5), 0); }
step results { DO $$ BEGIN PERFORM dsms.sync(); END $$; SELECT k FROM joined; }

permutation begin_writer insert register commit_writer commit_analyst send results
permutation begin_writer register insert commit_analyst commit_writer send results
permutation begin_repeatable register commit_analyst insert commit_writer send results
permutation begin_writer attach register commit_writer commit_analyst send results
permutation begin_writer register attach commit_analyst commit_writer send results
