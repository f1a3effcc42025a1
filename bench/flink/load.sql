WITH per_second AS (
  SELECT window_time AS ts, SUM(CAST(ip_len AS BIGINT)) AS octets
  FROM TUMBLE(TABLE packets, DESCRIPTOR(ts), INTERVAL '1' SECOND)
  GROUP BY window_start, window_end, window_time)
SELECT window_end, AVG(octets)
FROM HOP(TABLE per_second, DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '10' SECOND)
GROUP BY window_start, window_end
