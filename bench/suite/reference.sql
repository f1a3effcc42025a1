-- What the workloads' plain SQL builds on. The table `packets` holds the whole trace.
CREATE FUNCTION first_instant() RETURNS timestamptz LANGUAGE sql IMMUTABLE RETURN timestamptz '2026-01-01 08:00:00+00';
CREATE FUNCTION last_instant() RETURNS timestamptz LANGUAGE sql IMMUTABLE RETURN timestamptz '2026-01-01 08:09:59+00';

CREATE FUNCTION pane(ts timestamptz, length interval) RETURNS timestamptz LANGUAGE sql IMMUTABLE
RETURN date_bin(length, ts, first_instant());

-- The instants at which a window holds a pane.
CREATE FUNCTION instants(pane timestamptz, range interval, slide interval) RETURNS SETOF timestamptz
LANGUAGE sql STABLE AS $$
  SELECT generate_series(pane + slide - interval '1 s', least(pane + range - interval '1 s', last_instant()), slide) $$;

-- The three packets of a handshake are together in a window of three minutes from `since` to `until`.
CREATE VIEW handshakes AS
SELECT s.src, s.dst, s.src_port, s.dst_port, p.seq_num, p.ack AND NOT p.syn AND p.payload_len = 0 AS is_bare,
       pane(greatest(s.ts, a.ts, p.ts), '1 s') AS since,
       least(pane(least(s.ts, a.ts, p.ts), '1 s') + interval '179 s', last_instant()) AS until
FROM packets s
JOIN packets a ON (a.src, a.dst, a.src_port, a.dst_port, a.ack_num)
                = (s.dst, s.src, s.dst_port, s.src_port, (s.seq_num + 1) % 4294967296)
JOIN packets p ON (p.src, p.dst, p.src_port, p.dst_port, p.seq_num, p.ack_num)
                = (s.src, s.dst, s.src_port, s.dst_port, a.ack_num, (a.seq_num + 1) % 4294967296)
WHERE s.syn AND NOT s.ack AND a.syn AND a.ack;
