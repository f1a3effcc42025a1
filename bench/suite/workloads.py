"""The workloads of workloads.toml, as continuous queries and as plain SQL."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from server import register

WAYS_OUT = ("ISTREAM", "DSTREAM", "RSTREAM", "relation")
_FILE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


@dataclass
class Workload:
    name: str
    select: str
    plain: str
    columns: Sequence[str] = ()
    plain_output: str = ""
    views: Sequence[str] = ()
    slide: int = 1
    way_out: str = "RSTREAM"
    floor: int = 10

    def setup(self, way_out: str = "") -> list[str]:
        """Registers it as the query `result`."""
        way_out = way_out or self.way_out
        views = [f"SELECT dsms.create_view('{name}', $${_FILE['views'][name]}$$)" for name in self.views]
        return views + [register("result", self.select if way_out == "relation" else f"{way_out}({self.select})")]

    def expected(self, way_out: str = "") -> str:
        """Plain SQL for the rows that the output table ends with."""
        way_out = way_out or self.way_out
        if way_out == self.way_out and self.plain_output:
            return self.plain_output
        if way_out == "RSTREAM":
            return self.plain
        columns = ", ".join([*self.columns, "checked"])
        delayed = f"SELECT instant + '{self.slide} s' AS instant, {columns} FROM r WHERE instant < last_instant()"
        return f"WITH r AS ({self.plain}) " + {
            "ISTREAM": f"TABLE r EXCEPT ALL {delayed}",
            "DSTREAM": f"{delayed} EXCEPT ALL TABLE r",
            "relation": f"SELECT {columns} FROM r WHERE instant = last_instant()",
        }[way_out]


WORKLOADS = {name: Workload(name, **fields) for name, fields in _FILE["workloads"].items()}
