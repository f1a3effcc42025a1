SELECT window_end, src, COUNT(DISTINCT dst)
FROM TUMBLE(TABLE packets, DESCRIPTOR(ts), INTERVAL '1' MINUTE)
GROUP BY window_start, window_end, src
HAVING COUNT(DISTINCT dst) > 2
