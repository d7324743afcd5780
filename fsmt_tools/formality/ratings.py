"""The scorer `ratings`: a linear model of hashed word features, fitted to ratings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fsmt_tools import manifest
from fsmt_tools.arrays import store_model
from fsmt_tools.formality.features import BITS, TYPE_VALUE, Features, extract
from fsmt_tools.formality.scorer import Cue, Levels

BUILT_IN = Path(__file__).parent.parent / "data" / "scorer-en"
_KIND, _FORMAT, _WEIGHTS = "ratings", 1, "weights.npy"
_CHARACTERS_AT_ONCE = 100_000  # the arrays of this much text stay in the processor's cache
_LINEAR_UP_TO = 0.8


def _blocks(texts: Sequence[str]) -> Iterator[tuple[int, Sequence[str]]]:
    """Runs of texts of bounded size in all, each with the number of its first."""
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    cuts = (np.flatnonzero(np.diff(ends // _CHARACTERS_AT_ONCE)) + 1).tolist()
    for start, end in zip([0, *cuts], [*cuts, len(texts)], strict=True):
        yield start, texts[start:end]


def _parts(text: str) -> Iterator[str]:
    """Cut after a sentence or a word if possible, since how a text starts and ends is scored."""
    start = 0
    while (limit := start + _CHARACTERS_AT_ONCE) < len(text):
        gaps = (text.rfind(gap, limit - 1000, limit) + 1 for gap in (". ", " "))
        end = next(filter(None, gaps), limit)
        yield text[start:end]
        start = end
    yield text[start:]


@dataclass(frozen=True)
class RatingsScorer:
    weights: NDArray[np.float16]  # [2 ** BITS]
    language: str
    levels: Levels

    def score(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """The model's sum, bent near the ends so that it stays in range without making ties."""
        sums = self.sums(texts)
        excess, room = np.maximum(0, np.abs(sums) - _LINEAR_UP_TO), 1 - _LINEAR_UP_TO
        return sums - np.sign(sums) * (excess - room * np.tanh(excess / room))

    def sums(self, texts: Sequence[str]) -> NDArray[np.float64]:
        sums = np.empty(len(texts))
        for first, block in _blocks(texts):
            # A text too long for a block is the mean of its parts, which bounds memory.
            if block and len(text := block[0]) > _CHARACTERS_AT_ONCE:
                parts = list(_parts(text))
                sums[first] = np.average(self.sums(parts), weights=list(map(len, parts)))
                first, block = first + 1, block[1:]
            features = extract(block)
            own = (self._weights(features.of_texts) * features.text_values).sum(0)
            words = np.bincount(features.texts, self._by_word(features), len(block))
            sums[first : first + len(block)] = own + words
        return sums

    def explain(self, text: str) -> list[Cue]:
        """Each word's part of the score. The rest is due to the length and the two ends."""
        features = extract([text[:_CHARACTERS_AT_ONCE]])
        starts, ends = (places - 1 for places in features.spans)
        cues = list(map(Cue, starts.tolist(), ends.tolist(), self._by_word(features).tolist()))
        # A full stop's own part is offset by that of the text's end, and alone would mislead.
        return [cue for cue in cues if text[cue.start : cue.end] != "."]

    def _weights(self, features: NDArray[np.int64]) -> NDArray[np.float32]:
        return self.weights.take(features).astype(np.float32)

    def _by_word(self, features: Features) -> NDArray[np.float64]:
        types, of_types = features.of_types
        spelling = np.bincount(types, self._weights(of_types) * TYPE_VALUE).take(features.types)
        return (spelling + self._weights(features.of_words).sum(0)) * features.shares

    def save(self, folder: Path) -> None:
        details = {"language": self.language, "levels": self.levels._asdict()}
        store_model(folder, _KIND, _FORMAT, details, {_WEIGHTS: self.weights})


def load(path: str | None, language: str | None = None) -> RatingsScorer:
    """A folder made by `fsmt-formality-score learn`, or else the built-in English model."""
    folder = Path(path) if path else BUILT_IN
    with manifest.opening(folder, _KIND, _FORMAT) as details:
        weights = np.load(folder / _WEIGHTS).reshape(2**BITS).astype(np.float16, copy=False)
        return RatingsScorer(weights, details["language"], Levels(**details["levels"]))
