"""Sharing a processor's cores among searches.

Most of a step's operations are too small to divide: waking a second core costs more than it saves.
So each core takes a batch of its own, and a lone small batch divides only its large products.
"""

import ctypes
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")
R = TypeVar("R")

_MOST_SEARCHES = 4  # more would queue for the interpreter's lock
_LARGE = 1 << 19  # weights

# torch.set_num_threads does this and much else, too slowly to be called around each product.
_set_openmp = getattr(ctypes.CDLL(torch._C.__file__), "omp_set_num_threads", None)


class _Own(threading.local):
    spare = 0  # threads for this thread's large products, if it otherwise runs alone


_own = _Own()


def searches() -> int:
    """How many to run at once."""
    return min(_MOST_SEARCHES, torch.get_num_threads())


def each(function: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[R]:
    """`map` on up to this many threads, which share torch's among them."""
    threads = torch.get_num_threads()
    workers = min(workers, len(items), threads)
    if workers <= 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(workers, "search", _begin, (threads // workers,))
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C waits for no batch
        torch.set_num_threads(threads)


def _begin(threads: int) -> None:
    torch.get_num_threads()  # a thread's first call takes up the process's setting
    torch.set_num_threads(threads)


@contextmanager
def products_only() -> Iterator[None]:
    """Inside, only functions that went through `product` use more than one thread."""
    threads = torch.get_num_threads()
    if threads == 1 or not _set_openmp:
        yield
        return
    torch.set_num_threads(1)
    _own.spare = threads
    try:
        yield
    finally:
        _own.spare = 0
        torch.set_num_threads(threads)


def product(multiply: Callable[..., Tensor], weights: int) -> Callable[..., Tensor]:
    """Marks a product with a matrix of so many weights."""
    if weights < _LARGE or not _set_openmp:
        return multiply

    def divided(*arguments: Any) -> Tensor:
        if not _own.spare:
            return multiply(*arguments)
        _set_openmp(_own.spare)
        result = multiply(*arguments)
        _set_openmp(1)
        return result

    return divided
