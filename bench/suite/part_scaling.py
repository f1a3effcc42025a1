"""What ten times the packets, the window or the groups costs."""

from feeds import from_file
from options import Options
from product import Run, run_workload
from report import table, verdict
from traces import Trace, trace_of
from workloads import Workload


def sliding_sum(seconds: int, groups: int) -> Workload:
    key = f"(src_port * 7 + dst_port) % {groups}"
    return Workload(
        f"{groups:,} groups over {seconds} s",
        select=f"SELECT {key} AS key, sum(ip_len) AS checked FROM packets [RANGE {seconds} SECONDS SLIDE 10 SECONDS] "
               "GROUP BY 1",
        plain=f"SELECT instant, key, sum(n)::bigint AS checked "
              f"FROM (SELECT pane(ts, '10 s'), {key} AS key, sum(ip_len) AS n FROM packets GROUP BY 1, 2) panes, "
              f"instants(pane, '{seconds} s', '10 s') instant GROUP BY 1, 2")


def measure(options: Options) -> list[str]:
    def time(trace: Trace, seconds: int, groups: int) -> Run:
        return run_workload(sliding_sum(seconds, groups), trace, from_file(trace))

    small, large = trace_of(options.packets // 10), trace_of(options.packets)
    base = time(small, 30, 1000)
    larger = {f"Ten times the packets, {large.packets:,}": time(large, 30, 1000),
              "Ten times the window": time(small, 300, 1000),
              "Ten times the groups": time(small, 30, 10_000)}
    rows = [(name, 1000 * run.cpu_seconds, run.megabytes, ratio := run.cpu_seconds / base.cpu_seconds,
             verdict(ratio <= 11)) for name, run in larger.items()]
    first = (f"{small.packets:,} packets, 30 s, 1,000 groups", 1000 * base.cpu_seconds, base.megabytes, "", "")
    return [table("A sum for each group over a window that slides by ten seconds:",
                  ["Case", "CPU ms", "Peak MB", "Times the first", "Goal: 11 at most"], [first, *rows])]
