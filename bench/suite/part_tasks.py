"""The monitoring tasks of examples/network, together and each alone."""

import re

from feeds import from_file
from options import Options
from product import run
from report import check, table, verdict
from server import PROJECT
from traces import trace_of


def read_statements() -> dict[str, str]:
    """Those that make views and queries, by name and in order."""
    text = "".join((PROJECT / f"examples/network/{name}.sql").read_text() for name in ("load", "connections", "alerts"))
    return {match[1]: match[0] for match in re.finditer(r"^SELECT dsms\.\w+\('(\w+)'.*?\);$", text, re.M | re.S)}


def needed_by(name: str, statements: dict[str, str]) -> set[str]:
    inputs = statements.keys() & re.findall(r"(?:FROM|JOIN) (\w+)", statements[name])
    return inputs.union(*(needed_by(other, statements) for other in inputs))


def measure(options: Options) -> list[str]:
    trace = trace_of(options.packets // 10)
    statements = read_statements()
    needs = {name: needed_by(name, statements) for name in statements}
    tasks = [name for name in statements if not any(name in others for others in needs.values())]
    together = run(from_file(trace), list(statements.values()))
    alone = {}
    for task in tasks:
        own = run(from_file(trace), [text for name, text in statements.items() if name in needs[task] | {task}])
        for name, digest in own.digests.items():
            check(f"{name} beside the other tasks", together.digests[name], digest)
        alone[task] = 1000 * own.cpu_seconds
    total, shared = sum(alone.values()), 1000 * together.cpu_seconds
    return [table(f"Over {trace.packets:,} packets:", ["Task", "CPU ms"],
                  [*alone.items(), ("The sum of these", total), ("All together", shared),
                   ("Goal: together less than the sum", verdict(shared < total))])]
