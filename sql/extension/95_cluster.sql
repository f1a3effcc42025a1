
-- What a DBA calls on a coordinator.

CREATE FUNCTION dsms_cluster.rebuild_routes() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  statement text;
BEGIN
  FOR statement IN
    SELECT format('DROP FOREIGN TABLE %s', inhrelid::regclass) FROM dsms.spread_streams JOIN pg_inherits ON inhparent = route
    UNION ALL
    SELECT format('CREATE FOREIGN TABLE dsms.%I PARTITION OF %s FOR VALUES WITH (MODULUS %s, REMAINDER %s) SERVER %I '
                  'OPTIONS (schema_name %L, table_name %L, batch_size ''1000'')',
                  format('%s_%s', link, route::oid), route, count(*) OVER same_route, row_number() OVER (same_route ORDER BY name) - 1,
                  name, nspname, relname)
    FROM dsms.spread_streams JOIN pg_class c ON c.oid = stream JOIN pg_namespace n ON n.oid = relnamespace, dsms.node_catalog
    WHERE route IS NOT NULL AND is_ready WINDOW same_route AS (PARTITION BY route)
  LOOP
    EXECUTE statement;
  END LOOP;
END $$;
COMMENT ON FUNCTION dsms_cluster.rebuild_routes IS 'gives each routing table a partition for each node';

CREATE FUNCTION dsms_cluster.begin_node(server text, coordinator text) RETURNS dsms.node_catalog
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  node dsms.node_catalog = (server, format('dsms_%s', left(md5(gen_random_uuid()::text), 16)), false);
BEGIN
  PERFORM dsms_cluster.lock_copies();
  PERFORM dsms_cluster.check_wal_level(), dsms_cluster.connection_to(server), dsms_cluster.connection_to(coordinator);
  IF EXISTS (TABLE dsms.coordinator) THEN
    RAISE object_in_use USING MESSAGE = 'a node cannot be a coordinator';
  ELSIF server IN (SELECT name FROM dsms.node_catalog) THEN
    RAISE duplicate_object USING MESSAGE = format('node "%s" has already been added', server),
      HINT = 'If adding it failed, call dsms.remove_node() first.';
  END IF;
  INSERT INTO dsms.node_catalog SELECT node.*;
  -- The view makes all commands use the mapping of the superuser who adds the node.
  EXECUTE format('CREATE FOREIGN TABLE dsms.%1$s_commands (command text, result text) SERVER %2$I '
                 'OPTIONS (schema_name ''dsms'', table_name ''commands''); CREATE VIEW dsms.%1$s AS TABLE dsms.%1$s_commands',
                 node.link, server);
  PERFORM dsms_cluster.keep_private('TABLE', format('dsms.%s', name), relacl)
  FROM unnest(ARRAY[node.link, node.link || '_commands']::text[]) name
  JOIN pg_class c ON c.oid = format('dsms.%s', name)::regclass;
  PERFORM dsms_cluster.make_publication();
  PERFORM dsms_cluster.on_node(node, format('dsms_cluster.become_node(%L, %L, %L)', node.name, node.link, dsms_cluster.text_rules()));
  RETURN node;
END $$;
COMMENT ON FUNCTION dsms_cluster.begin_node IS 'the first transaction of dsms.add_node()';

CREATE FUNCTION dsms_cluster.make_publication() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM pg_publication WHERE pubname = 'dsms_tables') THEN
    CREATE PUBLICATION dsms_tables;
  END IF;
  -- A dump has the publication with its tables, of which new nodes have no copy.
  PERFORM dsms_cluster.retire_copy(prrelid) FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
  WHERE pubname = 'dsms_tables' AND NOT EXISTS (SELECT FROM dsms.copies WHERE relation = prrelid);
END $$;
COMMENT ON FUNCTION dsms_cluster.make_publication IS 'makes the publication of the tables that nodes read';

CREATE FUNCTION dsms_cluster.end_node(node dsms.node_catalog, coordinator text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  copy dsms.copies;
BEGIN
  PERFORM dsms_cluster.lock_copies();
  LOCK dsms.shipments IN EXCLUSIVE MODE;
  PERFORM dsms_cluster.subscribe(node.link, dsms_cluster.connection_to(node.name), 'dsms_shipments');
  PERFORM dsms_cluster.subscribe_table(node.link, 'dsms.shipments', '0/1');
  -- The next command has a password in it.
  PERFORM dsms_cluster.on_node(node, $command$
    set_config('log_parameter_max_length', '0', true) || set_config('log_parameter_max_length_on_error', '0', true) $command$);
  PERFORM dsms_cluster.on_node(node, format('dsms_cluster.subscribe(%L, %L, ''dsms_tables'')', node.link, dsms_cluster.connection_to(coordinator)));
  FOR copy IN SELECT c.* FROM dsms_cluster.wanted_copies() WITH ORDINALITY wanted (oid, place) JOIN dsms.copies c ON relation = wanted.oid
              ORDER BY place LOOP
    PERFORM dsms_cluster.send_copy(node, copy);
    IF copy.is_published THEN PERFORM dsms_cluster.send_table(node, copy.relation); END IF;
    PERFORM dsms_cluster.start_on(node, output, NULL) FROM dsms.query_catalog WHERE output = copy.relation;
  END LOOP;
  UPDATE dsms.node_catalog SET is_ready = true WHERE name = node.name;
  PERFORM dsms_cluster.rebuild_routes();
END $$;
COMMENT ON FUNCTION dsms_cluster.end_node IS 'the last transaction of dsms.add_node()';

-- A slot must be younger than its publication, and older than its subscription.
CREATE PROCEDURE dsms.add_node(server text, coordinator text) LANGUAGE plpgsql AS $$
DECLARE
  node dsms.node_catalog = dsms_cluster.begin_node(server, coordinator);
BEGIN
  COMMIT;
  PERFORM dsms_cluster.make_slot(node.link);
  PERFORM dsms_cluster.on_node(node, pg_catalog.format('dsms_cluster.make_slot(%L)', node.link));
  COMMIT;
  PERFORM dsms_cluster.end_node(node, coordinator);
END $$;
COMMENT ON PROCEDURE dsms.add_node IS 'makes a foreign server a node; the other foreign server says how that reaches this database';

CREATE FUNCTION dsms.remove_node(server text) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  node dsms.node_catalog;
BEGIN
  PERFORM dsms_cluster.lock_copies();
  LOCK dsms.shipments IN EXCLUSIVE MODE;
  DELETE FROM dsms.node_catalog WHERE name = server RETURNING * INTO node;
  IF NOT FOUND THEN RAISE undefined_object USING MESSAGE = format('there is no node "%s"', server); END IF;
  PERFORM dsms_cluster.log_leave(output, node.name, generation) FROM dsms.spread_queries JOIN dsms.copies ON relation = output;
  PERFORM dsms_cluster.rebuild_routes(), dsms_cluster.unsubscribe(node.link);
  BEGIN
    PERFORM dsms_cluster.on_node(node, 'dsms.leave_coordinator()');
  EXCEPTION WHEN OTHERS THEN
    RAISE WARNING USING MESSAGE = SQLERRM, HINT = 'If it comes back, call dsms.leave_coordinator() there. Until then it keeps all its WAL.';
  END;
  EXECUTE format('DROP VIEW IF EXISTS dsms.%1$s; DROP FOREIGN TABLE IF EXISTS dsms.%1$s_commands', node.link);
  PERFORM dsms_cluster.drop_slot(node.link);
END $$;
COMMENT ON FUNCTION dsms.remove_node IS 'goes on without a node for good, and drops what was made there';

CREATE FUNCTION dsms_cluster.key_columns(stream regclass, list text) RETURNS name[] LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  names name[] = ARRAY(SELECT (parse_ident(part[1]))[1] FROM regexp_matches(list, '((?:"[^"]*"|[^,])+)', 'g') part);
  missing name = (SELECT min(n::text) FROM unnest(names) n
                  WHERE n NOT IN (SELECT attname FROM pg_attribute WHERE attrelid = stream AND attnum > 0));
BEGIN
  IF missing IS NOT NULL THEN
    RAISE undefined_column USING MESSAGE = format('stream %s has no column "%s"', stream, missing);
  END IF;
  RETURN names;
END $$;
COMMENT ON FUNCTION dsms_cluster.key_columns IS 'the columns of a stream that a list names';

CREATE FUNCTION dsms_cluster.key_types(stream regclass, names name[]) RETURNS text STABLE RETURN ARRAY(
  SELECT (atttypid, attcollation) FROM unnest(names) WITH ORDINALITY key (name, place)
    JOIN pg_catalog.pg_attribute ON attrelid = stream AND attname = name ORDER BY place)::text;
COMMENT ON FUNCTION dsms_cluster.key_types IS 'the types and collations of some of a stream''s columns';

-- With no shard key, any column spreads the rows.
CREATE FUNCTION dsms_cluster.make_route(stream regclass, shard_key name[], route text) RETURNS regclass LANGUAGE plpgsql AS $$
DECLARE
  name text = (SELECT pg_catalog.string_agg(pg_catalog.quote_ident(part), '.') FROM pg_catalog.unnest(pg_catalog.parse_ident(route)) part);
  columns text;
  key text;
BEGIN
  SELECT pg_catalog.string_agg(pg_catalog.format('%I %s %s %s', attname, pg_catalog.format_type(atttypid, atttypmod),
                                                 'COLLATE ' || nullif(attcollation, 0)::pg_catalog.regcollation::pg_catalog.text,
                                                 'DEFAULT ' || pg_catalog.pg_get_expr(adbin, adrelid)), ', ' ORDER BY attnum),
         coalesce((SELECT pg_catalog.string_agg(pg_catalog.quote_ident(k), ', ') FROM pg_catalog.unnest(shard_key) k),
                  (pg_catalog.array_agg(pg_catalog.quote_ident(attname) ORDER BY attnum))[1])
  INTO columns, key
  FROM pg_catalog.pg_attribute LEFT JOIN pg_catalog.pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE attrelid = stream AND attnum > 0 AND NOT attisdropped AND attgenerated = '';
  EXECUTE pg_catalog.format('CREATE TABLE %s (%s) PARTITION BY HASH (%s)', name, columns, key);
  RETURN name::pg_catalog.regclass;
END $$;
COMMENT ON FUNCTION dsms_cluster.make_route IS 'makes the partitioned table that routes a stream''s rows';

CREATE FUNCTION dsms_cluster.forget_dropped(dropped oid[]) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  orphan regclass;
BEGIN
  UPDATE dsms.spread_streams SET route = NULL WHERE route = ANY (dropped);
  FOR orphan IN DELETE FROM dsms.spread_streams WHERE stream = ANY (dropped) RETURNING route LOOP
    IF orphan IS NOT NULL THEN EXECUTE format('DROP TABLE %s', orphan); END IF;
  END LOOP;
END $$;
COMMENT ON FUNCTION dsms_cluster.forget_dropped IS 'forgets dropped streams and routes; a route goes with its stream';

CREATE FUNCTION dsms_cluster.refuse_spread_write() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  spread dsms.spread_streams = (SELECT s FROM dsms.spread_streams s WHERE stream = TG_RELID);
BEGIN
  IF spread.stream IS NULL THEN RETURN NULL; END IF;
  RAISE wrong_object_type USING MESSAGE = format('stream "%s" is spread over nodes', TG_TABLE_NAME),
    HINT = format('Write its rows to %s.', coalesce(spread.route::text, 'the nodes'));
END $$;
COMMENT ON FUNCTION dsms_cluster.refuse_spread_write IS 'keeps rows out of a stream whose queries read only the nodes';

CREATE FUNCTION dsms.spread_stream(
  stream regclass, shard_key text = NULL, mirror_key text = NULL, patience interval = NULL, route text = NULL
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  spread dsms.spread_streams = (stream, false, dsms_cluster.key_columns(stream, shard_key), dsms_cluster.key_columns(stream, mirror_key),
                                stream::oid, patience, NULL);
  kind text = (SELECT s.kind FROM dsms.streams s WHERE s.name::regclass = stream);
  fault text = CASE
    WHEN kind IS NULL THEN 'it is not a stream'
    WHEN EXISTS (TABLE dsms.coordinator) THEN 'this database is a node'
    WHEN EXISTS (SELECT FROM dsms.spread_streams s WHERE s.stream = spread.stream) THEN 'it is spread already'
    WHEN EXISTS (SELECT FROM dsms.capture_catalog WHERE relation = stream) THEN 'it has a source of its own'
    WHEN mirror_key IS NOT NULL AND dsms_cluster.key_types(stream, spread.mirror_key) <> dsms_cluster.key_types(stream, spread.shard_key)
      THEN 'mirror_key must have the types of shard_key'
    WHEN route IS NOT NULL AND (mirror_key IS NOT NULL OR kind = 'packets') THEN 'packets and rows with a mirror_key cannot be routed'
    WHEN patience <= '0' THEN 'patience must be above zero' END;
BEGIN
  IF fault IS NOT NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = format('cannot spread %s: %s', stream, fault);
  END IF;
  PERFORM dsms_cluster.lock_copies();
  EXECUTE format('CREATE OR REPLACE TRIGGER spread BEFORE INSERT ON %s EXECUTE FUNCTION dsms_cluster.refuse_spread_write()', stream);
  IF route IS NOT NULL THEN
    spread.route = dsms_cluster.make_route(stream, spread.shard_key, route);
    spread.family = dsms_cluster.key_types(stream, spread.shard_key);
  END IF;
  INSERT INTO dsms.spread_streams SELECT spread.*;
  PERFORM dsms_cluster.make_publication();
  PERFORM dsms_cluster.refresh_nodes();
  PERFORM dsms_cluster.rebuild_routes();
END $$;
COMMENT ON FUNCTION dsms.spread_stream IS 'declares that a stream''s rows are on the nodes';

CREATE FUNCTION dsms.set_patience(stream regclass, patience interval) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF patience <= '0' THEN RAISE invalid_parameter_value USING MESSAGE = 'patience must be above zero'; END IF;
  UPDATE dsms.spread_streams s SET patience = set_patience.patience WHERE s.stream = set_patience.stream AND NOT is_share;
  IF NOT FOUND THEN RAISE wrong_object_type USING MESSAGE = format('%s is not a spread stream', stream); END IF;
  PERFORM dsms_cluster.log_join(output, name, generation, q.patience)
  FROM dsms.spread_queries q JOIN dsms.copies ON relation = output, dsms.node_catalog WHERE is_ready;
END $$;
COMMENT ON FUNCTION dsms.set_patience IS 'sets how long queries on a stream wait for a silent node; NULL is for ever';

CREATE FUNCTION dsms_cluster.refresh_nodes() RETURNS void
  AS 'MODULE_PATHNAME', 'dsms_refresh_nodes' LANGUAGE c;
COMMENT ON FUNCTION dsms_cluster.refresh_nodes IS 'calls dsms_cluster.update_nodes(), and keeps the DDL in that from calling it again';

CREATE VIEW dsms.nodes AS
  SELECT n.name, CASE WHEN NOT is_ready THEN 'incomplete' WHEN received_lsn IS NULL THEN 'down' ELSE 'up' END AS state,
         last_msg_receipt_time AS last_heard, coalesce(bytes, 0) AS bytes_received, link AS subscription
  FROM dsms.node_catalog n LEFT JOIN pg_catalog.pg_stat_subscription ON subname = link LEFT JOIN dsms.node_traffic() t USING (name);
COMMENT ON VIEW dsms.nodes IS 'a coordinator''s nodes';
GRANT SELECT ON dsms.nodes TO PUBLIC;
