"""The time from an instant's close until another session sees its rows, at half the top rate."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from capture_scenario import start_sql
from options import Options
from report import check, rate, table, verdict
from server import SUITE, connected_to, execute, fresh_database, register, rows_of, scratch_file
from traces import SECONDS, START, Trace, trace_of

QUERY = ("RSTREAM(SELECT d.name, count(*) AS packets, sum(ip_len) AS bytes "
         "FROM packets [NOW] p LEFT JOIN departments d ON p.src <<= d.net GROUP BY d.name)")
COPY_TICK = "50 ms"
COPY_ROWS = 10_000
COPY_SECONDS = 15

Row = tuple[str | float | None, ...]


@contextmanager
def watched(stream: str, tick: str) -> Iterator[None]:
    execute(stream, register("result", QUERY, tick), rf"\include '{SUITE}/latency.sql'", "SELECT dsms.sync()")
    watcher = start_sql("CALL watch()")
    try:
        yield
    finally:
        execute("INSERT INTO stop DEFAULT VALUES")
        rows_of(watcher)


def wall_seconds(*commands: str) -> float:
    start = time.monotonic()
    execute(*commands)
    return time.monotonic() - start


def summary(name: str, speed: float | None, close: str, packets: int, total_bytes: int) -> Row:
    """`close` is an expression for the time of day at which an instant closes."""
    totals, delays = execute(
        "SELECT sum(packets), sum(bytes) FROM result",
        "SELECT count(*), percentile_disc(0.5) WITHIN GROUP (ORDER BY ms), "
        "percentile_disc(0.99) WITHIN GROUP (ORDER BY ms) "
        f"FROM first_sightings, LATERAL (SELECT 1000 * extract(epoch FROM seen - ({close})) AS ms) delay")
    check(f"the latency of {name}", list(map(int, totals.split())), (packets, total_bytes))
    instants, median, worst = delays.split()
    return name, speed, instants, float(median), float(worst), verdict(float(worst) <= 50)


def by_copy(trace: Trace) -> Row:
    file = scratch_file("latency.binary")
    rows = f"(SELECT src, dst_port, ip_len FROM packets ORDER BY ts LIMIT {COPY_ROWS})"
    with connected_to(trace.database):
        totals = execute(f"COPY {rows} TO '{file}' (FORMAT binary)", f"SELECT count(*), sum(ip_len) FROM {rows} r")
    packets, total_bytes = map(int, totals[0].split())
    stream = "SELECT dsms.create_stream('packets', 'src inet, dst_port int, ip_len int')"
    with fresh_database(), watched(stream, COPY_TICK):
        apart = 2 * wall_seconds(f"CALL send('{file}', 500, 0)", "SELECT dsms.sync()") / 500
    times = round(COPY_SECONDS / apart)
    with fresh_database():
        with watched(stream, COPY_TICK):
            execute(f"CALL send('{file}', {times}, {apart})", "SELECT dsms.sync()")
        return summary("COPY", rate(packets, apart), f"instant + '{COPY_TICK}'", times * packets, times * total_bytes)


def by_replay(trace: Trace) -> Row:
    """The replay's own start is not known, so the time of the call stands in for it. That adds to each delay."""
    total_bytes = trace.expected("SELECT sum(ip_len) AS checked FROM packets").total
    stream = "SELECT dsms.create_packet_stream('packets', lateness => '0 s')"
    with fresh_database(), watched(stream, "1 s"):
        seconds = 2 * wall_seconds(f"SELECT dsms.replay('packets', '{trace.cached_file()}')")
    speed = SECONDS / seconds
    with fresh_database():
        with watched(stream, "1 s"):
            called = execute("SELECT clock_timestamp()",
                             f"SELECT dsms.replay('packets', '{trace.cached_file()}', speed => {speed})")[0]
        close = f"timestamptz '{called}' + (instant + '1 s' - timestamptz '{START}+00') / {speed}"
        return summary("File", rate(trace.packets, seconds), close, trace.packets, total_bytes)


def measure(options: Options) -> list[str]:
    rows = [by_copy(trace_of(options.packets // 20)), by_replay(trace_of(options.packets))]
    return [table("Milliseconds from an instant's close until it is seen:",
                  ["Way in", "Million rows a second", "Instants", "Median", "99th percentile", "Goal: 50"], rows)]
