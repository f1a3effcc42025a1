"""Times a query on rows that SQL writes, with a setting on and with it off."""

from dataclasses import dataclass

from report import check
from server import execute, fresh_database, register, worker_cpu_seconds
from traces import BATCH_SETTINGS, digest_query, parse_digest

START = "timestamptz '2026-01-01 08:00+00'"
STEPS = 4
MODES = "on", "off"
QUIET = "SET client_min_messages = error"  # of paused queries


@dataclass
class Stream:
    name: str
    columns: str  # after ts
    rows: str  # their values, for row number i
    per_second: int

    def create(self, seconds: int) -> list[str]:
        return [f"SELECT dsms.create_stream('{self.name}', 'ts timestamptz, {self.columns}', time_column => 'ts')",
                f"CREATE UNLOGGED TABLE sent_{self.name} (ts timestamptz, {self.columns}) "
                "WITH (autovacuum_enabled = off)",
                f"INSERT INTO sent_{self.name} SELECT ts, {self.rows} "
                f"FROM generate_series(0, {seconds * self.per_second - 1}) i, "
                f"LATERAL (SELECT {START} + i * interval '1 s' / {self.per_second}) times (ts)",
                f"ANALYZE sent_{self.name}"]

    def send(self, first: int, end: int) -> list[str]:
        return [f"INSERT INTO {self.name} SELECT * FROM sent_{self.name} "
                f"WHERE ts >= {START} + '{first} s' AND ts < {START} + '{end} s'",
                f"SELECT dsms.advance('{self.name}', {START} + '{end} s')"]


@dataclass
class Case:
    title: str
    cql: str
    plain: str  # its table at the end
    setup: tuple[str, ...] = ()


@dataclass
class Figures:
    milliseconds: float  # of the worker's CPU
    megabytes: float


def catch_up(name: str) -> Figures:
    before = worker_cpu_seconds()
    execute(QUIET, f"SELECT dsms.resume_query('{name}')", "SELECT dsms.sync()")
    spent = worker_cpu_seconds() - before
    size = execute(f"SELECT memory_bytes FROM dsms.queries WHERE name = '{name}'")[0]
    execute(f"SELECT dsms.unregister_query('{name}')", QUIET, "SELECT dsms.sync()")
    return Figures(1000 * spent, int(size) / 2**20)


def on_and_off(setting: str, streams: list[Stream], seconds: int, cases: list[Case]) -> list[tuple[Figures, Figures]]:
    """The queries are paused while the rows are written, and then take them one by one.

    A case relies on the constraints of its own setup, and of those before.
    """
    with fresh_database():
        execute(*(command for stream in streams for command in stream.create(seconds)))
        for number, case in enumerate(cases):
            execute(*case.setup, *(command for mode in MODES for command in (
                f"SET {setting} = {mode}", register(f"q{number}_{mode}", case.cql))))
        execute("SELECT dsms.sync()", "SELECT dsms.pause_query(name) FROM dsms.queries")
        for step in range(STEPS):
            first, end = seconds * step // STEPS, seconds * (step + 1) // STEPS
            execute(*(command for stream in streams for command in stream.send(first, end)))
        execute(QUIET, "SELECT dsms.sync()")
        figures = [(catch_up(f"q{number}_on"), catch_up(f"q{number}_off")) for number in range(len(cases))]
        for number, case in enumerate(cases):
            expected, on, off = map(parse_digest, execute(BATCH_SETTINGS, digest_query(f"({case.plain})"),
                                                          *(digest_query(f"q{number}_{mode}") for mode in MODES)))
            check(f"{case.title}, on", on, expected)
            check(f"{case.title}, off", off, expected)
        return figures
