"""Each workload through each way in and each way out, on a small trace and a larger one."""

from collections.abc import Callable, Sequence

from feeds import STATEMENTS, from_file, from_statements
from options import Options
from product import run_workload
from report import figure, rate, table
from server import cpu_seconds, execute, fresh_database
from traces import COLUMNS, Trace, trace_of
from workloads import WAYS_OUT, Workload

# The CPU seconds that a trace takes by a way, if there is that way.
Timer = Callable[[Trace, str], float | None]


def both_sizes(options: Options, ways: Sequence[str], timers: dict[str, Timer]) -> list[str]:
    small, large = trace_of(options.packets // 1000), trace_of(options.packets // 20)

    def cell(timer: Timer, way: str) -> str:
        short, long = timer(small, way), timer(large, way)
        return "" if short is None else f"{figure(rate(large.packets, long))} ({figure(1000 * short)} ms)"

    return [table(f"Millions of packets per CPU second over {large.packets:,} packets, and the CPU time for "
                  f"{small.packets:,}:", ["Workload", *ways],
                  [[name, *(cell(timer, way) for way in ways)] for name, timer in timers.items()])]


def fill_ordinary_table(trace: Trace, way: str) -> float | None:
    if way not in STATEMENTS:
        return None
    statements = STATEMENTS[way](trace)
    with fresh_database():
        execute(f"CREATE TABLE packets (ts timestamptz, {COLUMNS})")
        before = cpu_seconds()
        execute(*statements)
        return cpu_seconds() - before


def measure_ways_in(options: Options) -> list[str]:
    def timer(workload: Workload) -> Timer:
        def time(trace: Trace, way: str) -> float:
            feed = from_statements(STATEMENTS[way](trace)) if way in STATEMENTS else from_file(trace)
            return run_workload(workload, trace, feed, way_in=way).cpu_seconds
        return time

    timers = {workload.name: timer(workload) for workload in options.workloads}
    return both_sizes(options, ["File", *STATEMENTS], timers | {"An ordinary table, no query": fill_ordinary_table})


def measure_ways_out(options: Options) -> list[str]:
    def timer(workload: Workload) -> Timer:
        return lambda trace, way: run_workload(workload, trace, from_file(trace), way_out=way).cpu_seconds

    return both_sizes(options, WAYS_OUT, {workload.name: timer(workload) for workload in options.workloads})
