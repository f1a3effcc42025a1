-- ALTER DEFAULT PRIVILEGES gives others rights to all that a superuser makes. It must not reach these objects, through
-- which they could read every stream, capture packets or command the nodes.

CREATE FUNCTION dsms_cluster.keep_private(kind text, name text, rights aclitem[]) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  EXECUTE format('REVOKE ALL ON %s %s FROM %s', kind, name, array_to_string('PUBLIC'::text || ARRAY(
    SELECT DISTINCT grantee::regrole::text FROM aclexplode(rights) WHERE grantee NOT IN (0, grantor)), ', '));
END $$;
COMMENT ON FUNCTION dsms_cluster.keep_private IS 'revokes the rights that others have to a new object';

SELECT dsms_cluster.keep_private('SCHEMA', nspname, nspacl) FROM pg_namespace WHERE nspname IN ('dsms', 'dsms_cluster');
GRANT USAGE ON SCHEMA dsms TO PUBLIC;

SELECT dsms_cluster.keep_private('TABLE', oid::regclass::text, relacl) FROM pg_class
WHERE relnamespace = 'dsms'::regnamespace AND (relkind IN ('r', 'S') OR relname IN ('commands', 'spread_queries'));

SELECT dsms_cluster.keep_private('ROUTINE', oid::regprocedure::text, proacl) FROM pg_proc
WHERE pronamespace = 'dsms'::regnamespace
  AND proname IN ('start_capture', 'add_node', 'remove_node', 'spread_stream', 'set_patience', 'leave_coordinator');
