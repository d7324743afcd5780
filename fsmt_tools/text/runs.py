"""Map each run of characters between spaces to numbers, a whole text at a time.

A dictionary look-up for each run spends most of its time waiting for memory. Arrays let the
processor wait for many at once.
"""

from collections.abc import Callable, Iterable
from itertools import chain, filterfalse
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WIDTH = 16  # bytes in a key; longer runs are left to the dictionary
_BITS = 20
_OPENING = 50_000  # bytes
_MOST_RUNS, _MOST_BYTES = 400_000, 20_000_000
_ODD = np.array([0x9E3779B97F4A7C15, 0x2545F4914F6CDD1D], np.uint64)
# For each length, 0xFF in a key's unused bytes. UTF-8 never has it, so keys are never ambiguous.
_PADDING = np.triu(np.full((_WIDTH + 1, _WIDTH), 0xFF, np.uint8)).view(np.uint64)


class RunCache:
    """Splits a run into words and numbers them, only when it is first met. Memory is bounded."""

    def __init__(
        self,
        split: Callable[[str], list[str]],
        number: Callable[[Iterable[str]], Iterable[int]],
        folds: bool = False,
    ) -> None:
        """`folds` says that `split` ignores case, and parts a letter from a stop or a comma.

        Then a word is one run however it is written, which halves the number to be split.
        """
        self._split, self._number, self._folds = split, number, folds
        self._clear()

    def _clear(self) -> None:
        self._entries: dict[bytes, int] = {}  # each run's row in the arrays, from 1
        self._bytes = self._used = 0
        # By hash, the first entry to want each slot. Frequent runs come early, and so get theirs.
        self._slots = np.zeros(1 << _BITS, np.int32)
        # No run has the key of entry 0, as no character starts with the byte 0x80.
        self._keys = np.full((1, 2), 0x80, np.uint64)
        self._spans = np.zeros((1, 2), np.int32)  # the first of its numbers, and how many
        self._numbers = np.empty(0, np.int32)

    def __call__(self, text: str) -> NDArray[np.int32]:
        """The numbers of all the runs, end to end. Two spaces have an empty run between them."""
        if len(self._entries) > _MOST_RUNS or self._bytes > _MOST_BYTES:
            self._clear()
        data = text.encode().lower() if self._folds else text.encode()
        if not self._entries and (cut := data.find(b" ", _OPENING)) > 0:
            self._look_up(data[:cut])  # or else every "the" in the text would be a miss
        entries = self._look_up(data)
        firsts, counts = self._spans.take(entries, axis=0).T
        ends = np.cumsum(counts, dtype=np.intp)
        places = np.repeat(firsts - ends + counts, counts)
        places += np.arange(len(places))
        return self._numbers.take(places)

    def _look_up(self, data: bytes) -> NDArray[np.intp]:
        data = b" %b %b" % (data, bytes(_WIDTH))
        codes = np.frombuffer(data, np.uint8)
        borders = spaces = codes == ord(" ")
        if self._folds:
            marks = (codes == ord(".")) | (codes == ord(","))
            marks[1:] &= codes[:-1] - ord("a") < 26
            borders = marks | spaces
        places = np.flatnonzero(borders)
        starts, ends = places[:-1] + spaces.take(places[:-1]), places[1:]
        lengths = ends - starts
        windows = np.ndarray(len(data) - _WIDTH + 1, np.complex128, data, strides=1)
        keys = windows[starts].view(np.uint64).reshape(-1, 2)
        keys |= _PADDING.take(lengths, axis=0, mode="clip")
        slots = ((keys[:, 0] + keys[:, 1] * _ODD[1]) * _ODD[0] >> 64 - _BITS).view(np.intp)
        entries = self._slots.take(slots).astype(np.intp)
        differences = (self._keys.take(entries, axis=0) != keys).view(np.uint16)[:, 0]
        missed = np.flatnonzero((differences != 0) | (lengths > _WIDTH))

        spans = zip(starts[missed].tolist(), ends[missed].tolist(), strict=True)
        entries[missed] = self._enter([data[start:end] for start, end in spans])
        missed = missed[(self._slots[slots[missed]] == 0) & (lengths[missed] <= _WIDTH)]
        self._keys[entries[missed]] = keys[missed]
        self._slots[slots[missed]] = entries[missed]
        return entries

    def _enter(self, runs: list[bytes]) -> list[int]:
        known = self._entries
        new = list(filterfalse(known.__contains__, dict.fromkeys(runs)))
        words = list(map(self._split, map(bytes.decode, new)))
        counts = np.fromiter(map(len, words), np.int32, len(words))
        numbers = np.fromiter(self._number(chain.from_iterable(words)), np.int32)
        spans = np.column_stack([self._used + np.cumsum(counts) - counts, counts])
        first = len(known) + 1
        self._keys = _put(self._keys, first, np.zeros((len(new), 2), np.uint64))
        self._spans = _put(self._spans, first, spans)
        self._numbers = _put(self._numbers, self._used, numbers)
        self._used += len(numbers)
        self._bytes += sum(map(len, new))
        known.update(zip(new, range(first, first + len(new)), strict=True))
        return list(map(known.__getitem__, runs))


def _put(array: NDArray[Any], start: int, rows: NDArray[Any]) -> NDArray[Any]:
    """The array, or a larger copy, with these rows from `start` on."""
    end = start + len(rows)
    if end > len(array):
        array = np.concatenate([array, np.empty((end, *array.shape[1:]), array.dtype)])
    array[start:end] = rows
    return array
