"""Forked workers, each on a connection of its own.

The standard library's pools share one pipe for results, and wait for ever if a worker is killed
halfway through writing to it. Here the end of a worker is the end of its connection.
"""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection, Pipe, wait
from multiprocessing.process import BaseProcess
from traceback import format_exc
from typing import Any, Generic, Self, TypeVar, cast

from fsmt_tools.errors import FsmtError

T = TypeVar("T")
R = TypeVar("R")

_STOPS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


class Workers(Generic[T, R]):
    """A context in which `size` processes can call `function`. Leaving it kills them."""

    def __init__(self, function: Callable[[T], R], size: int) -> None:
        self._function, self._size = function, size
        self._processes: dict[Connection, BaseProcess] = {}
        self._idle: deque[Connection] = deque()
        self._busy: dict[Connection, int] = {}  # the number of the item that each has
        self._outcomes: dict[int, tuple[Any, Exception | None]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes.values():
            process.kill()
        for connection, process in self._processes.items():
            process.join()
            connection.close()

    def map(self, items: Iterable[T], urgent: Callable[[T], bool]) -> Iterator[R]:
        """Results in order. After an urgent item, all come out before more is read."""
        sent = done = 0
        for item in items:
            self._send(item, sent)
            sent += 1
            most = 0 if urgent(item) else 2 * self._size
            while done in self._outcomes or sent - done > most:
                yield self._result(done)
                done += 1
        yield from map(self._result, range(done, sent))

    def _send(self, item: T, number: int) -> None:
        """Only to a worker that is waiting, so the two never both block in writing."""
        if len(self._processes) < self._size:
            self._start()
        if not self._idle:
            self._receive()
        connection = self._idle.popleft()
        try:
            connection.send(item)
        except ConnectionError:
            raise self._death(connection) from None
        self._busy[connection] = number

    def _receive(self) -> None:
        for connection in cast(list[Connection], wait(self._busy)):
            try:
                self._outcomes[self._busy.pop(connection)] = connection.recv()
            except (EOFError, OSError):
                raise self._death(connection) from None
            self._idle.append(connection)

    def _result(self, number: int) -> R:
        while number not in self._outcomes:
            self._receive()
        result, error = self._outcomes.pop(number)
        if error:
            raise error
        return result

    def _start(self) -> None:
        ours, theirs = Pipe()
        process = get_context("fork").Process(
            target=_serve, args=(self._function, theirs), daemon=True
        )
        # Until the worker has its own handlers, a signal would run this process's in it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        try:
            with theirs:
                process.start()
            self._processes[ours] = process
            self._idle.append(ours)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _death(self, connection: Connection) -> FsmtError:
        process = self._processes[connection]
        process.join()
        status = process.exitcode or 0
        how = signal.strsignal(-status) if status < 0 else f"status {status}"
        return FsmtError(f"a worker process died ({how})", "check that memory did not run out")


def _serve(function: Callable[[Any], Any], connection: Connection) -> None:
    # A terminal sends these two to the parent as well, which then ends its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            outcome: tuple[Any, Exception | None]
            item = connection.recv()
            try:
                outcome = function(item), None
            except FsmtError as error:
                outcome = None, error
            except Exception as error:
                error.add_note(f"In a worker:\n{format_exc()}")
                outcome = None, error
            connection.send(outcome)


def _die_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)
