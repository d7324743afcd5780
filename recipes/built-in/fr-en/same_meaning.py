"""Keep the rows whose last two fields mean the same: `python same_meaning.py LEAST < ROWS`."""

import sys

from fsmt_tools.metrics.similarity import load_similarity
from fsmt_tools.streams import read_lines, writing


def main(least: float) -> None:
    lines = list(read_lines(["-"]))
    firsts, seconds = zip(*(line.split("\t")[-2:] for line in lines), strict=True)
    likeness = load_similarity().compare(firsts, seconds)
    with writing("-") as write:
        write([line for line, value in zip(lines, likeness, strict=True) if value >= least])


if __name__ == "__main__":
    main(float(sys.argv[1]))
