#!/usr/bin/env python3
"""Compares random continuous queries with plain PostgreSQL, on the server that the environment names.

  regress/server run regress/random/run.py --seed 1000 --minutes 60

A seed decides the data, the queries and the mode. It drops and makes the database random_queries.
"""
import argparse
import itertools
import sys
import time
from collections import Counter
from pathlib import Path

import trial
from data import DataGenerator
from queries import Query
from shrink import Failure


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=len(trial.MODES), help="how many seeds to run")
    parser.add_argument("--minutes", type=float, help="run for this long instead")
    parser.add_argument("--queries", type=int, default=40, help="how many queries each seed has")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the numbers of rows and of keys")
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="run only these of them")
    parser.add_argument("--mode", choices=trial.MODES, help="use this mode for every seed")
    parser.add_argument("--shrink", type=float, default=60, metavar="SECONDS",
                        help="how long to spend on making a seed's smallest failure smaller")
    parser.add_argument("--scripts", type=Path, metavar="DIRECTORY",
                        help="where to write a script that shows each such failure")
    return parser.parse_args()


def describe(title: str, failure: Failure) -> None:
    print(f"{title}: {failure.verdict.kind}: {failure.verdict.detail}")
    print("".join(f"    {definition};\n" for definition in failure.query.definitions), flush=True)


def run_seed(seed: int, arguments: argparse.Namespace) -> Counter[str]:
    mode = arguments.mode or list(trial.MODES)[seed % len(trial.MODES)]
    calendar = seed % 7 == 6
    data = DataGenerator(seed, calendar, arguments.scale).generate()
    queries = [Query(f"q{n}", f"{seed}/{n}", calendar) for n in arguments.only or range(arguments.queries)]
    verdicts = trial.run(data, queries, mode)
    failures = [Failure(data, query, mode, verdicts[query.name]) for query in sorted(queries, key=Query.size)
                if query.name in verdicts and verdicts[query.name].kind != "no answer"]
    for failure in failures:
        again = f"--seed {seed} --seeds 1 --scale {arguments.scale} --mode {mode} --only {failure.query.name[1:]}"
        describe(f"FAILED {again}", failure)
    if failures and arguments.shrink:
        failures[0].shrink(arguments.shrink)
        describe(f"seed {seed} at its smallest", failures[0])
    if failures and arguments.scripts:
        (arguments.scripts / f"seed_{seed}.sql").write_text(failures[0].script())
    return Counter(agreed=len(queries) - len(verdicts), failed=len(failures), unanswered=len(verdicts) - len(failures))


def main() -> int:
    arguments = parse_arguments()
    start = time.monotonic()
    totals: Counter[str] = Counter()
    for done, seed in enumerate(itertools.count(arguments.seed), 1):
        totals.update(run_seed(seed, arguments))
        elapsed = time.monotonic() - start
        print(f"after seed {seed} and {elapsed:.0f} s: {totals['agreed']} queries agree, {totals['failed']} fail, "
              f"and for {totals['unanswered']} PostgreSQL has no answer within the limits", flush=True)
        if elapsed >= arguments.minutes * 60 if arguments.minutes else done >= arguments.seeds:
            break
    return 1 if totals["failed"] or totals["unanswered"] > totals["agreed"] / 10 else 0


if __name__ == "__main__":
    sys.exit(main())
