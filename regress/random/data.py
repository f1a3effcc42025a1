"""The streams and tables that random queries read, and what happens to them step by step."""
import random
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

STREAM_COLUMNS = {"k": "integer", "h": "smallint", "b": "bigint", "n": "numeric(8, 2)", "f": "float8", "r": "real",
                  "x": "text", "a": "inet", "flag": "boolean", "d": "interval", "j": "jsonb"}
STREAMS = ["s1", "s2", "s3"]
TABLES = {"t1": {"k": "integer", "b": "bigint", "x": "text", "net": "cidr", "n": "numeric(8, 2)"},
          "t2": {"k": "integer", "h": "smallint", "v": "varchar(40)", "net": "cidr", "f": "float8", "j": "jsonb"}}

# Few values, so that rows meet. The floats add up without rounding, in any order.
WORDS = ["a", "b", "ab", "B", "", "é", "a rather long piece of text"]
FLOATS = ["1", "2", "0.25", "-1.5", "0", "-0", "3", "100.5"]
NETWORKS = ["10.1.0.0/16", "10.0.0.0/8", "10.1.1.0/24", "10.2.0.0/16", "10.1.1.1/32", "0.0.0.0/0", "fd00::/16"]
VALUES = {
    "integer": ["1", "2", "3", "0", "4", "-1"],
    "smallint": ["1", "2", "0", "5", "-3", "7", "12"],
    "bigint": ["1", "2", "3", "10", "-7", "5000000000", "-5000000001"],
    "numeric(8, 2)": ["1", "2", "0.5", "-2.25", "0", "3.1", "99999.99"],
    "float8": FLOATS,
    "real": FLOATS,
    "text": WORDS,
    "varchar(40)": WORDS,
    "inet": ["10.1.1.1", "10.1.2.3", "10.2.0.1", "192.168.0.1", "10.1.1.1/24", "fd00::1", "::ffff:10.1.1.1"],
    "cidr": NETWORKS,
    "boolean": ["true", "false"],
    "interval": ["1 day", "24 hours", "1 s", "-2 s", "1 month", "30 days"],
    "jsonb": ["1", "1.0", "[1, 2]", '"a"', '{"a": 1}', "null"],
}
ODD_VALUES = {"float8": ["NaN", "Infinity", "-Infinity"], "real": ["NaN", "Infinity"], "numeric(8, 2)": ["NaN"]}

# Some runs cross the Unix epoch or PostgreSQL's, where rounding towards zero would go wrong.
STARTS = [datetime(2020, 3, 1, 8, 0, 0), datetime(1999, 12, 31, 23, 59, 51), datetime(1969, 12, 31, 23, 59, 49)]
SECONDS = 24

# In a calendar run, a second stands for three hours, and the zone's clocks change on the second day.
TIME_ZONE = "America/New_York"
CALENDAR_STARTS = [datetime(2020, 3, 7, 1, 0, 0), datetime(2020, 10, 30, 22, 0, 0)]


@dataclass(frozen=True)
class Event:
    """A row for a stream, or a statement that changes a table, with @ for the table's name."""
    step: int
    target: str
    sql: str


@dataclass(frozen=True)
class Data:
    """In step n its events happen, and then every stream's clock is advanced to clocks[n]."""
    clocks: list[str]
    events: list[Event]


def declaration(columns: dict[str, str]) -> str:
    return ", ".join(f"{name} {kind}" for name, kind in columns.items())


class DataGenerator:
    def __init__(self, seed: int, calendar: bool, scale: int) -> None:
        self.random = random.Random(seed)
        self.start = self.random.choice(CALENDAR_STARTS if calendar else STARTS).replace(tzinfo=timezone.utc)
        self.second = timedelta(hours=3) if calendar else timedelta(seconds=1)
        self.scale = scale
        self.null_share = self.random.choice([0, 0.1, 0.1, 0.3])
        self.variety = self.random.choice([3, 5, 10, 10])
        self.odd_share = self.random.choice([0, 0, 0.05])

    def generate(self) -> Data:
        ends = [quarter / 4 for quarter in sorted(self.random.sample(range(4, 4 * SECONDS), 4))] + [SECONDS + 12]
        events = [row for stream in STREAMS for row in self.stream_rows(stream, ends)]
        for table in TABLES:
            rows = self.random.choice([0, 4, 6, 6, 8, 8]) * self.scale
            events += [Event(0, table, self.insertion(table)) for _ in range(rows)]
            events += [Event(self.random.randrange(1, len(ends)), table, self.change(table)) for _ in range(7)]
        self.random.shuffle(events)
        return Data([self.time(end) for end in ends], events)

    def time(self, seconds: float) -> str:
        return f"'{self.start + seconds * self.second}'"

    def value(self, kind: str) -> str:
        if self.random.random() < self.null_share:
            return "NULL"
        if kind in ("integer", "smallint") and self.random.random() > 1 / self.scale:
            return str(self.random.randrange(3 * self.scale))
        odd = kind in ODD_VALUES and self.random.random() < self.odd_share
        return f"'{self.random.choice(ODD_VALUES[kind] if odd else VALUES[kind][:self.variety])}'"

    def values(self, columns: dict[str, str]) -> str:
        return ", ".join(map(self.value, columns.values()))

    def stream_rows(self, stream: str, ends: list[float]) -> list[Event]:
        """Bursts and silences, with ties, duplicates, rows at the edges of instants, and rows sent a step early."""
        rows = []
        busy_seconds = self.random.sample(range(SECONDS), self.random.choice([5, 12, 20]))
        for _ in range(self.random.choice([10, 25, 35]) * self.scale):
            seconds = self.random.choice(busy_seconds) + self.random.choice([0, 0, 0.25, 0.5, 0.7, 0.999999])
            step = max(0, sum(end <= seconds for end in ends) - self.random.choice([0, 0, 0, 1]))
            row = Event(step, stream, f"{self.time(seconds)}, {self.values(STREAM_COLUMNS)}")
            rows += [row] * self.random.choice([1] * 9 + [2])
        return rows

    def insertion(self, table: str) -> str:
        return f"INSERT INTO @ VALUES ({self.values(TABLES[table])})"

    def change(self, table: str) -> str:
        column, kind = self.random.choice(list(TABLES[table].items()))
        condition = f"k IS NOT DISTINCT FROM {self.value('integer')}"
        return self.random.choices(
            [self.insertion(table), f"UPDATE @ SET {column} = {self.value(kind)} WHERE {condition}",
             "UPDATE @ SET k = k + 1", f"DELETE FROM @ WHERE {condition}", "TRUNCATE @"], [8, 5, 1, 4, 1])[0]
