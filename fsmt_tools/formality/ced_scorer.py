"""The scorer `ced:DIR`: cross-entropy difference on the scale that all scorers share."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.ced import CedModel
from fsmt_tools.formality.scorer import Cue, Levels
from fsmt_tools.formality.words import TOKENIZERS
from fsmt_tools.text.tags import split_tag

_HALF = 3.0  # the bits a word that give a score of 0.5


def squash(ced: ArrayLike) -> NDArray[np.float64]:
    """Unlike tanh, this nears 1 so slowly that rounding leaves extreme lines in their order."""
    bits = np.asarray(ced, np.float64)
    return 0 - bits / (_HALF + np.abs(bits))


class CedScorer:
    def __init__(self, model: CedModel) -> None:
        self._model, self.language = model, model.language
        # Sorted, since samples that hardly differ can come out either way round.
        informal, formal = sorted(squash(model.typical).tolist())
        self.levels = Levels(informal, (informal + formal) / 2, formal)

    def score(self, texts: Sequence[str]) -> NDArray[np.float64]:
        return squash(self._model.score(texts))

    def explain(self, text: str) -> list[Cue]:
        """A cue for each run between spaces. Their weights add up to the score."""
        shares = self._model.shares(text)
        weights = -shares / (_HALF + abs(shares.sum()))
        split, cues, first = TOKENIZERS[self._model.tokenizer], [], 0
        for run in re.compile("[^ ]+").finditer(text, len(split_tag(text)[0])):
            last = first + len(split(run[0]))
            last += last == len(weights) - 1  # the last word answers for the line's end
            if weight := float(weights[first:last].sum()):
                cues.append(Cue(*run.span(), weight))
            first = last
        return cues


def load(path: str | None, language: str | None) -> CedScorer:
    if path is None:
        raise FsmtError("the scorer ced needs a folder", "give ced:DIR, made by fsmt-ced learn")
    return CedScorer(CedModel.load(Path(path).expanduser()))
