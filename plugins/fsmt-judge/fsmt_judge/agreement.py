"""Agreement among raters who each saw only some of the questions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np


class Agreement(NamedTuple):
    alpha: float | None  # Krippendorff's; None if every answer is the same
    exact: float | None  # the chance that two raters of a question gave the same answer


def agreement(units: Iterable[Sequence[int]], level: str) -> Agreement:
    """`units` are the scores of each question, and `level` is nominal, ordinal or interval."""
    tallies = [Counter(unit) for unit in units if len(unit) > 1]
    if not tallies:
        return Agreement(None, None)
    values = sorted(set[int]().union(*tallies))
    counts = np.array([[tally[value] for value in values] for tally in tallies])  # [units, values]
    weighted = counts / (counts.sum(1, keepdims=True) - 1)
    coincidences = weighted.T @ counts - np.diag(weighted.sum(0))  # [values, values]
    totals = counts.sum(0)
    places = totals.cumsum() - totals / 2 if level == "ordinal" else np.array(values)
    distances = np.subtract.outer(places, places) ** 2
    if level == "nominal":
        distances = np.sign(distances)
    expected = totals @ distances @ totals / (totals.sum() - 1)
    alpha = float(1 - (coincidences * distances).sum() / expected) if expected else None
    return Agreement(alpha, float(coincidences.trace() / totals.sum()))
