"""Makes a failing query, and then its data, as small as it can while it fails in the same way."""
import time
from dataclasses import dataclass, replace

import trial
from data import Data
from dice import Place
from queries import Query

CANDIDATES_AT_ONCE = 16


@dataclass
class Failure:
    data: Data
    query: Query
    mode: str
    verdict: trial.Verdict

    def shrink(self, seconds: float) -> None:
        start = time.monotonic()
        self.shrink_query(start + seconds * 0.7)
        self.shrink_data(start + seconds)

    def adopt_any(self, data: Data, queries: list[Query]) -> list[Query]:
        """Those of the queries that fail as this one does. The smallest takes its place."""
        verdicts = trial.run(data, queries, self.mode)
        failing = [q for q in queries if q.name in verdicts and verdicts[q.name].kind == self.verdict.kind]
        if failing:
            self.data, self.query = data, min(failing, key=Query.size)
            self.verdict = verdicts[self.query.name]
        return failing

    def shrink_query(self, deadline: float) -> None:
        passing: set[Place] = set()
        while time.monotonic() < deadline:
            query = self.query
            variants = {place: Query(f"q{n}", query.seed, query.calendar, query.simplified | {place})
                        for n, place in enumerate(sorted(query.simplifiable - passing))}
            smaller = {v.size(): place for place, v in variants.items() if v.size() < query.size()}
            places = [smaller[size] for size in sorted(smaller)[:CANDIDATES_AT_ONCE]]
            if not places:
                return
            failing = self.adopt_any(self.data, [variants[place] for place in places])
            passing.update(place for place in places if variants[place] not in failing)

    def shrink_data(self, deadline: float) -> None:
        text = " ".join(self.query.definitions)
        self.adopt_any(replace(self.data, events=[e for e in self.data.events if e.target in text]), [self.query])
        width = len(self.data.events)
        while width := width // 2:
            start = 0
            while start < len(self.data.events) and time.monotonic() < deadline:
                events = self.data.events[:start] + self.data.events[start + width:]
                if not self.adopt_any(replace(self.data, events=events), [self.query]):
                    start += width

    def script(self) -> str:
        """Statements that show the failure in a new database."""
        setting, interruption = trial.MODES[self.mode]
        statements = ["CREATE EXTENSION stream_dsms", trial.SET_TIME_ZONE, *trial.creation(), setting]
        statements += self.query.definitions
        for step, clock in enumerate(self.data.clocks):
            statements += [*trial.events(self.data, step), *trial.advance(clock), interruption]
        return "".join(f"{sql};\n" for sql in statements + [f"TABLE {self.query.name}"] if sql)
