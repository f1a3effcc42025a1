"""The ways in: how a trace gets into the stream `packets`."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from server import connected_to, execute, scratch_file
from traces import COLUMNS, SECONDS, Trace

PACKET_STREAM = "SELECT dsms.create_packet_stream('packets')"
SQL_STREAM = f"SELECT dsms.create_stream('packets', 'ts timestamptz, {COLUMNS}', time_column => 'ts')"
SECONDS_PER_COPY = 10


@dataclass
class Feed:
    stream: str
    commands: list[str]  # They return once the results are in their tables, and can be run again.


def from_file(trace: Trace) -> Feed:
    return Feed(PACKET_STREAM, [f"SELECT dsms.replay('packets', '{trace.cached_file()}')"])


@functools.cache
def copies(trace: Trace, form: str) -> list[str]:
    files = {start: scratch_file(f"{trace.packets}_{start}.{form}") for start in range(0, SECONDS, SECONDS_PER_COPY)}
    with connected_to(trace.database):
        execute(*(f"COPY (SELECT * FROM packets WHERE ts >= first_instant() + '{start} s' "
                  f"AND ts < first_instant() + '{start + SECONDS_PER_COPY} s') TO '{file}' (FORMAT {form})"
                  for start, file in files.items()))
    return [f"COPY packets FROM '{file}' (FORMAT {form})" for file in files.values()]


@functools.cache
def inserts(trace: Trace) -> list[str]:
    """A statement for each second."""
    values = ", ".join(["ts", *(column.split()[0] for column in COLUMNS.split(", "))])
    row = "(%L, %L, %L, %s, %s, %s, %s, %s, %L, %L, %L, %L)"
    with connected_to(trace.database):
        statements = execute(f"SELECT 'INSERT INTO packets VALUES ' || string_agg(format('{row}', {values}), ', ') "
                             "FROM packets GROUP BY pane(ts, '1 s') ORDER BY pane(ts, '1 s')")
    script = scratch_file(f"{trace.packets}.sql")
    script.write_text(";\n".join(statements))
    return [rf"\include '{script}'"]


STATEMENTS: dict[str, Callable[[Trace], list[str]]] = {
    "COPY, text": lambda trace: copies(trace, "text"),
    "COPY, binary": lambda trace: copies(trace, "binary"),
    "INSERT": inserts,
}


def from_statements(statements: list[str]) -> Feed:
    return Feed(SQL_STREAM, ["SELECT dsms.reset('packets')", "SELECT dsms.sync()", *statements,
                             "SELECT dsms.finish('packets')", "SELECT dsms.sync()"])
