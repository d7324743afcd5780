"""Scores written before their records, several times faster than one at a time."""

from collections.abc import Sequence
from operator import add

import numpy as np
from numpy.typing import NDArray


def with_scores(scores: NDArray[np.float64], records: Sequence[str], places: int) -> list[str]:
    """`score<TAB>record`, just as the format `z.{places}f` gives it."""
    usual = np.abs(scores) < 9.9
    scaled = np.abs(scores, where=usual, out=np.zeros(len(scores))) * 10**places
    units = np.rint(scaled)
    # Next to a half, the rounding of the product could have decided the last digit.
    usual &= np.abs(scaled - units) < 0.4999
    rest = units.astype(np.uint32)

    characters = np.empty((places + 5, len(scores)), np.uint8)  # as in "-0.1234\t\n"
    characters[0] = np.where((scores < 0) & (rest > 0), ord("-"), 0)
    characters[[2, -2, -1]] = np.frombuffer(b".\t\n", np.uint8)[:, None]
    for row in *range(places + 2, 2, -1), 1:
        tens = rest // 10
        characters[row], rest = rest - tens * 10 + ord("0"), tens
    heads = characters.T.tobytes().translate(None, b"\0").decode().split("\n")[:-1]
    for row in np.flatnonzero(~usual).tolist():
        heads[row] = f"{scores[row]:z.{places}f}\t"
    return list(map(add, heads, records))
