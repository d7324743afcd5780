"""Cross-entropy difference from ARPA or binary models that users bring, read by KenLM."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.ced import average
from fsmt_tools.formality.words import SPECIALS, UNKNOWN, cased_words, folded_words, given_words
from fsmt_tools.text.memo import Memo
from fsmt_tools.text.tags import split_tag


class KenlmCed:
    def __init__(self, formal: Path, informal: Path, as_given: bool = False) -> None:
        """Unless `as_given`, words that neither model knows are split and folded to fit them."""
        self._models = _load(formal), _load(informal)
        self._as_given = as_given
        self._words = Memo(lambda chunk: " ".join(self._fit(chunk)))

    def score(self, lines: Sequence[str]) -> NDArray[np.float64]:
        if not lines:
            return np.empty(0)
        texts = [self._prepare(split_tag(line)[1]) for line in lines]
        # [model, word, (log10 probability, order matched, unknown)]
        scores = np.array([[s for t in texts for s in m.full_scores(t)] for m in self._models])
        ends = np.cumsum([len(text.encode().split()) + 1 for text in texts]) - 1
        return average(scores[0, :, 0] - scores[1, :, 0], scores[:, :, 2].T == 0, ends)

    def _prepare(self, text: str) -> str:
        if text.isupper() and not self._as_given:
            text = text.capitalize()
        return " ".join(map(self._words.__getitem__, text.split(" ")))

    def _fit(self, chunk: str) -> list[str]:
        words = given_words(chunk)
        if self._as_given:
            return [SPECIALS[UNKNOWN] if word in SPECIALS else word for word in words]
        if all(map(self._knows, words)):
            return words
        return [
            fitted
            for word in cased_words(chunk)
            for fitted in ([word] if self._knows(word) else folded_words(word))
        ]

    def _knows(self, word: str) -> bool:
        return word not in SPECIALS and any(word in model for model in self._models)


def _load(path: Path) -> Any:
    try:
        import kenlm
    except ImportError:
        cause = "reading this model needs kenlm, which is not installed"
        raise FsmtError(cause, "install it on Python 3.11 or 3.12, or use --formal", path) from None
    path.stat()  # a missing file deserves its own message
    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    try:
        return kenlm.Model(str(path), config)
    except (OSError, UnicodeError) as error:
        # KenLM's message opens with C++ source positions; the reason comes after them.
        reason = str(error).rpartition("threw ")[2][:200]
        remedy = "give an ARPA or KenLM binary model"
        raise FsmtError(f"KenLM cannot read it ({reason})", remedy, path) from error
