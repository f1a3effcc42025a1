"""What CQL means, in plain SQL over ordinary tables.

A generated query is one string that reads both as CQL and as plain SQL: either() marks where they differ. The plain
reading gives the relation at the instant that ends at `now.e`.
"""
import re
from dataclasses import dataclass

Length = int | str  # milliseconds, or a unit of the calendar

ALTERNATIVES = re.compile("«(.*?)¦(.*?)»", re.DOTALL)


def as_cql(text: str) -> str:
    return ALTERNATIVES.sub(r"\1", text)


def as_plain(text: str) -> str:
    return ALTERNATIVES.sub(r"\2", text)


def either(cql: str, plain: str) -> str:
    return f"«{as_cql(cql)}¦{as_plain(plain)}»"


def interval(length: Length) -> str:
    return f"interval '1 {length}'" if isinstance(length, str) else f"interval '{length} ms'"


@dataclass(frozen=True)
class Slide:
    length: Length
    origin: str = "epoch"

    def last(self, time: str) -> str:
        if isinstance(self.length, str):
            return f"date_trunc('{self.length}', {time})"
        return f"round_down({time}, {interval(self.length)}, '{self.origin}')"


# These take a table of a stream's rows, which has the time of each in `at` and their order in `arrival`.

def range_window(rows: str, length: Length | None, slide: Slide | None = None) -> str:
    end = slide.last("now.e") if slide else "now.e"
    start = f" AND at >= {end} - {interval(length)}" if length else ""
    return f"(SELECT * FROM {rows} w WHERE at < {end}{start})"


def rows_window(rows: str, partition: str, count: int, length: int | None) -> str:
    return (f"(SELECT * FROM (SELECT *, row_number() OVER ({partition} ORDER BY at DESC, arrival DESC) AS age "
            f"FROM {range_window(rows, length)} w) w WHERE age <= {count})")


def session_window(rows: str, partition: str, gap: int, longest: int | None, tick: int) -> str:
    limit = interval(longest) if longest else "NULL"
    opened = f"SELECT *, session_start(at, {interval(gap)}, {limit}) OVER ({partition} ORDER BY at) FROM {rows} w"
    closed = (f"SELECT *, least(max(at) OVER ({partition}, session_start) + {interval(gap)}, "
              f"session_start + {limit}::interval) AS closes FROM ({opened}) w")
    return f"(SELECT * FROM ({closed}) w WHERE closes >= now.e - {interval(tick)} AND closes < now.e)"


def table_version(table: str) -> str:
    return f"(SELECT * FROM {table}_versions WHERE since < now.e AND now.e <= until)"


def evaluations(form: str, streams: set[str], tick: int, slides: list[Slide | None]) -> str:
    """The ends of the instants at which a query is evaluated, each with that of the next."""
    earliest = ", ".join(f"(SELECT min(at) FROM {stream}_rows)" for stream in sorted(streams))
    first = f"{Slide(tick).last(f'least({earliest})')} + {interval(tick)}"
    due = " OR ".join(f"e = {slide.last('e')}" if slide else "true" for slide in slides) or "true"
    if form == "relation":
        due += f" OR e = {first}"
    return (f"SELECT e, lead(e) OVER (ORDER BY e) AS next "
            f"FROM generate_series({first}, (SELECT max(clock) FROM steps), {interval(tick)}) e WHERE {due}")


def output(form: str, select: str, columns: list[str], times: str, tick: int) -> str:
    """All the rows of a stream after their instant, or of a relation after the period during which it holds them."""
    names = ", ".join(columns)
    current = f"SELECT e - {interval(tick)} AS instant, {names} FROM r"
    previous = f"SELECT next - {interval(tick)} AS instant, {names} FROM r WHERE next IS NOT NULL"
    rows = {"ISTREAM": f"{current} EXCEPT ALL {previous}", "DSTREAM": f"{previous} EXCEPT ALL {current}",
            "relation": f"SELECT tstzrange(e, next) AS period, {names} FROM r"}
    return (f"WITH r AS (SELECT * FROM ({times}) now, LATERAL (SELECT * FROM ({as_plain(select)}) q OFFSET 0) q) "
            + rows.get(form, current))
