"""Interpolated modified Kneser-Ney estimation, with the conventions of KenLM's `lmplz`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.formality.ngrams import LAST_KEY, Table, make_keys, split_keys
from fsmt_tools.formality.words import START, UNKNOWN
from fsmt_tools.parallel import cores

_FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)
_ROWS_AT_ONCE = 1 << 15  # working in blocks saves most of the memory, and so much of the time


@dataclass
class _Grams:
    keys: NDArray[np.uint64]  # [rows + 1], as in a table; unigrams have only the closing one
    suffixes: NDArray[np.int32]  # [rows], the row below of the n-gram without its first word
    counts: NDArray[np.int32]  # [rows, 2]

    def contexts(self, rows: slice) -> NDArray[np.integer]:
        """The rows below of the n-grams without their last words."""
        return split_keys(self.keys[:-1][rows])[0] if len(self.keys) > 1 else self.suffixes[rows]


def estimate(first: NDArray[np.int32], second: NDArray[np.int32], order: int) -> list[Table]:
    """Estimate a model from each of two word streams that share their numbering."""
    levels = _count(np.concatenate([first, second]), len(first), order)
    _adjust(levels)
    # Below the unigrams lies the uniform distribution over a model's own words and <unk>.
    lower = 1 / (np.count_nonzero(levels[0].counts, axis=0, keepdims=True) + 1.0)  # [1, 2]
    backoffs = np.empty((1, 2), np.float32)
    parts = []
    while levels:
        grams = levels.pop(0)
        values = np.zeros((len(grams.counts), 4), np.float32)
        lower = _interpolate(grams, lower, values[:, :2], backoffs, bool(levels))
        backoffs = values[:, 2:]
        parts.append((grams.keys, values, grams.counts > 0))
    del grams
    tables = [Table.indexed(*part) for part in parts]
    tables[0].seen[[UNKNOWN, START]] = True
    tables[0].values[START, :2] = 0
    return tables


def _interpolate(
    grams: _Grams,
    lower: NDArray[np.float64],
    logs: NDArray[np.float32],
    backoffs: NDArray[np.float32],
    needed: bool,
) -> NDArray[np.float64]:
    """Fill in this order's `logs`, and `backoffs` of the one below, given its probabilities.

    Returns this order's probabilities, if they are `needed`. All are [rows, 2].
    """
    discounts = np.concatenate([_discounts(counts) for counts in grams.counts.T])

    def discounted(rows: slice) -> NDArray[np.complex128]:
        """Counts and their discounts, as one number so that one visit to memory serves both."""
        counts = grams.counts[rows]
        both = counts.astype(np.complex128)
        both.imag = discounts.take(np.minimum(counts, 3) + [0, 4])
        return both

    sums = np.zeros(lower.shape, np.complex128)
    for rows in _blocks(len(logs)):
        cells = 2 * grams.contexts(rows)[:, None] + [0, 1]
        np.add.at(sums.reshape(-1), cells.reshape(-1), discounted(rows).reshape(-1))

    def back_off(rows: slice) -> None:
        some = sums[rows]
        # A context that a model never saw passes all its mass down.
        some += (some.real == 0) * (1 + 1j)
        backoffs[rows] = _log10(some.imag / some.real)

    probabilities = np.empty((len(logs) * needed, 2))

    def interpolate(rows: slice) -> None:
        own, totals = discounted(rows), sums.take(grams.contexts(rows), axis=0)
        mass = own.real - own.imag + totals.imag * lower.take(grams.suffixes[rows], axis=0)
        mass /= totals.real
        logs[rows] = _log10(mass)
        if needed:
            probabilities[rows] = mass

    _on_all_cores(back_off, len(sums))
    _on_all_cores(interpolate, len(logs))
    return probabilities


def _blocks(rows: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE)]


def _on_all_cores(function: Callable[[slice], None], rows: int) -> None:
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(function, _blocks(rows)))


def _count(stream: NDArray[np.int32], border: int, order: int) -> list[_Grams]:
    """Number and count the n-grams of each order. The second text starts at `border`."""
    size = int(stream.max()) + 1
    counts = [np.bincount(half, minlength=size) for half in (stream[:border], stream[border:])]
    levels = [
        _Grams(np.array([LAST_KEY]), np.zeros(size, np.int32), np.stack(counts, 1, dtype="i"))
    ]
    rows = stream  # of the n-gram that ends at each word, or -1 if too few words precede it
    for _ in range(1, order):
        keys, ends = _sorted(
            make_keys(rows[:-1], stream[1:]), (rows[:-1] >= 0) & (stream[1:] != START)
        )
        ends += 1
        new = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
        firsts = np.flatnonzero(new)
        keys, suffixes = np.append(keys.take(firsts), LAST_KEY), rows.take(ends.take(firsts))
        found = np.cumsum(new, dtype=np.int32) - 1
        tally = np.bincount(2 * found.astype(np.intp) + (ends >= border), None, 2 * len(firsts))
        levels.append(_Grams(keys, suffixes, tally.astype(np.int32).reshape(-1, 2)))
        rows = np.full(len(stream), -1, np.int32)
        rows[ends] = found
        del ends, firsts, found, tally
    return levels


def _sorted(
    keys: NDArray[np.uint64], wanted: NDArray[np.bool_]
) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    """The wanted keys in order, and their places.

    Sorting numbers is many times faster than `argsort`, so the places ride in the keys' low bits.
    The few keys that differ only there are then put right by a sort that is quick on sorted runs.
    """
    low = np.uint64(2 ** len(keys).bit_length() - 1)
    packed = keys[wanted] & ~low
    packed |= np.flatnonzero(wanted).view(np.uint64)
    packed.sort()
    packed &= low
    places = packed.view(np.intp)
    keys = keys.take(places)
    order = np.argsort(keys, kind="stable")
    moved = np.flatnonzero(order != np.arange(len(order)))
    keys[moved], places[moved] = keys[order[moved]], places[order[moved]]
    return keys, places


def _adjust(levels: list[_Grams]) -> None:
    """Below the top order, count an n-gram's distinct predecessors, unless it starts a line."""
    for grams, longer in zip(levels, levels[1:], strict=False):
        predecessors = np.zeros(grams.counts.shape, np.int32)
        for rows in _blocks(len(longer.counts)):
            cells = 2 * longer.suffixes[rows, None] + np.arange(2)
            present = np.minimum(longer.counts[rows], 1)
            np.add.at(predecessors.reshape(-1), cells.reshape(-1), present.reshape(-1))
        grams.counts = np.where(predecessors > 0, predecessors, grams.counts)
    levels[0].counts[START] = 0


def _discounts(counts: NDArray[np.int32]) -> NDArray[np.float64]:
    """What is taken from counts of 0, 1, 2 and more (Chen and Goodman's estimates)."""
    having = np.array([np.count_nonzero(counts == count) for count in range(5)])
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
