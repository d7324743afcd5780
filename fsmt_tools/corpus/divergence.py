"""Keep the pairs whose two sides are closest in meaning."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

import numpy as np

from fsmt_tools.corpus.cleaning import sides, sift
from fsmt_tools.corpus.rules import Drop
from fsmt_tools.corpus.spool import Spool
from fsmt_tools.metrics.similarity import Similarity

_PAIRS_AT_ONCE = 2048


def least_divergent(
    blocks: Iterable[list[str]],
    similarity: Similarity,
    most: int | None,
    lowest: float | None,
    drop: Drop,
    progress: Callable[[int, int], None] = lambda _done, _total: None,
) -> Iterator[list[str]]:
    """The `most` best pairs that reach `lowest`, in their order. Of tied pairs, the first stays."""
    with closing(Spool()) as spool:
        # All is read before any is scored, as the readers fork and an encoder at work must not.
        for block in blocks:
            spool.add(block)
        if lowest is None and (most is None or most >= spool.count):
            yield from spool
            return
        scores, done = np.zeros(spool.count, np.float32), 0
        for block in spool:
            for start in range(0, len(block), _PAIRS_AT_ONCE):
                some = block[start : start + _PAIRS_AT_ONCE]
                scores[done : done + len(some)] = similarity.compare(*sides(some))
                done += len(some)
                progress(done, spool.count)
        unwanted = scores < (-np.inf if lowest is None else lowest)
        if most is not None:
            unwanted[np.argsort(-scores, kind="stable")[most:]] = True
        for block in spool:
            yield sift(block, unwanted[: len(block)], "divergent", drop)
            unwanted = unwanted[len(block) :]
