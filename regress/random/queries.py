"""Random continuous queries: windows, streams made by other queries, views, and the forms of output."""
from dataclasses import dataclass, field

import reference
from data import STREAM_COLUMNS, STREAMS
from dice import Place, part
from expressions import KINDS, Value
from reference import Slide, as_cql, either, interval
from selects import Select, Selects, Source, select_list

OPERATORS = ["RSTREAM", "ISTREAM", "DSTREAM"]
HOUR = 3600000


@dataclass(frozen=True)
class Stream:
    name: str  # in CQL
    rows: str  # in plain SQL
    columns: dict[str, str]
    ordered: bool  # whether the order of rows within an instant is defined


@dataclass
class Statement:
    """A query that is evaluated at times of its own: one that is registered, or any that gives a stream."""
    name: str
    tick: int
    form: str
    base_streams: set[str] = field(default_factory=set)
    select: Select = Select("", [])
    slides: list[Slide | None] = field(default_factory=list)  # one for each window

    def reference_table(self) -> str:
        times = reference.evaluations(self.form, self.base_streams, self.tick, self.slides)
        rows = reference.output(self.form, self.select.sql, list(self.select.columns), times, self.tick)
        return f"CREATE TEMP TABLE {self.name}_expected AS {rows}"

    def expected(self, clock: str) -> str:
        """What its table holds once time has reached the clock."""
        if self.form == "relation":
            return f"SELECT {', '.join(self.select.columns)} FROM {self.name}_expected WHERE period @> {clock}"
        return f"SELECT * FROM {self.name}_expected WHERE instant + {interval(self.tick)} <= {clock}"

    def cql(self, prefix_form: bool = False) -> str:
        text = as_cql(self.select.sql)
        if self.form not in OPERATORS:
            return text
        if prefix_form and text.startswith("SELECT r") and text.count("SELECT") == text.count(" FROM ") == 1:
            return text.replace("SELECT ", f"SELECT {self.form}(").replace(" FROM ", ") FROM ")
        return f"{self.form}({text})"


class Query(Selects):
    """A query, as the calls that define it and the plain statements that work out its answer."""

    def __init__(self, name: str, seed: str, calendar: bool, simplified: frozenset[Place] = frozenset()) -> None:
        super().__init__(seed, simplified)
        self.name = name
        self.calendar = calendar
        self.definitions: list[str] = []
        self.statements: list[Statement] = []
        self.ctes: list[str] = []
        self.reusable: list[tuple[str, Select]] = []
        self.current = Statement("", 0, "")
        forms = ["RSTREAM", "RSTREAM", "ISTREAM", "ISTREAM", "DSTREAM", "relation", "relation", "stream", "stream"]
        tick = HOUR if calendar else self.pick([1000, 1000, 1000, 2000, 500, 250])
        self.main = self.register(self.generate(Statement(name, tick, self.pick(forms))))

    def size(self) -> int:
        return sum(map(len, self.definitions))

    @property
    def tick(self) -> int:
        return self.current.tick

    def register(self, statement: Statement) -> Statement:
        arguments = f"'{statement.name}', $${statement.cql(self.chance(30))}$$, tick => '{statement.tick} ms'"
        self.definitions.append(f"SELECT dsms.register_query({arguments})")
        return statement

    @part
    def generate(self, statement: Statement) -> Statement:
        enclosing, self.current = self.current, statement
        statement.select = self.standalone(statement.form == "stream")
        enclosing.base_streams |= statement.base_streams
        self.statements.append(statement)
        self.current = enclosing
        return statement

    @part
    def standalone(self, stream: bool) -> Select:
        """A SELECT with a WITH clause of its own, if it needs one."""
        enclosing = self.ctes, self.reusable
        self.ctes, self.reusable = [], []
        if stream:
            select = self.stream_select()
        elif self.chance(4):
            select = self.block(self.unwindowed(self.base_stream(), None), None, None, grouped=True)
        else:
            select = self.select(True)
        with_clause = either(f"WITH {', '.join(self.ctes)} ", "") if self.ctes else ""
        self.ctes, self.reusable = enclosing
        return Select(with_clause + select.sql, select.kinds)

    def named(self, name: str, cql: str) -> str:
        """Makes a query into something that FROM can read."""
        way = self.pick(["subquery", "view", "CTE"])
        if way == "subquery":
            return f"({cql})"
        if way == "view":
            self.definitions.append(f"SELECT dsms.create_view('{name}', $${as_cql(cql)}$$)")
        else:
            self.ctes.append(f"{name} AS ({cql})")
        return name

    @part
    def relation(self, windowed: bool) -> Source:
        shape = self.weighted((12, "window"), (0 if windowed else 8, "table"), (3, "nested"), (3, "again"))
        if shape == "table":
            return self.table()
        if shape == "again" and self.reusable:
            name, select = self.pick(self.reusable)
        elif shape == "nested" and self.may_nest():
            name, select = self.nested_relation()
        else:
            stream = self.stream()
            return self.aliased(self.window(stream), stream.columns)
        return self.aliased(either(name, f"({select.sql})"), select.columns)

    @part
    def nested_relation(self) -> tuple[str, Select]:
        name = self.new_name(f"{self.name}_")
        if self.chance(20):
            # It has a value from the first instant of the query that reads it.
            statement = self.register(self.generate(Statement(name, self.tick, "relation", self.current.base_streams)))
            self.current.slides += statement.slides
            select = Select(statement.expected("now.e"), statement.select.kinds)
        else:
            select = self.standalone(False)
            name = self.named(name, select.sql)
        self.reusable.append((name, select))
        return name, select

    @part
    def base_stream(self) -> Stream:
        name = self.pick(STREAMS)
        self.current.base_streams.add(name)
        columns = {column: KINDS[kind] for column, kind in STREAM_COLUMNS.items()}
        return Stream(name, f"{name}_rows", columns | {"ts": "time"}, True)

    @part
    def stream(self) -> Stream:
        shape = self.weighted((16, "base"), (1, "filtered"), (2, "inside"), (1, "registered"))
        if shape == "base" or not self.may_nest():
            return self.base_stream()
        name = self.new_name(f"{self.name}_")
        if shape == "filtered":
            return self.filtered_stream(name)
        form, finer = self.pick(OPERATORS + ["stream"]), max(250, self.tick // 2)
        if shape == "registered":
            statement = self.register(self.generate(Statement(name, self.pick([self.tick, finer]), form)))
        else:
            statement = self.generate(Statement(name, self.tick, form))
            name = self.named(name, statement.cql())
        rows = f"(SELECT *, instant AS at FROM {statement.name}_expected)"
        return Stream(name, rows, statement.select.columns | {"instant": "time"}, False)

    @part
    def filtered_stream(self, name: str) -> Stream:
        base = self.base_stream()
        source = self.aliased(either(base.name, base.rows), base.columns)
        values = [self.output(source.scope, "", False) for _ in range(2 + self.below(3))]
        select = Select(f"SELECT {either('', 'at, arrival, ')}{select_list(values)} FROM {source.sql} "
                        f"WHERE {self.condition(source.scope, False)}", [value.kind for value in values])
        return Stream(self.named(name, select.sql), f"({select.sql})", select.columns, True)

    @part
    def length(self) -> int:
        return self.tick * self.pick([1, 2, 3, 4, 5, 8])

    def spelled(self, length: int) -> str:
        return f"{length} MILLISECONDS" if length % 1000 else f"{length // 1000} SECONDS"

    @part
    def window(self, stream: Stream) -> str:
        if self.chance(50) and self.calendar:
            return self.calendar_window(stream)
        shape = self.weighted((6, "range"), (5, "slide"), (2, "now"), (1, "unbounded"), (2, "rows"), (3, "partition"),
                              (3 if stream.name in STREAMS else 0, "session"))
        length, slide = self.length(), None
        keys = [name for name in stream.columns if name not in ("ts", "instant")]
        partition = "PARTITION BY " + ", ".join(self.sample(keys, self.pick([1, 1, 2])))
        limit = self.length() if self.chance(50) else None
        count = self.pick([1, 2, 3, 7])
        if shape == "slide":
            step = limit or length
            slide = Slide(step, self.pick(["epoch", "epoch", "1960-01-01 01:00:00+00", "2030-01-01 07:00:00+00"]))
            cql = f"RANGE {self.spelled(length)} SLIDE {self.spelled(step)}"
            if slide.origin != "epoch":
                cql = f"RANGE BY '{length} ms' SLIDE BY '{step} ms' START AT '{slide.origin}'"
            plain = reference.range_window(stream.rows, length, slide)
        elif shape == "now":
            cql, plain = "NOW", reference.range_window(stream.rows, self.tick)
        elif shape == "unbounded":
            cql, plain = f"{self.pick(['RANGE', 'ROWS'])} UNBOUNDED", reference.range_window(stream.rows, None)
        elif shape == "rows" and stream.ordered:
            cql, plain = f"ROWS {count}", reference.rows_window(stream.rows, "", count, None)
        elif shape == "partition" and stream.ordered:
            cql = f"{partition} ROWS {count}" + (f" RANGE {self.spelled(limit)}" if limit else "")
            plain = reference.rows_window(stream.rows, partition, count, limit)
        elif shape == "session":
            cql = f"{partition} SESSION {self.spelled(length)}" + (f" MAX {self.spelled(limit)}" if limit else "")
            plain = reference.session_window(stream.rows, partition, length, limit, self.tick)
        else:
            cql, plain = f"RANGE {self.spelled(length)}", reference.range_window(stream.rows, length)
        self.current.slides.append(slide)
        return either(f"{stream.name} [{cql}]", plain)

    @part
    def calendar_window(self, stream: Stream) -> str:
        length = self.pick(["day", "day", "week", "month"])
        slide = self.pick([Slide("day"), Slide(length), None])
        self.current.slides.append(slide)
        cql = f"RANGE 1 {length}" + (f" SLIDE 1 {slide.length}" if slide else "")
        return either(f"{stream.name} [{cql}]", reference.range_window(stream.rows, length, slide))

    def unwindowed(self, stream: Stream, length: int | None) -> Source:
        """A stream with no window, which here stands for its rows of the last `length`, or for all of them."""
        self.current.slides.append(None)
        return self.aliased(either(stream.name, reference.range_window(stream.rows, length)), stream.columns)

    @part
    def stream_select(self, kinds: list[str] | None = None) -> Select:
        self.subqueries_left -= 1
        shape = self.weighted((6, "rows"), (1, "union"), (0 if kinds else 3, "over"))
        if shape == "over":
            return self.over_stream()
        if shape == "union" and self.may_nest():
            left = self.stream_select(kinds)
            return Select(f"({left.sql}) UNION ALL ({self.stream_select(left.kinds).sql})", left.kinds)
        source = self.unwindowed(self.stream(), self.tick)
        for _ in range(self.pick([0, 0, 1, 1, 2])):
            source = self.join(source, ["JOIN", "LEFT JOIN"], False)
        values = self.outputs(source.scope, kinds, True)
        return Select(f"SELECT {select_list(values)} FROM {source.sql}{self.where(source)}",
                      [value.kind for value in values])

    @part
    def over_stream(self) -> Select:
        source = self.unwindowed(self.base_stream(), None)
        partition = f"PARTITION BY {self.key(source.scope).sql} " if self.chance(70) else ""
        if self.chance(40):
            order, functions = "ts", ["rank()", "dense_rank()"]
            frames = ["", f" RANGE {interval(self.length())} PRECEDING"]
        else:
            order, functions = either("ts", "ts, arrival"), ["row_number()", "lag({0})", "lag({0}, 2, {1})"]
            frames = [" ROWS 2 PRECEDING", " ROWS UNBOUNDED PRECEDING", " ROWS BETWEEN 1 PRECEDING AND CURRENT ROW"]
        values: list[Value] = self.sample(source.scope, 1 + self.below(2))
        values += [self.window_function(source.scope, f"{partition}ORDER BY {order}", frames, functions)
                   for _ in range(1 + self.below(2))]
        where = f" WHERE {self.condition(source.scope, False)}" if self.chance(30) else ""
        select = Select(f"{select_list(values)} FROM {source.sql}{where}", [value.kind for value in values])
        newest = (f"SELECT {', '.join(select.columns)} FROM (SELECT at, {select.sql}) history "
                  f"WHERE at >= now.e - {interval(self.tick)}")
        return Select(either(f"SELECT {select.sql}", newest), select.kinds)
