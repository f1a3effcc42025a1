"""Two costly queries on one stream, in one process and in two."""

import time

from feeds import from_file
from options import Options
from product import output_digests
from report import check, table
from server import cpu_seconds, execute, fresh_database, register, server_setting
from traces import trace_of


def query(address: str) -> str:
    return (f"RSTREAM(SELECT left(md5(host({address}) || seq_num), 1) AS digit, count(*) "
            "FROM packets [RANGE 1 MINUTE SLIDE 1 MINUTE] GROUP BY 1)")


def plain(address: str) -> str:
    return (f"SELECT pane(ts, '1 min') + interval '59 s', left(md5(host({address}) || seq_num), 1), "
            "count(*) AS checked FROM packets GROUP BY 1, 2")


def measure(options: Options) -> list[str]:
    trace = trace_of(options.packets // 5)
    feed = from_file(trace)
    rows: list[tuple[str, float, float]] = []
    for workers in 1, 2:
        with server_setting("dsms.workers", workers), fresh_database():
            execute(feed.stream, *(register(name, query(name)) for name in ("src", "dst")), "SELECT dsms.sync()")
            start, before = time.monotonic(), cpu_seconds()
            execute(*feed.commands)
            rows.append((str(workers), time.monotonic() - start, cpu_seconds() - before))
            digests = output_digests()
        for name, digest in digests.items():
            check(f"{name} with {workers} workers", digest, trace.expected(plain(name)).digest)
    return [table(f"Over {trace.packets:,} packets:", ["`dsms.workers`", "Seconds", "CPU seconds"], rows)]
