"""dsms feed, of rows and of a capture, beside psql's \\copy."""

import resource
import subprocess
import time
from pathlib import Path

from options import Options
from report import check, table
from server import connected_to, cpu_seconds, execute, fresh_database, register, scratch_file
from traces import COLUMNS, trace_of

SIZES = (10, 1_000_000)
TOTALS = "RSTREAM(SELECT count(*), sum(ip_len) FROM fed [RANGE 1 SECOND SLIDE 1 SECOND])"
ROW_STREAM = f"SELECT dsms.create_stream('fed', 'ts timestamptz, {COLUMNS}', time_column => 'ts')"


def client_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(name: str, create: str, command: list[str | Path], expected: list[int]) -> list[str | float | None]:
    with fresh_database():
        execute(create, register("totals", TOTALS), "SELECT dsms.sync()")
        server, client, start = cpu_seconds(), client_seconds(), time.monotonic()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        spent = [time.monotonic() - start, client_seconds() - client, cpu_seconds() - server]
        found, = execute("SELECT dsms.finish('fed')", "SELECT dsms.sync()", "SELECT sum(count), sum(sum) FROM totals")
    check(name, list(map(int, found.split())), expected)
    return [name, f"{expected[0]:,}", *(1000 * seconds for seconds in spent)]


def measure(_: Options) -> list[str]:
    trace = trace_of(max(SIZES))
    csv, lines = scratch_file("feed.csv"), scratch_file("feed.jsonl")
    rows = []
    for size in SIZES:
        first = f"(SELECT * FROM packets LIMIT {size})"
        with connected_to(trace.database):
            total, = execute(f"COPY {first} TO '{csv}' (FORMAT csv, HEADER)",
                             f"COPY (SELECT row_to_json(p) FROM {first} p) TO '{lines}'",
                             f"SELECT count(*), sum(ip_len) FROM {first} p")
        expected = list(map(int, total.split()))
        rows += [timed("`\\copy`, CSV", ROW_STREAM, ["psql", "-Xc", f"\\copy fed FROM '{csv}' CSV HEADER"], expected),
                 timed("`dsms feed`, CSV", ROW_STREAM, ["dsms", "feed", "-q", "fed", csv], expected),
                 timed("`dsms feed`, JSON", ROW_STREAM, ["dsms", "feed", "-q", "fed", lines], expected)]
    rows.append(timed("`dsms feed`, pcap", "SELECT dsms.create_packet_stream('fed')",
                      ["dsms", "feed", "-q", "fed", trace.cached_file()], expected))
    return [table("Milliseconds, until the command has ended:",
                  ["Way in", "Rows", "Elapsed", "Client's CPU", "Server's CPU"], rows)]
