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


def cpu_seconds() -> float:
    """Of all the server's processes. Linux gives that of the ended ones to the nearest 10 ms only."""
    parent = postmaster()
    while True:
        children = children_of(parent)
        with suppress(FileNotFoundError, ProcessLookupError):
            threads = [task for process in (parent, *children) for task in Path(f"/proc/{process}/task").iterdir()]
            living = sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)
            ended = sum(map(int, Path(f"/proc/{parent}/stat").read_text().rpartition(")")[2].split()[13:15]))
            # A process that ended meanwhile may have been counted twice.
            if children == children_of(parent):
                return living / 1e9 + ended / os.sysconf("SC_CLK_TCK")


def peak_megabytes() -> float:
    """The greatest resident size of this database's query worker, with the shared memory that it has touched."""
    workers = execute("SELECT pid FROM pg_stat_activity "
                      "WHERE backend_type = 'stream_dsms query worker' AND datname = current_database()")
    statuses = "".join(Path(f"/proc/{worker}/status").read_text() for worker in workers)
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024
