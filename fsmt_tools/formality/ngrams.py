"""The n-grams of two back-off language models in shared tables, scored in one pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Multiplying by an odd number permutes the 64-bit integers: keys spread evenly and never collide.
_SCRAMBLE = 0x9E3779B97F4A7C15
LAST_KEY = np.uint64(2**64 - 1)


def make_keys(contexts: NDArray[Any], words: NDArray[np.int32]) -> NDArray[np.uint64]:
    """An n-gram's key, from the row of its first n-1 words in the table below and its last word."""
    keys = np.left_shift(contexts, 32, dtype=np.int64).view(np.uint64)
    keys |= words.view(np.uint32)
    keys *= np.uint64(_SCRAMBLE)
    return keys


def split_keys(keys: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    plain = (keys * np.uint64(pow(_SCRAMBLE, -1, 2**64))).view(np.int64)
    return plain >> 32, plain & 0xFFFFFFFF


@dataclass(frozen=True)
class Table:
    """The n-grams of one order that either model has. A unigram's row is its word's number."""

    keys: NDArray[np.uint64]  # [rows + 1], ascending, closed by the largest key
    starts: NDArray[np.uint32]  # [2 ** bits], the first row whose key has these top bits or more
    # [rows, 4]: log10 probability in each model, then log10 back-off in each. Where a model
    # lacks the n-gram, these are what backing off gives, so one look-up serves both.
    values: NDArray[np.float32]
    seen: NDArray[np.bool_]  # [rows, 2], whether each model has the n-gram

    @classmethod
    def indexed(
        cls, keys: NDArray[np.uint64], values: NDArray[np.float32], seen: NDArray[np.bool_]
    ) -> "Table":
        bits = max(1, (len(keys) - 1).bit_length())
        starts = np.zeros(2**bits + 1, np.uint32)
        for some in np.array_split(keys[:-1], len(keys) // 100_000 + 1):
            np.add.at(starts[1:], (some >> 64 - bits).view(np.intp), np.uint32(1))
        return cls(keys, np.cumsum(starts, out=starts)[:-1], values, seen)

    def check(self, order: int) -> None:
        """Raise unless arrays that were read from files are of one table. No row is read."""
        rows = len(self.values)
        keyed = rows if order > 1 else 0
        shapes = [(keyed + 1,), (2 ** max(1, keyed.bit_length()),), (rows, 4), (rows, 2)]
        kinds = [np.uint64, np.uint32, np.float32, np.bool_]
        found = [(array.shape, array.dtype) for array in vars(self).values()]
        if found != list(zip(shapes, kinds, strict=True)):
            raise ValueError(f"the {order}-gram files do not belong together")

    def find(self, keys: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The places in `keys` of those that the table has, and their rows."""
        shift = 65 - len(self.starts).bit_length()
        rows = self.starts.take((keys >> shift).view(np.int64)).astype(np.intp)
        met = self.keys.take(rows)
        short = np.flatnonzero(met < keys)
        while len(short):
            rows[short] += 1
            met[short] = further = self.keys.take(rows[short])
            short = short[further < keys[short]]
        places = np.flatnonzero(met == keys)
        return places, rows[places]


def log_ratios(tables: list[Table], stream: NDArray[np.int32]) -> NDArray[np.float32]:
    """For each word, log10 of its probability in the first model over that in the second."""
    values = tables[0].values.take(stream, axis=0)  # [words, 4]
    ratios = np.append(values[:, 0] - values[:, 1], np.float32(0))
    ratios[1:] += values[:, 2] - values[:, 3]
    # The n-grams that were found end at `ends`. A longer one can exist only where two overlap.
    ends, keys = np.arange(1, len(stream)), make_keys(stream[:-1], stream[1:])
    for table in tables[1:]:
        places, rows = table.find(keys)
        ends, values = ends.take(places), table.values.take(rows, axis=0)
        ratios[ends] = values[:, 0] - values[:, 1]
        following = ends + 1
        np.add.at(ratios, following, values[:, 2] - values[:, 3])  # the top order has none
        places = np.flatnonzero(following[:-1] == ends[1:])
        ends = following.take(places)
        keys = make_keys(rows.take(places), stream.take(ends))
    return ratios[:-1]


def arpa_lines(tables: list[Table], vocabulary: list[str], model: int) -> Iterator[list[str]]:
    """One of the two models in ARPA format, a block of lines at a time."""
    counts = [f"ngram {n}={table.seen[:, model].sum()}" for n, table in enumerate(tables, 1)]
    yield ["\\data\\", *counts]
    names = np.array(vocabulary, object)
    for order, table in enumerate(tables, 1):
        yield ["", f"\\{order}-grams:"]
        present = np.flatnonzero(table.seen[:, model])
        for rows in np.array_split(present, len(present) // 100_000 + 1):
            probabilities, backoffs = table.values[rows][:, [model, model + 2]].T.tolist()
            columns = []
            for lower in reversed(tables[1:order]):
                rows, words = split_keys(lower.keys[rows])
                columns.append(names[words])
            grams = map(" ".join, zip(names[rows], *reversed(columns), strict=True))
            form = "{:.7g}\t{}\t{:.7g}" if order < len(tables) else "{:.7g}\t{}"
            yield list(map(form.format, probabilities, grams, backoffs))
    yield ["", "\\end\\"]
