"""Measure a scorer on data that it never saw: `python figures.py DATA SCORER [BASELINE.py]`."""

import re
import runpy
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr

from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.formality.tables import read_ratings
from fsmt_tools.streams import read_lines

Score = Callable[[Sequence[str]], NDArray[np.float64]]


def words_only(text: str) -> str:
    return " ".join(re.findall(r"[\w']+", text.lower().replace("’", "'")))


def figures(data: Path, score: Score) -> dict[str, float]:
    dev, forum = (read_ratings([f"{data}/ratings/{name}.tsv"]) for name in ("dev", "forum"))
    rewrites = [line.split("\t") for line in read_lines([f"{data}/rewrites/rocs.test.tsv"])]

    def ordered(pairs: list[list[str]]) -> float:
        raw, normalised = zip(*(pair for pair in pairs if pair[0] != pair[1]), strict=True)
        return float(np.mean(score(normalised) > score(raw)))

    moved = np.abs(score([f"{text} {text}" for text in dev.texts]) - score(dev.texts))
    return {
        "Spearman, dev": spearmanr(score(dev.texts), dev.values)[0],
        "Spearman, forum": spearmanr(score(forum.texts), forum.values)[0],
        "  lower-cased": spearmanr(score([t.lower() for t in forum.texts]), forum.values)[0],
        "RoCS-MT pairs in order": ordered(rewrites),
        "  words only": ordered([list(map(words_only, pair)) for pair in rewrites]),
        "Largest move on repeating": float(moved.max()),
    }


def main(data: Path, name: str, baseline: str | None = None) -> None:
    columns = {"scorer": figures(data, load_scorer(name).score)}
    if baseline:
        columns["ridge"] = figures(data, runpy.run_path(baseline)["ridge"]().predict)
    print(" " * 28 + "".join(f"{heading:>8}" for heading in columns))
    for figure in columns["scorer"]:
        print(f"{figure:28}" + "".join(f"{column[figure]:8.3f}" for column in columns.values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
