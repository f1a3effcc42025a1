"""Times continuous queries, from their input to their logged output tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from feeds import Feed
from report import check
from server import cpu_seconds, execute, fresh_database, peak_megabytes
from traces import Digest, Trace, digest_query, parse_digest
from workloads import Workload

# A short run is repeated, since the clock is coarse.
ENOUGH_CPU_SECONDS = 0.3
MOST_RUNS = 8


@dataclass
class Run:
    cpu_seconds: float
    megabytes: float
    digests: dict[str, Digest]

    def check(self, what: str, trace: Trace, plain: str) -> "Run":
        """Compares the rows of all the queries together with PostgreSQL's."""
        found = tuple(sum((digest[part] for digest in self.digests.values()), Fraction()) for part in (0, 1))
        check(f"{what}, {trace.packets:,} packets", found, trace.expected(plain).digest)
        return self


def output_digests(runs: int = 1) -> dict[str, Digest]:
    kinds = dict(row.split() for row in execute("SELECT name, kind FROM dsms.queries"))
    rows = execute(*map(digest_query, kinds))
    return {name: parse_digest(row, runs if kinds[name] == "stream" else 1) for name, row in zip(kinds, rows)}


def run(feed: Feed, setup: Sequence[str], most_runs: int = MOST_RUNS) -> Run:
    with fresh_database():
        execute(feed.stream, *setup, "SELECT dsms.sync()")
        before, spent, runs = cpu_seconds(), 0.0, 0
        while spent < ENOUGH_CPU_SECONDS and runs < most_runs:
            execute(*feed.commands)
            spent, runs = cpu_seconds() - before, runs + 1
        return Run(spent / runs, peak_megabytes(), output_digests(runs))


def run_workload(workload: Workload, trace: Trace, feed: Feed, way_in: str = "file", way_out: str = "") -> Run:
    what = f"{workload.name}, {way_in} to {way_out or workload.way_out}"
    return run(feed, workload.setup(way_out)).check(what, trace, workload.expected(way_out))
