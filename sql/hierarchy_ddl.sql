\i regress/enter.sql
SELECT dsms.create_stream('sensors', 'ts timestamptz, sensor_id int, temperature float8, peer inet, read_at timestamptz', 'ts') \gset
CREATE TABLE locations (sensor bigint PRIMARY KEY, room int, floor int, shape json, since date);
INSERT INTO locations VALUES (1, 1, 1), (2, 2, 1);
CREATE TABLE models (sensor int UNIQUE, "Maker" varchar(10));

-- Bad declarations leave nothing behind.
\set VERBOSITY terse
SELECT dsms.create_hierarchy('place', 'locations', 'sensor', 'locations', '{sensor}');
SELECT dsms.create_hierarchy('place', 'sensors', 'nothing', 'locations', '{sensor}');
SELECT dsms.create_hierarchy('place', 'sensors', 'sensor_id');
SELECT dsms.create_hierarchy('place', 'sensors', 'sensor_id', 'nothing', '{sensor}');
SELECT dsms.create_hierarchy('place', 'sensors', 'sensor_id', 'sensors', '{sensor_id}');
SELECT dsms.create_hierarchy('place', 'sensors', 'sensor_id', 'locations');
SELECT dsms.create_hierarchy('place', 'sensors', 'sensor_id', 'locations', '{sensor, NULL}');
SELECT dsms.create_hierarchy('place', 'sensors', 'sensor_id', 'locations', '{floor, room, sensor}');
SELECT dsms.create_hierarchy('place', 'sensors', 'sensor_id', 'locations', '{sensor, room, room}');
SELECT dsms.create_hierarchy('place', 'sensors', 'sensor_id', 'locations', '{sensor, shape}');
SELECT dsms.create_hierarchy('place', 'sensors', 'sensor_id', 'locations', '{sensor, since}');
SELECT dsms.create_hierarchy('place', 'sensors', 'peer', 'locations', '{sensor}');
SELECT dsms.create_hierarchy('place', 'sensors', 'sensor_id', lateness => '1 h');
SELECT dsms.create_hierarchy('place', 'sensors', 'read_at', lateness => '-1 h');
SELECT count(*) FROM pg_class WHERE relname LIKE 'place%';

SELECT dsms.create_hierarchy('place', 'sensors', 'sensor_id', 'locations', '{sensor, room, floor}') \gset
SELECT dsms.create_hierarchy('"Make"', 'sensors', 'sensor_id', 'models', ARRAY['sensor', '"Maker"']) \gset
SELECT dsms.create_hierarchy('measured', 'sensors', 'read_at', lateness => '1 h') \gset
SELECT dsms.create_hierarchy('again', 'sensors', 'ts', lateness => '1 h');
SELECT name, stream, column_name, source, levels, lateness FROM dsms.hierarchies;
SELECT dsms.drop_hierarchy('measured') \gset
SELECT dsms.drop_hierarchy('locations');

-- Bad punctuations.
SELECT dsms.punctuate('nothing', 1, t(0));
SELECT dsms.punctuate('sensors', 1, t(0));
SELECT dsms.punctuate('place', 9, t(0));
SELECT dsms.punctuate('place', 'one', t(0));
SELECT dsms.punctuate('place', NULL, t(0));
SELECT dsms.punctuate('place', 1, 'infinity');
SELECT dsms.punctuate('place', 1, '200000-01-01');
SELECT dsms.punctuate('place', 1, t(0), 'fortnight');
SELECT dsms.punctuate('place', 1, t(0), level => 'wing');
SELECT dsms.punctuate('place', 1, t(0), 'hour', 'floor') \gset
SELECT dsms.punctuate('place', 1, t(0)) \gset
SELECT sensor, done_before FROM place WHERE done_before IS NOT NULL ORDER BY 1;

-- Bad queries get a cursor.
\set VERBOSITY default
CREATE FUNCTION try(cql text) RETURNS void RETURN dsms.register_query('q', cql);
SELECT try('SELECT PERIODIC count(*), room FROM sensors');
SELECT try('SELECT CONTINUOUS count(*), wing FROM sensors');
SELECT try('SELECT CONTINUOUS count(*), sensor FROM sensors');
SELECT try('SELECT CONTINUOUS count(*), sensor_id FROM sensors');
SELECT try('SELECT CONTINUOUS count(*), floor FROM sensors HAVING room = 1');
SELECT try('SELECT CONTINUOUS count(*), room AS a, floor AS b FROM sensors');
SELECT try('SELECT CONTINUOUS count(*), peer/129 FROM sensors');
SELECT try('SELECT CONTINUOUS count(*)');
SELECT try('SELECT CONTINUOUS count(*) FROM nothing');
SELECT try('SELECT CONTINUOUS count(*) FROM locations');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors [NOW]');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors s [SAMPLE 10 PERCENT]');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors MATCH_RECOGNIZE (PATTERN (A))');
SELECT array(SELECT dsms.explain('SELECT PERIODIC count(*), hour DRILLDOWN DESCENDANTS(hour, minute) FROM sensors')) =
       array(SELECT dsms.explain('SELECT PERIODIC count(*), hour FROM sensors DRILLDOWN DESCENDANTS(hour, minute)'));
SELECT try('SELECT CONTINUOUS count(*) FROM sensors a, sensors b');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors WITH locations');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors WITH HISTORY locations');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors LIMIT 1');
SELECT try('SELECT CONTINUOUS DISTINCT room FROM sensors');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors GROUP BY ROLLUP (temperature)');
SELECT try('SELECT CONTINUOUS rank() OVER (), room FROM sensors');
SELECT try('SELECT CONTINUOUS dsms.window_end(), room FROM sensors');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors WHERE room = ');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN room');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN DESCENDANTS(floor)');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN DESCENDANTS(floor, wing)');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN DESCENDANTS(room, floor)');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN DESCENDANTS(month, week)');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN DESCENDANTS(9, room)');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN DESCENDANTS(1, place.sensor)');
SELECT try($$SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN DESCENDANTS('10.0.0.1', peer)$$);
SELECT try('SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN DESCENDANTS(temperature > 1, room)');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN DESCENDANTS(floor, room) WHEN 1');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN DESCENDANTS(floor, room) WHEN room = 1');
SELECT try('SELECT CONTINUOUS count(*) FROM sensors DRILLDOWN DESCENDANTS(floor, room) WHEN (SELECT true)');
\set VERBOSITY sqlstate
SELECT try(format('SELECT CONTINUOUS count(*), second, minute, hour, day, %s FROM sensors', string_agg('peer/' || n, ', ')))
FROM generate_series(1, 65) n;
SELECT try('SELECT * FROM (SELECT count(*) FROM sensors) q WHERE dsms.periodic()');
SELECT try('SELECT * FROM (SELECT count(*) FROM sensors WHERE dsms.cql_time(ts, NULL, false)
                           AND dsms.cql_level(7, NULL, 3, true, ts)) q WHERE dsms.continuous()');
SELECT try('SELECT dsms.cql_level_name(0) FROM sensors');

-- With any one token left out, a query is either accepted or refused as the user's mistake.
DO $$
DECLARE
  words text[] = string_to_array('SELECT PERIODIC avg ( temperature ) , floor AS f , peer / 8 , hour FROM sensors s WITH HISTORY'
    ' ( TABLE sensors LIMIT 0 ) WHERE room > 0 DRILLDOWN DESCENDANTS ( floor = 1 , room ) WHEN count ( * ) > 1 ,'
    ' DESCENDANTS ( hour , minute ) HAVING f_level = ''room''', ' ');
BEGIN
  FOR gone IN 0..cardinality(words) LOOP
    BEGIN
      PERFORM dsms.explain(array_to_string(words[:gone - 1] || words[gone + 1:], ' '));
    EXCEPTION WHEN syntax_error_or_access_rule_violation OR data_exception OR feature_not_supported THEN
      ASSERT gone > 0, SQLERRM;
    END;
  END LOOP;
END $$;

-- The two words are still names.
\set VERBOSITY terse
SELECT dsms.create_view('words', 'SELECT 1 AS continuous, ts AS periodic FROM sensors') \gset
SELECT dsms.create_view('uses', $$SELECT continuous + 1 AS a, periodic FROM words UNION ALL SELECT continuous, periodic FROM words$$) \gset
SELECT dsms.create_view('zoned', $$SELECT periodic AT TIME ZONE 'UTC' FROM words$$) \gset

-- Rights.
CREATE ROLE regress_analyst;
SET SESSION AUTHORIZATION regress_analyst;
SELECT dsms.create_hierarchy('mine', 'sensors', 'sensor_id', 'locations', '{sensor}');
SELECT dsms.drop_hierarchy('place');
SELECT dsms.punctuate('place', 1, t(0));
SELECT count(*) FROM dsms.hierarchies;
CREATE VIEW forged AS SELECT WHERE dsms.hierarchy_of((NULL::sensors).read_at, '1 h');
CREATE VIEW broken AS SELECT WHERE dsms.hierarchy_of((NULL::sensors).read_at, '1 month');
RESET SESSION AUTHORIZATION;
SELECT name FROM dsms.hierarchies;
GRANT SELECT, INSERT ON sensors TO regress_analyst;
SET SESSION AUTHORIZATION regress_analyst;
SELECT dsms.punctuate('place', 2, t(3600)) \gset
SELECT dsms.register_query('q', 'SELECT CONTINUOUS count(*), room, "Make".all FROM sensors');
RESET SESSION AUTHORIZATION;
GRANT SELECT ON place, "Make" TO regress_analyst;
SET SESSION AUTHORIZATION regress_analyst;
SELECT dsms.register_query('q', 'SELECT CONTINUOUS count(*), room, "Make".all FROM sensors') \gset
SELECT name FROM dsms.hierarchies;
RESET SESSION AUTHORIZATION;

-- Renames change nothing, and what a hierarchy needs cannot go.
ALTER TABLE locations RENAME room TO chamber;
ALTER FOREIGN TABLE sensors RENAME sensor_id TO id;
ALTER VIEW place RENAME TO site;
ALTER VIEW site RENAME floor TO storey;
SELECT dsms.register_query('renamed', 'SELECT CONTINUOUS count(*), site.sensor, storey FROM sensors') \gset
INSERT INTO sensors VALUES (t(7200), 1);
CALL settle('sensors', 7201);
SELECT count, place, "Make" FROM q;
SELECT * FROM renamed;
ALTER TABLE locations DROP chamber;
ALTER FOREIGN TABLE sensors DROP id;
SELECT dsms.drop_hierarchy('site');
SET client_min_messages = warning;
SELECT dsms.drop_hierarchy('site', cascade => true) \gset
SELECT count(*) FROM queries;
DROP TABLE models CASCADE;
SELECT dsms.create_hierarchy('plain', 'sensors', 'id', 'locations', '{sensor}') \gset
DROP VIEW plain;
SELECT count(*) FROM pg_class WHERE relname LIKE '%punctuations';
DROP OWNED BY regress_analyst;
DROP ROLE regress_analyst;
\i regress/leave.sql
