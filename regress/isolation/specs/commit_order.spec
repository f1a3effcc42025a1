# Rows count in the order of their commits, and are late or not by the clock at that moment.

setup {
  DO $$ BEGIN
    PERFORM dsms.create_stream('s', 'ts timestamptz, v int', time_column => 'ts');
    PERFORM dsms.register_query('last_row', 'SELECT v FROM s [ROWS 1]');
    PERFORM dsms.register_query('total', 'SELECT sum(v) FROM s');
  END $$;
}
teardown { DROP TABLE last_row, total; DROP FOREIGN TABLE s; }

session slow
step open { BEGIN; INSERT INTO s VALUES (to_timestamp(0), 1); }
step open_many { BEGIN; INSERT INTO s SELECT to_timestamp(0), 1 FROM generate_series(1, 100000); }
step commit { COMMIT; }
step prepare { PREPARE TRANSACTION 'slow'; }
step commit_prepared { COMMIT PREPARED 'slow'; }
step rollback_prepared { ROLLBACK PREPARED 'slow'; }

session quick
step set_aside { DO $$ BEGIN PERFORM dsms.alter_stream('s', on_late => 'set_aside'); END $$; }
step insert { INSERT INTO s VALUES (to_timestamp(0), 20); }
step advance { DO $$ BEGIN PERFORM dsms.advance('s', to_timestamp(1)); END $$; }
step finish { DO $$ BEGIN PERFORM dsms.finish('s'); END $$; }
step sync { DO $$ BEGIN PERFORM dsms.sync(); END $$; }
step results {
  DO $$ BEGIN PERFORM dsms.sync(); END $$;
  SELECT v AS last_row, sum, (SELECT count(*) FROM dsms.rejected_rows) AS set_aside FROM last_row, total;
}

# The transaction that began first ends after the worker has read the other.
permutation open insert sync commit advance results
permutation open_many insert sync commit advance results
permutation open prepare insert sync commit_prepared advance results
permutation open prepare insert sync rollback_prepared advance results

# The clock has passed the row by then. A prepared transaction cannot fail, so its row is set aside.
permutation open insert advance commit results
permutation open insert finish commit results
permutation set_aside open insert advance commit results
permutation open prepare insert advance sync commit_prepared results
