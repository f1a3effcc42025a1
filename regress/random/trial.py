"""Runs queries over one set of data, in a new database of the server that the environment names."""
import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from data import STREAM_COLUMNS, STREAMS, TABLES, TIME_ZONE, Data, declaration
from queries import Query

DATABASE = "random_queries"
HARNESS = (Path(__file__).parent / "harness.sql").read_text()
MOST_ROWS = 20000
SET_TIME_ZONE = f"SET TimeZone = '{TIME_ZONE}'"
TERMINATE_WORKER = """DO $$ BEGIN
  PERFORM pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE datname = current_database() AND backend_type LIKE '%query worker%';
  ASSERT FOUND;
END $$"""

# What each mode runs before registering, and between steps.
MODES = {
    "default": ("", ""),
    "single_rows": ("SET dsms.batch_rows = 1", ""),
    "constant_hash": ("SET dsms.constant_hash = on", ""),
    "general_operator": ("SET dsms.force_general_operator = on", ""),
    "restarts": ("", TERMINATE_WORKER),
}


@dataclass(frozen=True)
class Verdict:
    kind: str  # "no answer" is no fault of the extension's
    detail: str


def psql(database: str, script: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", database], input=script,
                          capture_output=True, encoding="utf-8")


def new_database() -> None:
    """Waits for a server that is recovering from a crash."""
    deadline = time.monotonic() + 60
    script = f"DROP DATABASE IF EXISTS {DATABASE} (FORCE); CREATE DATABASE {DATABASE} TEMPLATE template0"
    while (result := psql("postgres", script)).returncode:
        if time.monotonic() > deadline:
            raise SystemExit(result.stderr)
        time.sleep(0.1)


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def attempt(query: Query, kind_of_failure: str, statements: list[str]) -> str:
    return f"CALL attempt('{query.name}', '{kind_of_failure}', ARRAY[{', '.join(map(quoted, statements))}])"


def events(data: Data, step: int, suffix: str = "") -> list[str]:
    """The statements of a step, for the streams and tables whose names have that suffix."""
    due = [event for event in data.events if event.step == step]
    statements = [event.sql.replace("@", event.target + suffix) for event in due if event.target in TABLES]
    for stream in STREAMS:
        if rows := ",\n  ".join(f"({event.sql})" for event in due if event.target == stream):
            statements.append(f"INSERT INTO {stream}{suffix} VALUES {rows}")
    return statements


def creation() -> list[str]:
    """The lateness is so long that only dsms.advance moves a clock."""
    return [f"SELECT dsms.create_stream('{stream}', 'ts timestamptz, {declaration(STREAM_COLUMNS)}', 'ts', '9 days')"
            for stream in STREAMS] + [f"CREATE TABLE {name} ({declaration(TABLES[name])})" for name in TABLES]


def advance(clock: str) -> list[str]:
    return [f"SELECT dsms.advance('{stream}', {clock})" for stream in STREAMS] + ["SELECT dsms.sync()"]


def history(data: Data) -> list[str]:
    """Fills ordinary tables with all the rows of the streams, and every version of the tables."""
    script = [f"CREATE TEMP TABLE {stream}_rows (ts timestamptz, {declaration(STREAM_COLUMNS)}, arrival serial, "
              f"at timestamptz GENERATED ALWAYS AS (ts) STORED)" for stream in STREAMS]
    for table, columns in TABLES.items():
        script += [f"CREATE TEMP TABLE {table}_rows ({declaration(columns)})",
                   f"CREATE TEMP TABLE {table}_versions (LIKE {table}_rows, since timestamptz, until timestamptz)"]
    for step, (since, until) in enumerate(zip(["'-infinity'"] + data.clocks, data.clocks)):
        script += events(data, step, "_rows") + [f"INSERT INTO steps VALUES ({until})"]
        script += [f"INSERT INTO {table}_versions SELECT *, {since}, {until} FROM {table}_rows" for table in TABLES]
    return script


def answer(query: Query) -> str:
    statements = []
    for statement in query.statements:
        statements += [statement.reference_table(), f"CALL limit_rows('{statement.name}_expected', {MOST_ROWS})"]
    return attempt(query, "no answer", statements)


def comparison(query: Query, clock: str) -> str:
    arguments = [f"at {clock}, rows", f"TABLE {query.name}", query.main.expected(f"timestamptz {clock}")]
    return attempt(query, "wrong rows", [f"CALL expect_same({', '.join(map(quoted, arguments))})"])


def run(data: Data, queries: list[Query], mode: str) -> dict[str, Verdict]:
    """The verdicts on the queries that did not pass, by name."""
    setting, interruption = MODES[mode]
    script = [HARNESS, SET_TIME_ZONE, "BEGIN", *history(data), "COMMIT", "SET statement_timeout = '3 s'",
              *map(answer, queries), "SET statement_timeout = '60 s'", *creation(), setting]
    # Tables start out with their first rows. Queries that are registered together can share operators.
    first = events(data, 0)
    script += [sql for sql in first if sql.split()[2] in TABLES]
    registrations = [attempt(query, "refused", query.definitions) for query in queries]
    half = len(queries) // 2
    script += [*registrations[:half], "BEGIN", *registrations[half:], "COMMIT"]
    script += [attempt(query, "wrong columns", [f"CALL expect_same_columns('{query.name}')"]) for query in queries]
    for step, clock in enumerate(data.clocks):
        script += events(data, step) if step else [sql for sql in first if sql.split()[2] in STREAMS]
        script += [*advance(clock), "CALL note_failed_queries()", *(comparison(query, clock) for query in queries)]
        script.append(interruption)
    script.append("SELECT coalesce(jsonb_object_agg(query, ARRAY[kind, detail]), '{}') FROM verdicts")

    new_database()
    result = psql(DATABASE, ";\n".join(script))
    if result.returncode == 0:
        return {name: Verdict(*verdict) for name, verdict in json.loads(result.stdout.splitlines()[-1]).items()}
    # Any of the queries may have crashed the server or made it hang.
    verdicts = run(data, queries[:half], mode) | run(data, queries[half:], mode) if half else {}
    if all(verdict.kind != "crash or hang" for verdict in verdicts.values()):
        detail = f"among {len(queries)} queries: {result.stderr.strip()}"
        verdicts[queries[0].name] = Verdict("crash or hang", detail)
    return verdicts
