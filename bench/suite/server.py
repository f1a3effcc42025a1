"""The throw-away server: its databases, and what its processes spend."""

import itertools
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from capture_scenario import SqlError, children_of, postmaster, start_sql

SUITE = Path(__file__).resolve().parent
PROJECT = SUITE.parents[1]
BINDIR = "SELECT setting FROM pg_config WHERE name = 'BINDIR'"
_numbers = itertools.count()


def use_own_psql() -> None:
    """Debian's psql is a script, which takes longer to start than many of the runs take."""
    os.environ["PATH"] = f"{execute(BINDIR)[0]}:{os.environ['PATH']}"


def rows_of(psql: "subprocess.Popen[str]") -> list[str]:
    """Waits however long it takes. A warning, as of a failed query, counts as an error."""
    output, errors = psql.communicate()
    if psql.returncode != 0 or "WARNING" in errors:
        raise SqlError(errors)
    return [line for line in output.splitlines() if line.strip()]


def execute(*commands: str) -> list[str]:
    return rows_of(start_sql(*commands))


def register(name: str, cql: str, tick: str = "1 s") -> str:
    return f"SELECT dsms.register_query('{name}', $${cql}$$, tick => '{tick}')"


def scratch_file(name: str) -> Path:
    """The server can read and write it, and it goes when the server does."""
    return Path(os.environ["PGHOST"], name)


def new_database() -> str:
    name = f"bench_{next(_numbers)}"
    execute(f"CREATE DATABASE {name}", rf"\connect {name}", rf"\include '{SUITE}/tables.sql'")
    return name


@contextmanager
def connected_to(database: str) -> Iterator[None]:
    previous, os.environ["PGDATABASE"] = os.environ["PGDATABASE"], database
    try:
        yield
    finally:
        os.environ["PGDATABASE"] = previous


@contextmanager
def fresh_database() -> Iterator[None]:
    """With the extension, and so with a query worker that has done nothing yet."""
    name = new_database()
    try:
        with connected_to(name):
            execute("CREATE EXTENSION stream_dsms")
            yield
    finally:
        execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def server_setting(name: str, value: str | int) -> Iterator[None]:
    execute(f"ALTER SYSTEM SET {name} = {value}", "SELECT pg_reload_conf()")
    try:
        yield
    finally:
        execute(f"ALTER SYSTEM RESET {name}", "SELECT pg_reload_conf()")


def family_of(process: int) -> list[int]:
    return [process, *(member for child in children_of(process) for member in family_of(child))]


def seconds_of_threads(process: int) -> float:
    threads = Path(f"/proc/{process}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def seconds_of_ended_children(process: int) -> float:
    """Linux gives them to the nearest 10 ms only."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[13:15])) / os.sysconf("SC_CLK_TCK")


def cpu_seconds() -> float:
    """Of all the server's processes, living or not."""
    parent = postmaster()
    while True:
        with suppress(FileNotFoundError, ProcessLookupError):
            family = family_of(parent)
            total = sum(seconds_of_threads(process) + seconds_of_ended_children(process) for process in family)
            # A process that ended meanwhile may have been counted twice.
            if family == family_of(parent):
                return total


def query_workers() -> list[int]:
    return [int(process) for process in execute(
        "SELECT pid FROM pg_stat_activity "
        "WHERE backend_type = 'stream_dsms query worker' AND datname = current_database()")]


def worker_cpu_seconds() -> float:
    """Of this database's query worker alone."""
    return sum(map(seconds_of_threads, query_workers()))


def peak_megabytes() -> float:
    """The greatest resident size of this database's query worker, with the shared memory that it has touched."""
    statuses = "".join(Path(f"/proc/{worker}/status").read_text() for worker in query_workers())
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024
