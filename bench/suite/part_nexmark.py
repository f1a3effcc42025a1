"""Each query of Nexmark by itself, from binary COPY to a logged table, and the same rows through Flink."""

import statistics
import subprocess
from pathlib import Path

from nexmark import FOLDER, QUERIES, STREAMS, Events, Query, finish, make_streams, time_at
from options import Options
from peers import java_command
from report import check, figure, rate, table, verdict
from server import cpu_seconds, execute, fresh_database, register, scratch_file
from traces import Digest, digest_query, parse_digest

EVENTS_PER_SECOND = 10_000
GOAL = 3


def feed(events: Events, streams: tuple[str, ...], *setup: str) -> float:
    execute(*setup, "SELECT dsms.sync()", "CHECKPOINT")
    commands = [*events.copies(streams), *finish(streams)]
    before = cpu_seconds()
    execute(*commands)
    return cpu_seconds() - before


def run_query(events: Events, query: Query, expected: Digest, stores: bool) -> float:
    """Unless it `stores`, the input is not durable and a stream's rows are only counted."""
    only_counts = query.gives_stream and not stores
    with fresh_database():
        spent = feed(events, query.streams, *make_streams(query.streams, durable=stores),
                     register(query.name, query.cql),
                     *([f"SELECT dsms.alter_query('{query.name}', keep => '0')"] if only_counts else []))
        if only_counts:
            rows, = execute("SELECT rows_written FROM dsms.queries")
            check(f"{query.name}, counted", (int(rows), 0), (expected[0], 0))
        else:
            check(query.name, parse_digest(execute(digest_query(query.name))[0]), expected)
    return spent


def run_input_alone(events: Events, streams: tuple[str, ...]) -> float:
    with fresh_database():
        return feed(events, streams, *make_streams(streams))


def run_plain_copy(events: Events) -> float:
    """The bids into an ordinary logged table with no index."""
    with fresh_database():
        execute(f"CREATE TABLE bid ({STREAMS['bid']})", "CHECKPOINT")
        commands = events.copies(["bid"])
        before = cpu_seconds()
        execute(*commands)
        return cpu_seconds() - before


def run_flink(events: Events, queries: list[Query], jars: Path) -> list[tuple[int, int, float]]:
    """For each query: its rows, the sum of its checked column, and the CPU seconds without the JIT compiler's."""
    def line(*words: str) -> str:
        return "\t".join(" ".join(word.split()) for word in words) + "\n"

    job, end = scratch_file("nexmark.job"), time_at(events.seconds)
    job.write_text("".join([*(line("stream", *stream) for stream in STREAMS.items()),
                            *(line("query", q.checked, (q.flink or q.cql).format(end=end)) for q in queries)]))
    command = [*java_command(jars, FOLDER / "NexmarkPeer.java"), str(events.folder), str(job)]
    answers = [printed.split()[1:] for printed in subprocess.check_output(command, text=True).splitlines()
               if printed.startswith("answer ")]
    return [(int(rows), int(total), float(seconds)) for rows, total, seconds in answers]


def measure(options: Options) -> list[str]:
    events = Events(options.nexmark_seconds, EVENTS_PER_SECOND)
    queries = [QUERIES[name] for name in options.nexmark_queries]
    expected = {query: events.expected(query) for query in queries}
    # So that no timed run pays for the server's first WAL files, or for writing the answers' tables out.
    run_input_alone(events, tuple(STREAMS))
    alone = {streams: run_input_alone(events, streams) for streams in {query.streams for query in queries}}
    plain_copy = run_plain_copy(events)
    ours = {query: run_query(events, query, expected[query][0], stores=True) for query in queries}
    unstored = {query: run_query(events, query, expected[query][0], stores=False) for query in queries}
    flink: dict[Query, float] = {}
    if options.flink:
        for query, (rows, total, flink[query]) in zip(queries, run_flink(events, queries, options.flink), strict=True):
            check(f"{query.name} in Flink", (rows, total), (expected[query][0][0], expected[query][1]))

    times, unstored_times = ({query: flink[query] / side[query] for query in flink} for side in (ours, unstored))
    tables = [table(
        f"Millions of the events that it reads per CPU second, out of {events.count(STREAMS):,}. A plain `COPY` of the "
        f"bids into a logged\ntable with no index has {figure(rate(events.count(['bid']), plain_copy))}.",
        ["Query", "stream_dsms", "Flink", "Times", "Input's share", "Rows in its table", "Storing less", "Times"],
        [[f"{query.name}: {query.title}",
          *(rate(events.count(query.streams), side.get(query)) for side in (ours, flink)), times.get(query),
          f"{min(1, alone[query.streams] / ours[query]):.0%}", f"{int(expected[query][0][0]):,}",
          rate(events.count(query.streams), unstored[query]), unstored_times.get(query)]
         for query in queries])]
    if times:
        mean, unstored_mean = (statistics.geometric_mean(each.values()) for each in (times, unstored_times))
        slower, unstored_slower = (", ".join(q.name for q in each if each[q] < 1) for each in (times, unstored_times))
        tables.append(table("Against Flink:", ["Goal", "Measured", "", "Storing less"], [
            [f"{GOAL} times its rate, in geometric mean", figure(mean), verdict(mean >= GOAL), figure(unstored_mean)],
            ["No query is slower", slower or "none is", verdict(not slower), unstored_slower or "none is"]]))
    return tables
