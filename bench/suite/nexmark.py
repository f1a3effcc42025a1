"""Nexmark's queries and events, how they are fed, and their right answers from plain PostgreSQL."""

import functools
import re
import subprocess
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from server import PROJECT, connected_to, execute, new_database, scratch_file
from traces import START, Digest, digest_query, parse_digest, program

FOLDER = PROJECT / "bench/nexmark"
DEFINITIONS = tomllib.loads((FOLDER / "nexmark.toml").read_text())
STREAMS: dict[str, str] = DEFINITIONS["streams"]
SHARES = {"person": 1, "auction": 3, "bid": 46}
SECONDS_PER_FILE = 10
SEED = 1


@dataclass(frozen=True)
class Query:
    name: str
    title: str
    checked: str
    cql: str
    plain: str = ""
    flink: str = ""

    @property
    def streams(self) -> tuple[str, ...]:
        return tuple(stream for stream in STREAMS if re.search(rf"(FROM|JOIN) {stream}\b", self.cql))

    @property
    def gives_stream(self) -> bool:
        return "instant" in self.plain


QUERIES = {name: Query(name, **fields) for name, fields in DEFINITIONS["queries"].items()}


def time_at(second: int) -> str:
    return str(datetime.fromisoformat(START) + timedelta(seconds=second))


def make_streams(streams: Iterable[str], durable: bool = True) -> list[str]:
    return [DEFINITIONS["setup"],
            *(f"SELECT dsms.create_stream('{stream}', '{STREAMS[stream]}', time_column => 'ts', lateness => '0', "
              f"durable => {durable})"
              for stream in streams)]


def finish(streams: Iterable[str]) -> list[str]:
    return [*(f"SELECT dsms.finish('{stream}')" for stream in streams), "SELECT dsms.sync()"]


@dataclass(frozen=True)
class Events:
    seconds: int
    rate: int

    def count(self, streams: Iterable[str]) -> int:
        return self.seconds * self.rate * sum(SHARES[stream] for stream in streams) // sum(SHARES.values())

    @functools.cached_property
    def folder(self) -> Path:
        folder = scratch_file(f"nexmark_{self.seconds}_{self.rate}")
        folder.mkdir()
        subprocess.run([program("nexmark"), folder, str(self.seconds), str(self.rate), str(SEED)], check=True)
        return folder

    def copies(self, streams: Iterable[str], start: int = 0, end: int | None = None) -> list[str]:
        """For the seconds from `start` to `end`, in order of time."""
        def copy(stream: str, file: int) -> str:
            names = ", ".join(column.split()[0] for column in STREAMS[stream].split(","))
            return f"COPY {stream} ({names}) FROM '{self.folder}/{stream}_{file}' (FORMAT binary)"

        return [copy(stream, second // SECONDS_PER_FILE)
                for second in range(start, end or self.seconds, SECONDS_PER_FILE) for stream in streams]

    @functools.cached_property
    def database(self) -> str:
        name = new_database()
        with connected_to(name):
            execute(DEFINITIONS["setup"],
                    *(f"CREATE UNLOGGED TABLE {stream} ({columns})" for stream, columns in STREAMS.items()),
                    "ALTER TABLE bid ADD arrival bigint GENERATED ALWAYS AS IDENTITY (CACHE 1000)",
                    *self.copies(STREAMS), "VACUUM ANALYZE")
        return name

    def expected(self, query: Query, second: int | None = None) -> tuple[Digest, int]:
        """What the query's table has at the end, or when the clocks reach that second, and the sum of `checked`."""
        plain = (query.plain or query.cql).format(end=time_at(self.seconds))
        if second is not None and query.gives_stream:
            plain = f"SELECT * FROM ({plain}) every_instant WHERE instant < '{time_at(second)}+00'"
        elif second is not None:
            earlier = (f"{name} AS (SELECT * FROM {name} WHERE ts < '{time_at(second)}+00')" for name in query.streams)
            plain = f"WITH {', '.join(earlier)} {plain}"
        with connected_to(self.database):
            row, = execute("SET work_mem = '1GB'", "SET jit = off",
                           digest_query(f"({plain})", f"coalesce(sum(trunc({query.checked}::numeric)), 0)"))
        digest, _, total = row.rpartition(" ")
        return parse_digest(digest), int(total)
