"""Interpolated modified Kneser-Ney estimation, with the conventions of KenLM's `lmplz`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.formality.ngrams import Table, make_keys, split_keys
from fsmt_tools.formality.words import START, UNKNOWN

_FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)


@dataclass
class _Grams:
    keys: NDArray[np.uint64]  # [rows]
    suffixes: NDArray[np.int32]  # [rows], the row below of the n-gram without its first word
    counts: NDArray[np.int32]  # [2, rows]


def estimate(first: NDArray[np.int32], second: NDArray[np.int32], order: int) -> list[Table]:
    """Estimate a model from each of two word streams that share their numbering."""
    levels = _count(np.concatenate([first, second]), len(first), order)
    _adjust(levels)
    # Below the unigrams lies the uniform distribution over a model's own words and <unk>.
    lower = 1 / (np.count_nonzero(levels[0].counts, axis=1, keepdims=True) + 1.0)  # [2, 1]
    tables: list[Table] = []
    while levels:
        grams = levels.pop(0)
        contexts = split_keys(grams.keys)[0] if tables else grams.suffixes
        values = np.zeros((len(grams.suffixes), 4), np.float32)
        probabilities = np.empty(grams.counts.shape)
        for model, counts in enumerate(grams.counts):
            discounts = _discounts(counts)[np.minimum(counts, 3)]
            totals = np.bincount(contexts, counts, lower.shape[1])
            freed = np.bincount(contexts, discounts, lower.shape[1])
            # A context that this model never saw passes all its mass down.
            freed[totals == 0] = totals[totals == 0] = 1
            mass = counts - discounts + freed[contexts] * lower[model][grams.suffixes]
            probabilities[model] = mass / totals[contexts]
            if tables:
                tables[-1].values[:, model + 2] = _log10(freed / totals)
        values[:, :2] = _log10(probabilities).T
        tables.append(Table.indexed(grams.keys, values, np.ascontiguousarray(grams.counts.T > 0)))
        lower = probabilities
    tables[0].seen[[UNKNOWN, START]] = True
    tables[0].values[START, :2] = 0
    return tables


def _count(stream: NDArray[np.int32], border: int, order: int) -> list[_Grams]:
    """Number and count the n-grams of each order. The second text starts at `border`."""

    def tally(rows: NDArray[Any], split: int, size: int) -> NDArray[np.int32]:
        halves = rows[:split], rows[split:]
        return np.array([np.bincount(half, minlength=size) for half in halves], np.int32)

    size = int(stream.max()) + 1
    levels = [_Grams(np.empty(0, np.uint64), np.zeros(size, np.int32), tally(stream, border, size))]
    rows = stream  # of the n-gram that ends at each word, or -1 if too few words precede it
    for _ in range(1, order):
        ends = np.flatnonzero((rows[:-1] >= 0) & (stream[1:] != START)) + 1
        keys, found = np.unique(make_keys(rows[ends - 1], stream[ends]), return_inverse=True)
        suffixes = np.empty(len(keys), np.int32)
        suffixes[found] = rows[ends]
        split = int(np.searchsorted(ends, border))
        levels.append(_Grams(keys, suffixes, tally(found, split, len(keys))))
        rows = np.full(len(stream), -1, np.int32)
        rows[ends] = found
    return levels


def _adjust(levels: list[_Grams]) -> None:
    """Below the top order, count an n-gram's distinct predecessors, unless it starts a line."""
    for grams, longer in zip(levels, levels[1:], strict=False):
        for counts, longer_counts in zip(grams.counts, longer.counts, strict=True):
            predecessors = np.bincount(longer.suffixes[longer_counts > 0], minlength=len(counts))
            np.copyto(counts, predecessors, where=predecessors > 0, casting="same_kind")
    levels[0].counts[:, START] = 0


def _discounts(counts: NDArray[np.int32]) -> NDArray[np.float64]:
    """What is taken from counts of 0, 1, 2 and more (Chen and Goodman's estimates)."""
    having = np.bincount(np.minimum(counts, 5), minlength=6)
    if having[1:4].all():
        k = np.arange(1, 4)
        y = having[1] / (having[1] + 2 * having[2])
        discounts = k - (k + 1) * y * having[2:5] / having[1:4]
        if (discounts > 0).all():
            return np.append(0, discounts)
    # Small or repetitive text has too few rare n-grams to estimate from.
    return np.array(_FALLBACK_DISCOUNTS)


def _log10(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.minimum(np.log10(values), 0)  # rounding must not make a probability exceed 1
