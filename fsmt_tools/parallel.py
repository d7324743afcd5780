"""Spread batches over the processor's cores without changing their order."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 8  # one reader cannot feed more


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(
    function: Callable[[T], R], items: Iterable[T], urgent: Callable[[T], bool] = lambda _: False
) -> Iterator[R]:
    """`map` on forked workers. After an urgent item, all results come out before more is read."""
    items = iter(items)
    workers = min(cores(), _MOST_WORKERS)
    for item in items:
        # A last item is done before workers would have started.
        if workers == 1 or urgent(item) or not (following := list(islice(items, 1))):
            yield function(item)
        else:
            from fsmt_tools.workers import Workers

            with Workers(function, workers) as pool:
                yield from pool.map(chain([item], following, items), urgent)


def interruptible(function: Callable[[], R]) -> R:
    """Call it in a thread, since Python heeds no Ctrl-C during one long call into a library."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(function).result()
    finally:
        pool.shutdown(wait=False)
