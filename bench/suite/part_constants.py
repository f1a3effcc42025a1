"""A thousand queries that differ in a constant, against one of them."""

from collections.abc import Callable

from feeds import from_file
from options import Options
from product import run
from report import table, verdict
from server import register, server_setting
from traces import Trace, trace_of

ONE, THOUSAND = range(80, 81), range(1, 1001)


def sums(ports: range, slide: int) -> tuple[str, str]:
    """The query, with {} for its port, and plain SQL for the rows of them all."""
    return (f"SELECT dst_port, sum(ip_len) FROM packets [RANGE 1 MINUTE SLIDE {slide} SECONDS] "
            "WHERE dst_port = {} GROUP BY 1",
            f"SELECT instant, dst_port, sum(n)::bigint AS checked FROM (SELECT pane(ts, '{slide} s'), dst_port, "
            f"sum(ip_len) AS n FROM packets WHERE dst_port BETWEEN {ports[0]} AND {ports[-1]} GROUP BY 1, 2) panes, "
            f"instants(pane, '1 min', '{slide} s') instant GROUP BY 1, 2")


def counts(ports: range, slide: int) -> tuple[str, str]:
    """Each of these writes a row at every slide, also if its port has no packets."""
    return (f"SELECT count(*) FROM packets [RANGE 1 MINUTE SLIDE {slide} SECONDS] WHERE dst_port = {{}}",
            "SELECT instant, coalesce(total, 0) AS checked "
            f"FROM generate_series({ports[0]}, {ports[-1]}) dst_port "
            f"CROSS JOIN instants(first_instant(), '1 hour', '{slide} s') instant "
            "LEFT JOIN (SELECT instant, dst_port, sum(n)::bigint AS total "
            f"FROM (SELECT pane(ts, '{slide} s'), dst_port, count(*) AS n FROM packets "
            f"WHERE dst_port BETWEEN {ports[0]} AND {ports[-1]} GROUP BY 1, 2) panes, "
            f"instants(pane, '1 min', '{slide} s') instant GROUP BY 1, 2) totals USING (instant, dst_port)")


def time(trace: Trace, ports: range, slide: int, form: Callable[[range, int], tuple[str, str]] = sums) -> float:
    select, plain = form(ports, slide)
    setup = [register(f"port_{port}", f"RSTREAM({select.format(port)})") for port in ports]
    # A commit for each query would mostly wait for the disk.
    batches = ["; ".join(setup[start:start + 100]) for start in range(0, len(setup), 100)]
    result = run(from_file(trace), batches, most_runs=1)
    return 1000 * result.check(f"{len(ports)} queries", trace, plain).cpu_seconds


def time_without_sharing(trace: Trace, slide: int) -> float:
    with server_setting("dsms.share_filters", "off"):
        return time(trace, THOUSAND, slide)


def measure(options: Options) -> list[str]:
    large, small = trace_of(options.packets), trace_of(options.packets // 10)
    rows = []
    for trace, slide, form in (large, 60, sums), (large, 1, sums), (large, 1, counts), (small, 60, sums):
        one, all_of_them = time(trace, ONE, slide, form), time(trace, THOUSAND, slide, form)
        unshared = time_without_sharing(trace, slide) if trace is small else None
        rows.append((f"{trace.packets:,} packets, {form.__name__} each {slide} s", one, all_of_them, unshared,
                     all_of_them / one, verdict(all_of_them < 5 * one)))
    return [table("CPU milliseconds:",
                  ["Case", "One query", "1,000", "1,000, not shared", "Times one", "Goal: under 5"], rows)]
