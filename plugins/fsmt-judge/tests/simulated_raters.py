"""Toy outputs that wear their true scores, and simulated raters who read only their sheets."""

import csv
import os
import random
import re
import subprocess
import sys
from pathlib import Path

from fsmt_judge.gold import BUILT_IN

_GOLD_ROWS = [line.split("\t") for line in BUILT_IN.read_text().splitlines()[3:]]
_GOLD = {(criterion, a, b): answer for criterion, answer, a, b in _GOLD_ROWS}
_FLUENT = {a for criterion, _, a, _ in _GOLD_ROWS if criterion == "fluency"}
_CODES = {2: "A2", 1: "A1", 0: "N", -1: "B1", -2: "B2"}


def shell(script, stdin="", status=0):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["bash", "-eo", "pipefail", "-c", script]
    done = subprocess.run(command, input=stdin.encode(), capture_output=True, env=environment)
    assert done.returncode == status and b"Traceback" not in done.stderr, done.stderr.decode()
    return done.stdout.decode() if status == 0 else done.stderr.decode()


def sentence(line, formality=0, fluency=0, meaning=3):
    return f"Line {line}, at the café: formality={formality} fluency={fluency} meaning={meaning}"


def write_pairs(name, pairs):
    Path(name).write_text("".join(f"{left}\t{right}\n" for left, right in pairs), "utf-8")


def read_sheet(path, separator=","):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


def write_sheet(path, rows, encoding="utf-8", **dialect):
    with Path(path).open("w", encoding=encoding, errors="replace", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


def is_question(row):
    return re.fullmatch("q[0-9a-f]+", row[0])


def _worn(text, criterion):
    return int(re.search(rf"{criterion}=(\d+)", text)[1])


def careful(criterion, texts, question):
    """Always right."""
    a, b = texts
    real = "formality=" in a
    if "whole number" in question and criterion == "fluency":
        return str(_worn(a, "fluency") if real else 90 if a in _FLUENT else 10)
    if criterion in ("meaning", "adequacy"):
        top = 3 if criterion == "meaning" else 100
        return str(_worn(b, "meaning") if real else top * (_GOLD["meaning", a, b] == "same"))
    if real:
        code = _CODES[_worn(a, criterion) - _worn(b, criterion)]
    else:
        side = _GOLD.get((criterion, a, b)) or _GOLD[criterion, b, a].replace("A", "B")
        code = side if side == "N" else f"{side}1"
    return code if "A2" in question else code[0]


def lazy(criterion, texts, question):
    """Always gives the first choice."""
    return re.search(r"\((\w+),", question)[1]


def noisy(seed, rate):
    """Right on gold, and otherwise guesses at this rate."""
    chance = random.Random(seed)

    def answer(criterion, texts, question):
        if "formality=" not in texts[0] or chance.random() > rate:
            return careful(criterion, texts, question)
        return chance.choice(re.findall(r"\b[ABN0-3]+\b", question.rpartition("(")[2]))

    return answer


def fill(path, rater=careful):
    rows = read_sheet(path)
    for row in rows:
        if part := re.match(r"Part \d: (\w+)", row[1]):
            criterion = part[1]
        elif is_question(row):
            row[3] = rater(criterion, [cell.partition(": ")[2] for cell in row[1:3]], row[4])
    write_sheet(path, rows)
    return rows
