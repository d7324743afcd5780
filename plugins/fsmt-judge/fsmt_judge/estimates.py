"""Means over lines, with their uncertainty."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import TypeVar

from scipy.special import bdtr, stdtr, stdtrit

K = TypeVar("K")


@dataclass(frozen=True)
class Estimate:
    """A mean, and the two-sided t-test of it against 0, which needs values that vary."""

    lines: int
    mean: float | None = None
    margin: float | None = None  # half the 95% confidence interval
    t: float | None = None
    p: float | None = None


def estimate(values: Collection[float]) -> Estimate:
    if not values:
        return Estimate(0)
    count, mean = len(values), fmean(values)
    error = stdev(values) / math.sqrt(count) if count > 1 else 0
    if error < 1e-12:  # weighting leaves rounding errors among equal scores
        return Estimate(count, mean)
    t = mean / error
    margin = float(stdtrit(count - 1, 0.975)) * error
    return Estimate(count, mean, margin, t, float(2 * stdtr(count - 1, -abs(t))))


def paired(ones: Mapping[K, float], others: Mapping[K, float]) -> Estimate:
    """Of the differences, on the lines that both have."""
    return estimate([value - others[line] for line, value in ones.items() if line in others])


def sign_test(wins: int, losses: int) -> float | None:
    if not wins + losses:
        return None
    return min(1.0, float(2 * bdtr(min(wins, losses), wins + losses, 0.5)))
