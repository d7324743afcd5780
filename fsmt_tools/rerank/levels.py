"""The level that each source is to have: a number, a name, or one of these a line from a file."""

from collections.abc import Iterable

import numpy as np

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.scorer import Levels, Scorer
from fsmt_tools.rerank.nbest import Floats
from fsmt_tools.rerank.scoring import check_file, readable, score_texts
from fsmt_tools.streams import display_name, read_batches, read_lines

NONE = "none"  # leaves formality out


def parse_level(word: str, named: Levels) -> float | None:
    """Raises ValueError unless this is a level."""
    name = word.strip().lower()
    if name == NONE:
        return None
    level = getattr(named, name) if name in named._fields else float(name)
    if not -1 <= level <= 1:
        raise ValueError(word)
    return level


class LevelFile:
    """Read no further than the lists require, so that it may be a pipe that is fed with them."""

    def __init__(self, path: str, encoding: str, named: Levels) -> None:
        self._file, self._named = display_name(path), named
        self._lines = read_lines([path], encoding)
        self._count = 0
        self._ahead: dict[int, float | None] = {}

    def __call__(self, source: int) -> float | None:
        while self._count <= source:
            if (line := next(self._lines, None)) is None:
                raise self._mismatch(f"only {self._count} levels, but more sources")
            self._count += 1
            word = line.partition("\t")[0]  # so that fsmt-formality-score's output will do
            try:
                self._ahead[self._count - 1] = parse_level(word, self._named)
            except ValueError:
                remedy = "give a number from -1 to 1 such as -0.4, informal, neutral or formal"
                cause = f'"{word[:40]}" is not a level'
                raise FsmtError(cause, remedy, self._file, self._count) from None
        return self._ahead.pop(source)

    def finish(self) -> None:
        if any(map(str.strip, self._lines)):
            raise self._mismatch(f"more levels than the {self._count} sources")

    def _mismatch(self, cause: str) -> FsmtError:
        return FsmtError(cause, "give one level for each source", self._file)


def _median(scorer: Scorer, paths: Iterable[str], encoding: str) -> float:
    scores: list[Floats] = []
    for path in paths:
        before = len(scores)
        for batch in read_batches([path], encoding):
            if texts := [text for text in map(readable, batch.lines) if text]:
                if len(scores) == before:
                    check_file(texts, scorer, batch.file)
                scores.append(score_texts(scorer, texts))
        if len(scores) == before:
            raise FsmtError("no text", "give one sentence a line", display_name(path))
    return round(float(np.median(np.concatenate(scores))), 4)


def calibrate(
    scorer: Scorer, informal: Iterable[str], formal: Iterable[str], encoding: str = "utf-8"
) -> Levels:
    """The medians of two kinds of text, as in section 7.1 of Niu, Rao and Carpuat (2018)."""
    low, high = (_median(scorer, paths, encoding) for paths in (informal, formal))
    if low >= high:
        cause = f"the informal text's median, {low}, is not below the formal text's, {high}"
        raise FsmtError(cause, "swap the files, or use a scorer that tells them apart")
    return Levels(low, round((low + high) / 2, 4), high)
