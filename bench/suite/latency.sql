-- Notes when each newest instant of `result` becomes visible to another session, until `stop` has a row.
CREATE UNLOGGED TABLE sightings (instant timestamptz, seen timestamptz);
CREATE UNLOGGED TABLE stop ();

CREATE PROCEDURE watch() LANGUAGE plpgsql AS $$
DECLARE
  known timestamptz := '-infinity';
  newest timestamptz;
  is_last boolean;
BEGIN
  SET LOCAL enable_seqscan = off;
  SET LOCAL jit = off;
  LOOP
    is_last := EXISTS (TABLE stop);
    newest := (SELECT max(instant) FROM result);
    IF newest > known THEN
      INSERT INTO sightings VALUES (newest, clock_timestamp());
      known := newest;
    END IF;
    EXIT WHEN is_last;
    PERFORM pg_sleep(0.001);
  END LOOP;
END $$;

CREATE VIEW first_sightings AS
SELECT instant, (SELECT min(seen) FROM sightings s WHERE s.instant >= r.instant) AS seen
FROM (SELECT DISTINCT instant FROM result) r;

-- Commits a file's rows many times, at even intervals.
CREATE PROCEDURE send(file text, times integer, seconds_apart float) LANGUAGE plpgsql AS $$
DECLARE
  start timestamptz := clock_timestamp();
BEGIN
  FOR n IN 1..times LOOP
    EXECUTE format('COPY packets (src, dst_port, ip_len) FROM %L (FORMAT binary)', file);
    COMMIT;
    PERFORM pg_sleep(extract(epoch FROM start - clock_timestamp()) + n * seconds_apart);
  END LOOP;
END $$;
