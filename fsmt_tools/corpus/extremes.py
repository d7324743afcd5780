"""Tag the N scored records at each end of the scale, in one pass or in shards."""

import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, compress, islice
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.corpus.selection import Scored, Tagged, is_complete
from fsmt_tools.corpus.spool import Spool
from fsmt_tools.text.tags import FORMAL, INFORMAL, UNTAGGED

T = TypeVar("T")


class Extremes:
    """The `size` most and least formal distinct records, in memory proportional to `size`."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._held: dict[str, float] = {}  # in order of arrival
        # Scores strictly between these can no longer reach either end.
        self._low, self._high = math.inf, -math.inf

    def add(self, scored: Iterable[Scored]) -> None:
        low, high = self._low, self._high
        for score, record in scored:
            if not low < score < high and is_complete(record):
                self._held.setdefault(record, score)
        if len(self._held) > 3 * self._size:
            self._drop_middle()

    def candidates(self) -> Iterator[Scored]:
        """All that any larger input, of which this is a part, could select from this part."""
        if len(self._held) > 2 * self._size:
            self._drop_middle()
        return zip(self._held.values(), self._held, strict=True)

    def tags(self) -> Iterator[Tagged]:
        """The selected records, in order of arrival. Too few records are split evenly."""
        if size := min(self._size, len(self._held) // 2):
            ends = self._ends(size)[0].tolist()
            tags = map((UNTAGGED, FORMAL, INFORMAL).__getitem__, ends)
            yield from compress(zip(tags, self._held, strict=True), ends)

    def _drop_middle(self) -> None:
        ends, self._low, self._high = self._ends(self._size)
        for record in list(compress(self._held, (ends == 0).tolist())):
            del self._held[record]

    def _ends(self, size: int) -> tuple[NDArray[np.int8], float, float]:
        """1 for each record at the formal end, -1 at the other, and the scores at the two cuts."""
        scores = np.fromiter(self._held.values(), np.float64, len(self._held))
        low, high = np.partition(scores, [size - 1, -size])[[size - 1, -size]].tolist()
        ends = (scores > high).astype(np.int8) - (scores < low)
        # Ties fall by a hash, so that the selection depends on neither input order nor alphabet.
        at_cut = (scores == low) | (scores == high)
        hashes = [zlib.crc32(record.encode()) for record in compress(self._held, at_cut.tolist())]
        tied = np.flatnonzero(at_cut)[np.lexsort((hashes, scores[at_cut]))]
        ends[tied[: size - np.count_nonzero(scores < low)]] = -1
        ends[tied[np.count_nonzero(scores > high) - size :]] = 1
        return ends, low, high


def by_rank(
    batches: Iterable[list[Scored]], size: int, keep_middle: bool
) -> Iterator[list[Tagged]]:
    """Tag the extremes in one pass. The middle, if kept, waits on disk to hold its place."""
    extremes = Extremes(size)
    with closing(Spool()) as spool:
        for scored in batches:
            extremes.add(scored)
            if keep_middle:
                spool.add([record for _, record in scored])
        tagged = extremes.tags()
        if keep_middle:
            tagged = _once_each(chain.from_iterable(spool), {r: tag for tag, r in tagged})
        yield from _in_blocks(tagged)


def candidates(batches: Iterable[list[Scored]], size: int) -> Iterator[list[Scored]]:
    """`by_rank` selects from those of all shards, in order, just what it does from the whole."""
    extremes = Extremes(size)
    for scored in batches:
        extremes.add(scored)
    return _in_blocks(extremes.candidates())


def _in_blocks(items: Iterator[T]) -> Iterator[list[T]]:
    return iter(lambda: list(islice(items, 10_000)), [])


def _once_each(records: Iterable[str], tags: dict[str, str]) -> Iterator[Tagged]:
    written = set()
    for record in records:
        if record not in tags:
            yield UNTAGGED, record
        elif record not in written:
            written.add(record)
            yield tags[record], record
