# Drops wait for writers, and leave the other queries running.

setup {
  CREATE TABLE wanted (k int);
  DO $$ BEGIN
    PERFORM dsms.create_stream('s', 'ts timestamptz, k int', time_column => 'ts');
    PERFORM dsms.create_stream('other', 'ts timestamptz, k int', time_column => 'ts');
    PERFORM dsms.register_query('first', 'SELECT k FROM s JOIN wanted USING (k)');
    PERFORM dsms.register_query('second', 'SELECT k FROM other JOIN wanted USING (k)');
  END $$;
}
teardown {
  SET client_min_messages = warning;
  DROP TABLE IF EXISTS first, second, wanted;
  DROP FOREIGN TABLE IF EXISTS s, other;
}

session writer
step begin_writer { BEGIN; }
step write { INSERT INTO s VALUES (to_timestamp(0), 1); INSERT INTO wanted VALUES (1); }
step drop_second { DROP TABLE second; }
step commit_writer { COMMIT; }

session dropper
setup { SET client_min_messages = warning; }
step begin_dropper { BEGIN; }
step drop_stream { DROP FOREIGN TABLE s CASCADE; }
step drop_first { DROP TABLE first; }
step commit_dropper { COMMIT; }
step rollback_dropper { ROLLBACK; }
step send { INSERT INTO other VALUES (to_timestamp(0), 1), (to_timestamp(5), 1); }
step results {
  DO $$ BEGIN PERFORM dsms.sync(); END $$;
  SELECT name, state, rows_written FROM dsms.queries ORDER BY name;
}
step triggers { SELECT count(*) FROM pg_trigger WHERE tgrelid = 'wanted'::regclass; }

permutation begin_writer write drop_stream commit_writer send results
permutation begin_dropper drop_stream write commit_dropper send results
permutation begin_dropper drop_stream write rollback_dropper send results
# The table has another reader, so its writers are not in the way.
permutation begin_writer write drop_first commit_writer send results
# Whichever reader goes last takes the triggers off the table.
permutation begin_writer begin_dropper drop_first drop_second commit_dropper commit_writer triggers
