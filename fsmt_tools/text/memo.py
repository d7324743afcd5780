"""Text repeats its words, so work done for each word is looked up far more often than done."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_MOST_WORDS = 400_000
_LONGEST_WORD = 64


class Memo(dict[str, T]):
    """A bounded cache whose hits run at the speed of a plain dictionary."""

    def __init__(self, compute: Callable[[str], T]) -> None:
        self._compute = compute

    def __missing__(self, word: str) -> T:
        value = self._compute(word)
        if len(self) >= _MOST_WORDS:
            self.clear()
        if len(word) <= _LONGEST_WORD:
            self[word] = value
        return value
