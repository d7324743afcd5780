"""Find the forms of address in a line by a language's rules, and make one score of them."""

import re
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.formality.address.tokens import MARGIN, POSSIBLE, QUOTES, Rule, Token, split_chunk
from fsmt_tools.formality.scorer import Cue, Levels
from fsmt_tools.text.memo import Memo

# Beside du or tu, a formal form is often a plural or a third person; the converse is never so.
_INFORMAL_VOTES = 2


class AddressScorer:
    levels = Levels(-1.0, 0.0, 1.0)

    def __init__(self, language: str, rule_for: Callable[[str], Rule | None]) -> None:
        """`rule_for` gives the rule of a lower-case word that may be a form of address."""
        self.language = language
        self._chunks = Memo(lambda chunk: split_chunk(chunk, rule_for))

    def score(self, texts: Sequence[str]) -> NDArray[np.float64]:
        return np.array([_mean(self._forms(text)) for text in texts], np.float64)

    def extremes(self, texts: Sequence[str]) -> NDArray[np.float64]:
        levels = (self._forms(text).values() or [0.0] for text in texts)
        return np.array([(min(each), max(each)) for each in levels], np.float64).reshape(-1, 2)

    def explain(self, text: str) -> list[Cue]:
        """Each cue's weight is the score that its form would have alone."""
        places = [
            (chunk.start() + token.start, chunk.start() + token.end)
            for chunk in re.finditer(r"\S+", text)
            for token in self._chunks[chunk[0]]
        ]
        return [Cue(*places[at - len(MARGIN)], level) for at, level in self._forms(text).items()]

    def _forms(self, text: str) -> dict[int, float]:
        """The level of each token that addresses the reader, by its index."""
        line = [*MARGIN, *chain.from_iterable(map(self._chunks.__getitem__, text.split())), *MARGIN]
        forms = {
            at: level
            for at, token in enumerate(line)
            if token.rule and (level := token.rule(line, at)) and not _is_cited(line, at, text)
        }
        if len(forms) < 2:
            return forms
        # Beside a clear form, a doubtful one only blurs the verdict.
        return {at: level for at, level in forms.items() if abs(level) > POSSIBLE} or forms


def _is_cited(line: list[Token], at: int, text: str) -> bool:
    """Whether a word is only named, as in `say "du"`, or is an abbreviation, as in `-C DIR`."""
    alone = len(line) <= 2 * len(MARGIN) + 3
    if line[at - 1].word in QUOTES and line[at + 1].word in QUOTES:
        return not alone
    word = line[at].text
    return len(word) <= 3 and word.isupper() and word.isalpha() and (alone or not text.isupper())


def _mean(forms: dict[int, float]) -> float:
    total = votes = 0.0
    for level in forms.values():
        vote = _INFORMAL_VOTES if level < 0 else 1
        total += vote * level
        votes += vote
    return total / votes if votes else 0.0
