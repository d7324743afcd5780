"""Spread batches over the processor's cores without changing their order."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from fsmt_tools.errors import FsmtError

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 8  # one reader cannot feed more
_function: Callable[[Any], Any]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(
    function: Callable[[T], R], items: Iterable[T], urgent: Callable[[T], bool] = lambda _: False
) -> Iterator[R]:
    """`map` on forked workers. After an urgent item, all results come out before more is read."""
    items = iter(items)
    workers = min(cores(), _MOST_WORKERS)
    # Small inputs are done before workers would have started.
    yield from map(function, items if workers == 1 else islice(items, 1))
    for item in items:
        if urgent(item):
            yield function(item)
        else:
            yield from _on_workers(function, item, items, urgent, workers)


def _on_workers(
    function: Callable[[T], R], first: T, items: Iterator[T], urgent: Callable[[T], bool], size: int
) -> Iterator[R]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(size, get_context("fork"), _start_worker, (function,))
    try:
        pending = deque([pool.submit(_call, first)])
        for item in items:
            pending.append(pool.submit(_call, item))
            while len(pending) > (0 if urgent(item) else 2 * size):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool:
        raise FsmtError("a worker process died", "check that memory did not run out") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(function: Callable[[Any], Any]) -> None:
    from multiprocessing import parent_process

    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def die_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=die_with_parent, daemon=True).start()


def _call(item: Any) -> Any:
    return _function(item)
