"""A burst on four streams at once, under each value of dsms.scheduling."""

import re
import time

from capture_scenario import start_sql
from options import Options
from product import Run, output_digests
from report import table
from server import cpu_seconds, execute, fresh_database, peak_megabytes, register, rows_of, server_setting
from traces import Trace, trace_of

POLICIES = ("chain", "round_robin", "fifo")
LINKS = ("link_1", "link_2", "link_3")
MINUTES = "[RANGE 1 MINUTE SLIDE 1 MINUTE]"
CHEAP = "count(DISTINCT src) + count(DISTINCT dst) + sum(ip_len)"
CHEAP_ROWS = "syn AND dst_port = 22"
DEAR = "sum(ascii(md5(host(src) || copy)))"
SETUP = [
    *(f"SELECT dsms.create_packet_stream('{name}')" for name in (*LINKS, "inspected")),
    *(register(f"ssh_{link}", f"RSTREAM(SELECT {CHEAP} FROM {link} {MINUTES} WHERE {CHEAP_ROWS})") for link in LINKS),
    "CREATE TABLE copies AS SELECT generate_series(1, 8) AS copy",
    "SELECT dsms.register_query('copied', 'SELECT src, copy FROM inspected, copies', keep => '0')",
    register("digests", f"RSTREAM(SELECT {DEAR} FROM copied {MINUTES})"),
    "SELECT dsms.sync()",
]


def by_minute(value: str, rows: str) -> str:
    return f"SELECT pane(ts, '1 min') + '59 s' AS instant, {value} AS checked FROM {rows} GROUP BY pane(ts, '1 min')"


def peak_backlogs() -> float:
    plans = "".join(execute("SELECT dsms.explain(name::text, live => true) FROM dsms.queries"))
    return sum(map(int, re.findall(r"peak backlog=(\d+)", plans))) / (1 << 20)


def burst(policy: str, large: Trace, small: Trace) -> tuple[str, float, float, float, float]:
    with fresh_database():
        execute(*SETUP)
        files = {"inspected": small.cached_file(), **dict.fromkeys(LINKS, large.cached_file())}
        before, start = cpu_seconds(), time.monotonic()
        replays = [start_sql(f"SELECT dsms.replay('{stream}', '{file}')") for stream, file in files.items()]
        for replay in replays:
            rows_of(replay)
        spent, elapsed, digests = cpu_seconds() - before, time.monotonic() - start, output_digests()
        for link in LINKS:
            Run(0, 0, {link: digests[f"ssh_{link}"]}).check(
                f"{policy}, {link}", large, by_minute(CHEAP, f"packets WHERE {CHEAP_ROWS}"))
        Run(0, 0, {"digests": digests["digests"]}).check(
            f"{policy}, digests", small, by_minute(DEAR, "packets, generate_series(1, 8) copy"))
        return policy, peak_backlogs(), peak_megabytes(), spent, elapsed


def measure(options: Options) -> list[str]:
    large, small = trace_of(options.packets // 5), trace_of(options.packets // 20)
    rows = []
    for policy in POLICIES:
        with server_setting("dsms.scheduling", policy):
            rows.append(burst(policy, large, small))
    return [table(f"With {large.packets:,} packets on each of three streams, and {small.packets:,} on the fourth:",
                  ["dsms.scheduling", "Peak backlogs, MB", "Peak MB", "CPU seconds", "Seconds"], rows)]
