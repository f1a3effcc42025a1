"""Each workload from a capture file, beside Flink, plain PostgreSQL and hand-written loops; and its peak memory."""

from statistics import geometric_mean

import chart
import peers
from feeds import from_file
from options import Options
from product import run_workload
from report import MANUAL, faults, rate, table, verdict
from traces import trace_of

MEAN_GOAL = 20
MEGABYTE_GOALS = {"connection_bytes": 500}


def measure(options: Options) -> list[str]:
    trace = trace_of(options.packets)
    rates, rows, goals, leads = {}, [], [], []
    for workload in options.workloads:
        name, expected = workload.name, trace.expected(workload.expected())
        run = run_workload(workload, trace, from_file(trace))
        ours, loop = run.cpu_seconds, peers.hand_written(workload, trace)
        flink = peers.flink(workload, trace, options.flink)
        seconds = dict(zip(chart.COLOURS, (ours, flink.whole if flink else None, expected.cpu_seconds, loop)))
        rates[name] = {system: speed for system in seconds if (speed := rate(trace.packets, seconds[system]))}
        rows.append((name, *map(rates[name].get, seconds), f"{int(expected.digest[0]):,}", run.megabytes))
        if flink:
            leads.append((name, flink.whole / ours, flink.less_compiling / ours, workload.floor))
        if loop:
            goals.append((f"{name}: at most 2 times the loop's time", ours / loop, verdict(ours <= 2 * loop)))
        if limit := MEGABYTE_GOALS.get(name):
            goals.append((f"{name}: a peak under {limit} MB", run.megabytes, verdict(run.megabytes < limit)))
    if options.update and not faults:
        MANUAL.with_suffix(".svg").write_text(chart.draw(rates))
    return [table(f"Millions of packets per CPU second, over {trace.packets:,} packets:",
                  ["Workload", *chart.COLOURS, "Rows written", "Peak MB"], rows),
            *([against_flink(leads)] if leads else []),
            *([table("Other goals:", ["Goal", "Measured", ""], goals)] if goals else [])]


def against_flink(leads: list[tuple[str, float, float, int]]) -> str:
    _, wholes, compiled, _ = zip(*leads)
    mean = ("Geometric mean", geometric_mean(wholes), geometric_mean(compiled), MEAN_GOAL)
    return table("As a multiple of Flink's rate:",
                 ["Workload", "Times", "Goal", "Times, if its JIT compiler were free"],
                 [(name, lead, f"{goal}: {verdict(lead >= goal)}", less) for name, lead, less, goal in [*leads, mean]])
