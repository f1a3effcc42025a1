#!/usr/bin/env python3
"""Runs the benchmarks on a throw-away server, and prints their figures. It fails if an answer is wrong.

docs/performance.md explains the parts. `make bench` builds what they need, and then runs this.
"""

import argparse
import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "regress"))
import part_adaptivity  # noqa: E402
import part_constants  # noqa: E402
import part_constraints  # noqa: E402
import part_feed  # noqa: E402
import part_hierarchies  # noqa: E402
import part_latency  # noqa: E402
import part_nexmark  # noqa: E402
import part_patterns  # noqa: E402
import part_replay  # noqa: E402
import part_scaling  # noqa: E402
import part_scheduling  # noqa: E402
import part_sharing  # noqa: E402
import part_shedding  # noqa: E402
import part_tables  # noqa: E402
import part_tasks  # noqa: E402
import part_ways  # noqa: E402
import part_workers  # noqa: E402
import part_writes  # noqa: E402
import report  # noqa: E402
from capture_scenario import SqlError, start_over_with_server  # noqa: E402
from nexmark import QUERIES, SECONDS_PER_FILE  # noqa: E402
from options import Options  # noqa: E402
from server import use_own_psql  # noqa: E402
from workloads import WORKLOADS  # noqa: E402

PARTS = {
    "replay": part_replay.measure,
    "ways_in": part_ways.measure_ways_in,
    "writes": part_writes.measure,
    "feed": part_feed.measure,
    "ways_out": part_ways.measure_ways_out,
    "scaling": part_scaling.measure,
    "latency": part_latency.measure,
    "tasks": part_tasks.measure,
    "constants": part_constants.measure,
    "sharing": part_sharing.measure,
    "scheduling": part_scheduling.measure,
    "shedding": part_shedding.measure,
    "workers": part_workers.measure,
    "tables": part_tables.measure,
    "patterns": part_patterns.measure,
    "constraints": part_constraints.measure,
    "adaptivity": part_adaptivity.measure,
    "hierarchies": part_hierarchies.measure,
    "nexmark": part_nexmark.measure,
}
FEWEST_PACKETS = 1_000_000


def parse_arguments() -> tuple[list[str], Options]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to run")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS),
                        help="for the parts replay, ways_in and ways_out")
    parser.add_argument("--packets", type=int, default=10_000_000, help="the size of the largest trace")
    parser.add_argument("--queries", nargs="+", choices=QUERIES, default=list(QUERIES), help="for the part nexmark")
    parser.add_argument("--seconds", type=int, default=300, help="the length of Nexmark's input")
    parser.add_argument("--flink", type=Path, metavar="DIRECTORY", help="also run Flink, from the jars in there")
    parser.add_argument("--update", action="store_true", help="put the figures and the chart into the manual")
    given = parser.parse_args()
    if given.packets < FEWEST_PACKETS:
        parser.error(f"--packets must be {FEWEST_PACKETS} or more, so that the smallest trace fills each second")
    if given.seconds <= 0 or given.seconds % SECONDS_PER_FILE != 0:
        parser.error(f"--seconds must be a positive multiple of {SECONDS_PER_FILE}")
    if given.flink and not any(given.flink.glob("flink-dist*.jar")):
        parser.error(f"{given.flink} has no flink-dist jar")
    return given.only, Options(given.packets, [WORKLOADS[name] for name in given.workloads], given.flink, given.update,
                               given.seconds, given.queries)


def run_part(name: str, options: Options) -> None:
    print(f"## {name}\n", flush=True)
    faults, start = len(report.faults), time.monotonic()
    try:
        text = "\n".join(PARTS[name](options))
    except SqlError as error:
        report.fault(f"{name}: {error}")
        return
    text += f"\nThis took {time.monotonic() - start:.0f} s, and ended at a load average of {os.getloadavg()[0]:.1f}.\n"
    print(text, flush=True)
    if options.update and len(report.faults) == faults:
        report.update_manual(name, text, report.MANUAL.with_name("feeding.md") if name == "feed" else report.MANUAL)


def main() -> int:
    parts, options = parse_arguments()
    start_over_with_server(own_network=False)
    use_own_psql()
    for name in parts:
        run_part(name, options)
    print("\n".join(["These were wrong:", *report.faults]) if report.faults else "All answers were right.")
    return 1 if report.faults else 0


if __name__ == "__main__":
    sys.exit(main())
