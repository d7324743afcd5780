"""Lines that wait on disk, to be read again, sampled or shuffled in bounded memory."""

from __future__ import annotations  # np.random takes 10 ms to load

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress

import numpy as np

from fsmt_tools.streams import encode_lines, filling_scratch

_BLOCK_BYTES = 1 << 20
_SHUFFLED_BYTES = 1 << 24  # at once; as strings they take several times that
_MOST_PILES = 200  # each is an open file, and some systems allow only 256


class Spool:
    """A file under TMPDIR that has no name, and so vanishes however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.count = self.size = 0

    def close(self) -> None:
        with suppress(OSError):  # what a full disk left unwritten is not wanted now
            self._file.close()

    def add(self, lines: Sequence[str]) -> None:
        self.count += len(lines)
        with filling_scratch():
            self.size += self._file.write(encode_lines(lines))

    def __iter__(self) -> Iterator[list[str]]:
        """Blocks that depend on the lines alone, so a seed's draws do not depend on a pipe's pace.

        Add everything first, and make one pass at a time.
        """
        with filling_scratch():
            self._file.seek(0)
        while data := self._file.read(_BLOCK_BYTES) + self._file.readline():
            yield data.decode().split("\n")[:-1]

    def sample(self, count: int, rng: np.random.Generator) -> Iterator[list[str]]:
        """Exactly `count` lines, with every choice equally likely."""
        later = self.count
        for block in self:
            later -= len(block)
            taken = int(rng.hypergeometric(len(block), later, count))
            count -= taken
            yield [block[index] for index in rng.choice(len(block), taken, replace=False).tolist()]


def shuffled(
    blocks: Iterable[list[str]], size: int, rng: np.random.Generator
) -> Iterator[list[str]]:
    """Lines of about `size` bytes in all, dealt at random into piles that are each shuffled."""
    if size <= _SHUFFLED_BYTES:
        lines = [line for block in blocks for line in block]
        yield [lines[index] for index in rng.permutation(len(lines)).tolist()]
        return
    with ExitStack() as stack:
        count = min(_MOST_PILES, 2 * size // _SHUFFLED_BYTES)
        piles = [stack.enter_context(closing(Spool())) for _ in range(count)]
        for block in blocks:
            hands: list[list[str]] = [[] for _ in piles]
            for line, pile in zip(
                block, rng.integers(count, size=len(block)).tolist(), strict=True
            ):
                hands[pile].append(line)
            for spool, hand in zip(piles, hands, strict=True):
                spool.add(hand)
        for spool in piles:
            # One line cannot be dealt any further, however long it is.
            yield from shuffled(spool, spool.size if spool.count > 1 else 0, rng)
            spool.close()
