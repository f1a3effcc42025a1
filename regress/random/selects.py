"""Random SELECTs over relations. Every order that matters is total, up to rows that cannot be told apart."""
import re
from dataclasses import dataclass

from data import TABLES
from dice import part
from expressions import COMPARISONS, KINDS, WITHOUT_EXTREMES, Expressions, Scope, Value
from reference import either, table_version

JOINS = ["JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
FRAMES = ["", " ROWS 2 PRECEDING", " ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING", " GROUPS 1 PRECEDING",
          " RANGE BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"]
WINDOW_FUNCTIONS = ["row_number()", "rank()", "dense_rank()", "ntile(3)", "lag({0})", "lead({0}, 2)",
                    "first_value({0})", "last_value({0})"]


@dataclass(frozen=True)
class Select:
    """A SELECT whose columns are named c1, c2 and so on."""
    sql: str
    kinds: list[str]

    @property
    def columns(self) -> dict[str, str]:
        return {f"c{n}": kind for n, kind in enumerate(self.kinds, 1)}


@dataclass(frozen=True)
class Source:
    """All or part of a FROM clause."""
    sql: str
    scope: Scope
    conditions: tuple[str, ...] = ()  # for the WHERE clause


def select_list(values: Scope) -> str:
    return ", ".join(f"{value.sql} AS c{n}" for n, value in enumerate(values, 1))


class Selects(Expressions):
    names_used = 0
    subqueries_left = 4

    def relation(self, windowed: bool) -> Source:
        """One item of a FROM clause, which reads a stream if `windowed`."""
        raise NotImplementedError

    def new_name(self, prefix: str) -> str:
        self.names_used += 1
        return f"{prefix}{self.names_used}"

    def aliased(self, item: str, columns: dict[str, str]) -> Source:
        alias = self.new_name("r")
        return Source(f"{item} {alias}", [Value(f"{alias}.{name}", kind) for name, kind in columns.items()])

    @part
    def table(self) -> Source:
        name = self.pick(list(TABLES))
        columns = {column: KINDS[kind] for column, kind in TABLES[name].items()}
        return self.aliased(either(name, table_version(name)), columns)

    def may_nest(self) -> bool:
        return self.subqueries_left > 0

    @part
    def select(self, windowed: bool, kinds: list[str] | None = None, outer: Scope | None = None) -> Select:
        self.subqueries_left -= 1
        shape = self.weighted((32, "plain"), (4, "set operation"), (2, "top of each group"), (1, "recursive"))
        if shape == "recursive" and kinds in (None, ["int"]):
            start = f"SELECT c1::bigint % 5 FROM ({self.select(windowed, ['int'], outer).sql}) start"
            union = self.pick(["UNION", "UNION ALL"])
            return Select(f"SELECT * FROM (WITH RECURSIVE up(c1) AS ({start} {union} SELECT c1 + 2 FROM up "
                          f"WHERE c1 < 3) TABLE up) climbed", ["int"])
        if shape == "set operation" and self.may_nest():
            left = self.select(windowed, kinds, outer)
            right = self.select(self.chance(70), left.kinds, outer)
            operator = self.pick(["UNION", "EXCEPT", "INTERSECT"]) + self.pick([" ALL", ""])
            limit = self.top(list(left.columns)) if self.chance(15) else ""
            return Select(f"({left.sql}) {operator} ({right.sql}){limit}", left.kinds)
        block = self.block(self.joins(windowed, outer), kinds, outer)
        return self.top_of_each_group(block) if shape == "top of each group" and not kinds else block

    @part
    def joins(self, windowed: bool, outer: Scope | None) -> Source:
        source = self.relation(windowed)
        correlated = self.chance(8) and bool(outer)
        if correlated:
            inner = self.block(source, None, outer)
            source = self.aliased(f"({inner.sql})", inner.columns)
        for _ in range(self.weighted((11, 0), (7, 1), (2 if self.may_nest() else 0, 2))):
            source = self.join(source, JOINS, correlated)
        return source

    @part
    def join(self, left: Source, kinds: list[str], correlated: bool) -> Source:
        """A longest-prefix join cannot take a left side that depends on an outer row."""
        shape = self.weighted((16, "on"), (2, "lateral"), (1, "function"), (0 if correlated else 2, "longest prefix"))
        if shape == "function":
            call = self.pick(["generate_series(1, (<int> % 4)::integer)", "unnest(ARRAY[<int>, <int>])"])
            right = self.aliased(self.fill(call, left.scope, 0), {"i": "int"})
            joined = self.pick(["CROSS JOIN {}(i)", "LEFT JOIN {}(i) ON true"]).format(right.sql)
        elif shape == "lateral" and self.may_nest():
            inner = self.select(False, outer=left.scope)
            right = self.aliased(f"LATERAL ({inner.sql})", inner.columns)
            joined = self.pick(["CROSS JOIN {}", "LEFT JOIN {} ON true"]).format(right.sql)
        elif shape == "longest prefix":
            right, address = self.table(), self.expression(left.scope, "inet", 0)
            alias = right.sql.split()[-1]
            longest = f"(SELECT max(masklen({alias}.net)) FROM {right.sql} WHERE {address} <<= {alias}.net)"
            test = either(f"dsms.longest_prefix({address}, {alias}.net)",
                          f"{address} <<= {alias}.net AND masklen({alias}.net) = {longest}")
            joined = f"{self.pick(['JOIN', 'LEFT JOIN'])} {right.sql} ON {test}"
        else:
            return self.ordinary_join(left, self.pick(kinds), self.relation(False))
        return Source(f"{left.sql} {joined}", left.scope + right.scope, left.conditions)

    @part
    def ordinary_join(self, left: Source, kind: str, right: Source) -> Source:
        scope = left.scope + right.scope
        names = [value.sql.split(".")[1] for value in left.scope]
        shared = [Value(name, a.kind) for name, a in zip(names, left.scope) for b in right.scope
                  if names.count(name) == 1 and b.sql.endswith(f".{name}") and a.kind == b.kind and name != "instant"]
        if self.chance(15) and shared:
            column, alias = self.pick(shared), self.new_name("r")
            return Source(f"{left.sql} {kind} {right.sql} USING ({column.sql}) AS {alias}",
                          [Value(f"{alias}.{column.sql}", column.kind)] * 4 + scope, left.conditions)
        link = self.link(left.scope, right.scope, equality=kind == "FULL JOIN")
        if self.chance(10):
            return Source(f"{left.sql} CROSS JOIN {right.sql}", scope, left.conditions + (link,))
        if self.chance(8):
            link += f" AND {self.condition(self.pick([right.scope, left.scope]), self.may_nest())}"
        return Source(f"{left.sql} {kind} {right.sql} ON {link}", scope, left.conditions)

    @part
    def where(self, source: Source, outer: Scope | None = None) -> str:
        tests = list(source.conditions)
        if self.chance(45):
            tests.append(self.condition(source.scope, self.may_nest()))
        if outer:
            tests.append(self.link(source.scope, outer))
        return " WHERE " + " AND ".join(tests) if tests else ""

    @part
    def outputs(self, scope: Scope, kinds: list[str] | None, subqueries: bool) -> Scope:
        wanted = kinds or [""] * (1 + self.below(4))
        return [self.output(scope, kind, subqueries and self.may_nest()) for kind in wanted]

    @part
    def block(self, source: Source, kinds: list[str] | None, outer: Scope | None, grouped: bool = False) -> Select:
        clauses = f"FROM {source.sql}{self.where(source, outer)}"
        scope, shown = source.scope, None
        if self.chance(45) or grouped:
            grouping, scope = self.grouping(scope)
            clauses, shown = clauses + grouping, scope
        if self.chance(8):
            shown = scope = self.with_window_functions(scope)
        computed = self.chance(25)
        # The select list of an EXISTS is never evaluated, so a window there would not count as the query's.
        subqueries = outer is None or kinds is not None
        values = shown if shown and not kinds and not computed else self.outputs(scope, kinds, subqueries)
        if self.chance(15) and outer:
            values = values[:-1] + [self.output(scope + outer, values[-1].kind, False)]
        if self.chance(3) and not kinds:
            values = values + [Value(self.fill("unnest(ARRAY[<int>, 7])", scope, 0), "int")]
        names = [f"c{n + 1}" for n in range(len(values))]
        ending = self.weighted((14, ""), (2, "DISTINCT"), (1, "DISTINCT ON"), (3, "LIMIT"))
        start = "DISTINCT " if ending == "DISTINCT" else ""
        if ending == "DISTINCT ON":
            start = "DISTINCT ON (c1) "
            clauses += f" ORDER BY c1, {self.ordering(names)}"
        elif ending == "LIMIT":
            clauses += self.top(names + [value.sql for value in self.sample(scope, self.below(2))])
        return Select(f"SELECT {start}{select_list(values)} {clauses}", [value.kind for value in values])

    @part
    def grouping(self, scope: Scope) -> tuple[str, Scope]:
        keys = list(dict.fromkeys(self.key(scope) for _ in range(self.pick([0, 1, 1, 1, 2, 2]))))
        results = keys + [self.aggregate(scope) for _ in range(1 + self.below(3))]
        listed = ", ".join(key.sql for key in keys)
        clause = f" GROUP BY {listed or '()'}"
        if self.chance(15) and keys:
            sets = ["ROLLUP ({0})", "CUBE ({0})", "GROUPING SETS (({0}), ({1}), ())", "GROUPING SETS (({0}), ({1}))"]
            clause = " GROUP BY " + self.pick(sets).format(listed, keys[-1].sql)
            results.append(Value(f"grouping({listed})", "int"))
        if self.chance(20):
            clause += f" HAVING {self.condition(results + [self.aggregate(scope)], self.may_nest())}"
        return clause, results

    @part
    def with_window_functions(self, scope: Scope) -> Scope:
        kept = self.sample(scope, 1 + self.below(3))
        partition = f"PARTITION BY {kept[0].sql} " if self.chance(60) else ""
        window = f"{partition}ORDER BY {self.ordering([value.sql for value in kept])}"
        return kept + [self.window_function(kept, window, FRAMES, WINDOW_FUNCTIONS) for _ in range(1 + self.below(2))]

    @part
    def top(self, keys: list[str]) -> str:
        count = self.pick([1, 2, 3, 5] * 5 + [0])
        if self.chance(15):
            return f" ORDER BY {self.ordering(keys[:1])} FETCH FIRST {count} ROWS WITH TIES"
        return f" ORDER BY {self.ordering(keys)} LIMIT {count}{self.pick(['', '', '', ' OFFSET 1', ' OFFSET 3'])}"

    @part
    def top_of_each_group(self, rows: Select) -> Select:
        function = self.pick(["row_number", "rank", "dense_rank"])
        keys = list(rows.columns) if function == "row_number" else list(rows.columns)[-1:]
        rank = f"c{len(rows.kinds) + 1}"
        ranked = (f"SELECT *, {function}() OVER (PARTITION BY c1 ORDER BY {self.ordering(keys)}) AS {rank} "
                  f"FROM ({rows.sql}) unranked")
        bound = self.pick(["= 1", "<= 2", "< 4", "= 2"])
        return Select(f"SELECT * FROM ({ranked}) ranked WHERE {rank} {bound}", rows.kinds + ["int"])

    @part
    def subquery_value(self, scope: Scope, kind: str) -> str:
        # After grouping, a subquery may mention the plain grouping columns only.
        outer = [value for value in scope if re.fullmatch(r"\w+\.\w+", value.sql)]
        if kind != "bool":
            return self.scalar_subquery(kind, outer if self.chance(60) else None)
        shape = self.pick(["EXISTS", "NOT EXISTS", "IN", "NOT IN", "ANY", "ALL", "scalar"])
        if shape.endswith("EXISTS"):
            return f"({shape} ({self.select(False, outer=outer if self.chance(90) else []).sql}))"
        tested = self.sample(scope, 2 if self.chance(20) and shape.endswith("IN") else 1)
        correlation = outer if self.chance(35) else None
        operator = shape if shape.endswith("IN") else f"{self.pick(COMPARISONS)} {shape}"
        if shape == "scalar":
            return f"({tested[0].sql} {operator.split()[0]} {self.scalar_subquery(tested[0].kind, correlation)})"
        rows = self.select(False, [value.kind for value in tested], correlation)
        return f"(({', '.join(value.sql for value in tested)}) {operator} ({rows.sql}))"

    @part
    def scalar_subquery(self, kind: str, outer: Scope | None) -> str:
        self.subqueries_left -= 1
        source = self.joins(False, outer)
        rest = f"FROM {source.sql}{self.where(source, outer)}"
        value = self.expression(source.scope, kind, 1)
        if self.chance(25) or kind in WITHOUT_EXTREMES:
            return f"(SELECT {value} {rest} ORDER BY {self.ordering(['1'])} LIMIT 1)"
        if self.chance(20) and kind == "int":
            return f"cardinality(ARRAY(SELECT {value} {rest}))"
        calls = {"int": ["count(*)", "count(DISTINCT {})"], "numeric": ["sum({})"], "float": ["sum({})"]}
        return f"(SELECT {self.pick(calls.get(kind, []) + ['max({})', 'min({})']).format(value)} {rest})"
