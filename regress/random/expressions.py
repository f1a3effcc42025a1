"""Random expressions, aggregates and window functions, each with one right answer and no way to fail."""
import re
from dataclasses import dataclass

from data import NETWORKS, WORDS
from dice import Dice, part


@dataclass(frozen=True)
class Value:
    sql: str
    kind: str  # a key of LITERALS; values of one kind can be compared


Scope = list[Value]

KINDS = {"integer": "int", "smallint": "int", "bigint": "int", "numeric(8, 2)": "numeric", "float8": "float",
         "real": "float", "text": "text", "varchar(40)": "text", "inet": "inet", "cidr": "inet", "boolean": "bool",
         "interval": "interval", "jsonb": "jsonb"}
LITERALS = {
    "int": ["1", "2", "0", "3", "(-1)", "2::bigint", "5::smallint"] * 3 + ["NULL::integer"],
    "numeric": ["1.0", "0.5", "2.00", "(-2.25)"],
    "float": ["1::float8", "0.25::float8", "2::real"],
    "text": [f"'{word}'::text" for word in WORDS],
    "inet": [f"inet '{network}'" for network in NETWORKS],
    "bool": ["true", "true", "false"] * 3 + ["NULL::boolean"],
    "time": ["timestamptz '2000-01-01 00:00:00+00'", "timestamptz '1970-01-01 00:00:01+00'"],
    "interval": ["interval '1 day'", "interval '1 s'"],
    "jsonb": ["jsonb '1'", "jsonb '[1, 2]'"],
}
NUMBERS = ["int", "numeric", "float"]
WITHOUT_EXTREMES = ["bool", "jsonb"]
COMPARISONS = ["=", "<", ">", "<=", ">=", "<>"]

# In these templates <kind> is an operand, and <same> one of the result's kind. Equal values can look different, as
# 1.0 and 1.00 do. A group may keep either, so nothing here tells them apart.
ANY_KIND = ["coalesce(<same>, <same>)", "CASE WHEN <bool> THEN <same> ELSE <same> END", "nullif(<same>, <same>)",
            "CASE <int> WHEN 1 THEN <same> WHEN 2 THEN <same> END", "greatest(<same>, <same>)", "least(<same>, <same>)"]
FUNCTIONS = {
    "int": ["(<int> + <int>)", "(<int> - <int>)", "(<int> * 3)", "(<int> / 2)", "(<int> % 3)", "(- <int>)",
            "abs(<int>)", "(<int> / nullif(<int>, 0))", "(<int> & 6)", "length(<text>)", "masklen(<inet>)",
            "family(<inet>)", "<bool>::integer", "<int>::bigint"],
    "numeric": ["(<numeric> + <numeric>)", "(<numeric> - <int>)", "(<numeric> * 1.5)", "round(<numeric> / 3, 3)",
                "<int>::numeric", "round(<numeric>)", "abs(<numeric>)", "extract(second FROM <time>)"],
    "float": ["(<float> + <float>)", "(<float> - <float>)", "(<float> * 2)", "(- <float>)", "abs(<float>)",
              "(<int> % 100)::float8", "floor(<float>)", "<float>::float8"],
    "text": ["(<text> || <text>)", "upper(<text>)", "left(<text>, 1)", "<int>::text", "host(<inet>)",
             "concat(<text>, <int>)"],
    "inet": ["network(<inet>)::inet", "set_masklen(<inet>::inet, 16)", "network(set_masklen(<inet>::inet, 8))::inet"],
    "bool": ["(<bool> AND <bool>)", "(<bool> OR <bool>)", "(NOT <bool>)", "(<bool> IS NOT TRUE)", "(<text> LIKE 'a%')",
             "(<inet> <<= <inet>)", "(<inet> && <inet>)", "(<int> BETWEEN <int> AND <int>)", "(<int> IN (1, 3, <int>))",
             "(<int> NOT IN (2, <int>))", "(<text> = ANY (ARRAY['a', 'B']))", "((<int>, <text>) < (<int>, <text>))"],
    "time": ["(<time> + interval '1 s')", "(<time> - interval '1500 ms')", "date_trunc('second', <time>)"],
    "interval": ["(<interval> + <interval>)", "(- <interval>)", "(<time> - <time>)"],
    "jsonb": ["(<jsonb> -> 'a')", "to_jsonb(<int>)", "(<jsonb> || <jsonb>)"],
}

# The offset keeps a float that is a rounding error away from PostgreSQL's off the edge between two results.
ROUNDED = "round((@ + 0.0000123456789)::numeric, 3)"
# A call, the kind of its result, and what is done to the call, at @, once FILTER or OVER is attached.
AGGREGATES = [
    ("count(*)", "int", "@"), ("count(*)", "int", "@"), ("count(<any>)", "int", "@"),
    ("sum(<int>)", "numeric", "@"), ("sum(<int> % 100)", "numeric", "@"), ("sum(<numeric>)", "numeric", "@"),
    ("sum(<float>)", "float", "@"), ("avg(<int>)", "text", "@::text"), ("avg(<numeric>)", "numeric", "round(@, 6)"),
    ("avg(<float>)", "numeric", ROUNDED), ("var_samp(<int>)", "text", "@::text"),
    ("stddev_pop(<int>)", "numeric", "round(@, 6)"), ("var_pop(<numeric>)", "numeric", "round(@, 4)"),
    ("stddev(<float>)", "numeric", ROUNDED), ("bool_and(<bool>)", "bool", "@"), ("bool_or(<bool>)", "bool", "@"),
    ("bit_or(<int>)", "int", "@"), ("bit_and(<int>)", "int", "@"),
] + [(f"{name}(<{kind}>)", kind, "@") for name in ("min", "max") for kind in LITERALS if kind not in WITHOUT_EXTREMES]
AGGREGATES_OF_GROUPS = [
    ("count(DISTINCT <any>)", "int", "@"), ("count(DISTINCT <any>)", "int", "@"),
    ("count(DISTINCT (<any>, <any>))", "int", "@"), ("sum(DISTINCT <int>)", "numeric", "@"),
    ("avg(DISTINCT <numeric>)", "numeric", "round(@, 6)"), ("string_agg(DISTINCT <text>, ',')", "text", "@"),
    ("array_agg(DISTINCT <int>)", "text", "@::text"), ("mode() WITHIN GROUP (ORDER BY <text>)", "text", "@"),
    ("percentile_disc(0.5) WITHIN GROUP (ORDER BY <int>)", "int", "@"), ("regr_count(<float>, <float>)", "int", "@"),
    ("sum(<interval>)", "interval", "@"),
]


class Expressions(Dice):
    def subquery_value(self, scope: Scope, kind: str) -> str:
        raise NotImplementedError

    def fill(self, template: str, scope: Scope, depth: int, same: str = "") -> str:
        def operand(match: re.Match[str]) -> str:
            kind = self.pick(scope).kind if match[1] == "any" else same if match[1] == "same" else match[1]
            return self.expression(scope, kind, depth)
        return re.sub(r"<(\w+)>", operand, template)

    @part
    def expression(self, scope: Scope, kind: str, depth: int) -> str:
        columns = [value.sql for value in scope if value.kind == kind]
        if self.chance(45) and depth > 0:
            return self.fill(self.pick(FUNCTIONS[kind] * 2 + ANY_KIND), scope, depth - 1, kind)
        if kind == "bool" and self.chance(70) and depth >= 0:
            return self.comparison(scope, depth - 1)
        return self.pick(LITERALS[kind] if self.chance(12) or not columns else columns)

    @part
    def comparison(self, scope: Scope, depth: int) -> str:
        left = self.pick(scope)
        if self.chance(12):
            return f"({left.sql} IS {self.pick(['NOT NULL', 'NULL'])})"
        kind = self.pick(NUMBERS) if self.chance(15) and left.kind in NUMBERS else left.kind
        others = [value for value in scope if value != left]
        right = self.expression(others, kind, depth) if self.chance(40) and others else self.pick(LITERALS[kind])
        lenient = ["<>", "<>", "IS DISTINCT FROM", "IS DISTINCT FROM"]  # or too many answers would be empty
        return f"({left.sql} {self.pick(COMPARISONS + lenient)} {right})"

    @part
    def condition(self, scope: Scope, subqueries: bool) -> str:
        if not (self.chance(45) and subqueries):
            return self.expression(scope, "bool", 2) if self.chance(40) else self.comparison(scope, 1)
        test = self.subquery_value(scope, "bool")
        return self.pick(["{0}", "{0}", "({0} AND {1})", "({0} OR {1})"]).format(test, self.comparison(scope, 0))

    @part
    def output(self, scope: Scope, kind: str, subqueries: bool) -> Value:
        """An item of a select list, of any kind if that is empty."""
        column = self.pick(scope)
        kind = kind or column.kind
        if self.chance(7) and subqueries:
            return Value(self.subquery_value(scope, kind), kind)
        return Value(self.expression(scope, kind, 2), kind) if self.chance(30) or kind != column.kind else column

    @part
    def key(self, scope: Scope) -> Value:
        column = self.pick(scope)
        computed = {"int": "({} % 2)", "text": "left({}, 1)", "inet": "set_masklen({}::inet, 8)"}
        if self.chance(20) and column.kind in computed:
            return Value(computed[column.kind].format(column.sql), column.kind)
        return column

    @part
    def link(self, left: Scope, right: Scope, equality: bool = False) -> str:
        """A join condition: equality, a range or a subnet test, or several."""
        pairs = [(a, b) for a in left for b in right if a.kind == b.kind]
        if not pairs:
            return "true"
        kind = self.pick(sorted({a.kind for a, _ in pairs}) + [a.kind for a, _ in pairs if a.kind == "int"][:3])
        a, b = self.pick([pair for pair in pairs if pair[0].kind == kind])
        other = self.pick([value for value in right if value.kind == kind])
        if self.chance(8) and kind in NUMBERS:
            b = self.pick([value for value in right if value.kind in NUMBERS])
        special = {
            "int": ["{0} BETWEEN {1} - 1 AND {1} + 1", "{0} + 1 = {1}", "{0} >= {1} AND {0} < {2}"],
            "inet": ["{0} <<= {1}", "{0} <<= {1}", "{0} << {1}", "{0} >>= {1}", "{1} >> {0}", "{0} && {1}"],
            "time": ["{0} BETWEEN {1} AND {1} + interval '2 s'", "{0} > {1} - interval '1 s' AND {0} < {1}"] * 3,
        }
        general = ["{0} = {1}"] * 4 + ["{0} IS NOT DISTINCT FROM {1}", "{0} < {1}", "{0} >= {1}", "{0} <> {1}"]
        first = self.pick(general[:1] if equality else general + special.get(kind, [])).format(a.sql, b.sql, other.sql)
        more = self.weighted((12, ""), (2, "AND link"), (2, "AND test"), (0 if equality else 1, "OR link"))
        if not more:
            return first
        second = self.link(left, right) if more.endswith("link") else self.comparison(left + right, 1)
        return f"({first} {more.split()[0]} {second})"

    @part
    def aggregate(self, scope: Scope, over: str = "") -> Value:
        call, kind, wrapper = self.pick(AGGREGATES if over else AGGREGATES + AGGREGATES_OF_GROUPS)
        call = self.fill(call, scope, self.pick([0, 0, 1]))
        if self.chance(15):
            call += f" FILTER (WHERE {self.comparison(scope, 0)})"
        return Value(wrapper.replace("@", call + over), kind)

    @part
    def ordering(self, keys: list[str]) -> str:
        directions = ["", " DESC", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"]
        return ", ".join(key + self.pick(directions) for key in self.sample(keys, len(keys)))

    @part
    def window_function(self, scope: Scope, window: str, frames: list[str], functions: list[str]) -> Value:
        if self.chance(50):
            return self.aggregate(scope, f" OVER ({window}{self.pick(frames)})")
        column = self.pick(scope)
        function = self.pick(functions)
        call = function.format(column.sql, self.pick(LITERALS[column.kind]))
        frame = self.pick(frames) if "_value" in function else ""
        return Value(f"{call} OVER ({window}{frame})", column.kind if "{0}" in function else "int")
