"""Runs a page's examples in one session of psql, and compares what it prints with what the page shows.

A page shows the end of an example's output: its last tables and messages, whole. The row counts under tables may be
left out, spaces do not count, and "..." stands for any part of a line. An error or a warning must be shown.
"""

import re

from page import PROJECT

NEXT_EXAMPLE = "== next example =="
MESSAGE = re.compile(r"(ERROR|FATAL|WARNING|NOTICE):|Asynchronous notification")
TROUBLE = re.compile(r"ERROR:|FATAL:|WARNING:|error:|invalid command")
LOCATION = re.compile(r"^psql:\S+:\d+: ")


def pieces_of(output):
    """Each table and each message, as a list of lines."""
    pieces = [[]]
    for printed in output.splitlines():
        line = re.sub(r"-{3,}", "-", " ".join(LOCATION.sub("", printed).split()))
        is_footer = re.fullmatch(r"\(\d+ rows?\)", line)
        if is_footer or not line or MESSAGE.match(line) or ends_message(pieces[-1], line):
            pieces.append([])
        if line and not is_footer:
            pieces[-1].append(line)
    return [piece for piece in pieces if piece]


def ends_message(piece, line):
    return piece and MESSAGE.match(piece[0]) and not re.match(r"(DETAIL|HINT|CONTEXT|QUERY|LINE \d+):|\^", line)


def shows(expected, piece):
    patterns = (".*".join(map(re.escape, line.split("..."))) for line in expected)
    return len(expected) == len(piece) and all(map(re.fullmatch, patterns, piece))


def agrees(result, output):
    """`result` is None if the page shows none."""
    expected, printed = pieces_of(result or ""), pieces_of(output)
    unshown = len(printed) - len(expected)
    return (unshown >= 0 and all(map(shows, expected, printed[unshown:]))
            and not any(TROUBLE.match(line) for piece in printed[:unshown] for line in piece))


def outputs_of(examples, database, stand_ins):
    """One for each example that psql came to. `stand_ins` has what to put in place of which text."""
    script = "".join(f"\\echo {NEXT_EXAMPLE}\n{example.sql}" for example in examples)
    for text, stand_in in stand_ins.items():
        script = script.replace(text, stand_in)
    path = database.write(f"{database.database}.sql", script.encode())
    session = database.run("env", "-C", PROJECT, "PGOPTIONS=-c statement_timeout=60s", "sh", "-c",
                           'psql -Xq --file "$0" 2>&1', path)
    assert session.returncode == 0, session.stdout
    return session.stdout.split(NEXT_EXAMPLE + "\n")[1:]


def faults_of(page, database, stand_ins):
    outputs = outputs_of(page.examples, database, stand_ins)
    return [f"{page.name}:{example.line}:\n{example.sql}\nprinted:\n{output}\nThe page shows:\n{example.result or ''}"
            for example, output in zip(page.examples, outputs, strict=True)
            if not agrees(example.result, output) or not is_whole(example.sql)]


def is_whole(sql):
    """psql would hold back a statement with no semicolon, and join it to the next example's."""
    last = re.sub(r"--.*", "", sql).strip().splitlines()[-1].strip()
    return last.endswith(";") or "\\" in last
