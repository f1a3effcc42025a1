# A lock on one query's table, or on a table that it reads, delays no other query, and loses nothing.

setup {
  CREATE TABLE wanted AS SELECT 1 AS v;
  DO $$ BEGIN
    PERFORM dsms.create_stream('s', 'ts timestamptz, v int', time_column => 'ts', lateness => '0');
    PERFORM dsms.register_query('held', 'SELECT count(*) FROM s JOIN wanted USING (v)');
    PERFORM dsms.register_query('free', 'SELECT v FROM s');
  END $$;
  INSERT INTO s VALUES (to_timestamp(0), 1), (to_timestamp(1), 1);
}
setup { DO $$ BEGIN PERFORM dsms.sync(); END $$; }
teardown { DROP TABLE held, free; DROP FOREIGN TABLE s; DROP TABLE wanted; }

session locker
step lock_table { BEGIN; LOCK held; }
step lock_row { BEGIN; SELECT * FROM held FOR UPDATE; }
step lock_input { BEGIN; LOCK wanted; }
step commit { COMMIT; }

session analyst
step send { INSERT INTO s VALUES (to_timestamp(2), 1), (to_timestamp(3), 1); }
# sync() would wait for the lock. Each read of a status view waits for one more epoch.
step read_free {
  DO $$ BEGIN
    FOR attempt IN 1..1000 LOOP
      PERFORM FROM dsms.streams;
      EXIT WHEN (SELECT count(*) = 3 FROM free);
    END LOOP;
  END $$;
  SELECT count(*) FROM free;
}
step read_held { DO $$ BEGIN PERFORM dsms.sync(); END $$; TABLE held; }

permutation lock_table send read_free commit read_held
permutation lock_row send read_free commit read_held
permutation lock_input send read_free commit read_held
