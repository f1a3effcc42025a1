"""What ten times the packets, the window or the groups costs."""

from feeds import from_file
from options import Options
from product import Run, run_workload
from report import table, verdict
from traces import Trace, trace_of
from workloads import Workload


def sliding_sum(seconds: int, groups: int) -> Workload:
    key = f"seq_num % {groups}"
    return Workload(
        f"{groups:,} groups over {seconds} s",
        select=f"SELECT {key} AS key, sum(ip_len) AS checked FROM packets [RANGE {seconds} SECONDS SLIDE 10 SECONDS] "
               "GROUP BY 1",
        plain="SELECT instant, key, sum(n)::bigint AS checked "
              f"FROM (SELECT pane(ts, '10 s'), {key} AS key, sum(ip_len) AS n FROM packets GROUP BY 1, 2) panes, "
              f"instants(pane, '{seconds} s', '10 s') instant GROUP BY 1, 2")


def measure(options: Options) -> list[str]:
    def time(trace: Trace, seconds: int, groups: int) -> Run:
        return run_workload(sliding_sum(seconds, groups), trace, from_file(trace))

    small, large = trace_of(options.packets // 10), trace_of(options.packets)
    base = time(large, 30, 1000)
    cases = {"Packets": (time(small, 30, 1000), base),
             "Window": (base, time(large, 300, 1000)),
             "Groups": (base, time(large, 30, 10_000))}
    rows = [(name, 1000 * one.cpu_seconds, 1000 * ten.cpu_seconds, one.megabytes, ten.megabytes,
             ten.cpu_seconds / one.cpu_seconds, verdict(ten.cpu_seconds <= 11 * one.cpu_seconds))
            for name, (one, ten) in cases.items()]
    return [table(f"From {small.packets:,} to {large.packets:,} packets; then, on the larger trace, from a window of "
                  "30 s to 300 s, and from 1,000 groups to 10,000:",
                  ["Ten times the", "CPU ms before", "After", "Peak MB before", "After", "Times", "Goal: 11"], rows)]
