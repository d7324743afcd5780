"""The log-linear model: a decoder's features beside |Formality(h) - level|."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.scorer import Scorer
from fsmt_tools.rerank.nbest import (
    ADDED,
    DECODER,
    DISTANCE,
    FORMALITY,
    WORDS,
    Floats,
    NBest,
    is_sparse,
)
from fsmt_tools.rerank.reading import Block, in_order
from fsmt_tools.rerank.scoring import map_scoring, scored
from fsmt_tools.rerank.weights import Weights

Output = Literal["best", "detokenised", "list"]

# Coming 0.1 closer to the level is worth the fall from a list's best to its median hypothesis.
DEFAULT_WEIGHT = -10.0
_UNLISTED = "UnknownWordPenalty0"  # Moses has a weight for it, but does not print it
_OLD_LABEL = re.compile(r":(?=\s)")


def _in_own_units(scores: Floats, eligible: np.ndarray) -> Floats:
    """Scores from 0 for the best to -1 for the median of the rest, whatever their scale."""
    gaps = scores - scores[eligible].max() if eligible.any() else scores
    behind = np.sort(gaps[eligible & (gaps < 0)])
    return gaps / -behind[(len(behind) - 1) // 2] if len(behind) else gaps


@dataclass(frozen=True)
class Reranker:
    weights: Weights
    strength: float = 1  # multiplies the weight of the distance from the level

    def features(self, nbest: NBest, formality: Floats, level: float | None) -> dict[str, Floats]:
        """Those that we add to the decoder's."""
        # Rounded, so that hypotheses equally far above and below the level tie.
        distance = formality * 0 if level is None else np.abs(formality - level).round(9)
        added = {FORMALITY: formality, DISTANCE: distance, DECODER: nbest.totals}
        return added | ({WORDS: nbest.word_counts()} if WORDS in self.weights.features else {})

    def scores(self, nbest: NBest, added: dict[str, Floats]) -> Floats:
        """[hypotheses]. Those that may not win have minus infinity."""
        own = {
            name: self.weights.features[name][0] for name in added.keys() & self.weights.features
        }
        # A file that names only the feature of the list means the distance by it.
        pull = own.pop(DISTANCE) if DISTANCE in own else own.pop(FORMALITY, None)
        if self.weights.features.keys() - ADDED:
            # Not a matrix product, whose rounding can differ between rows that are equal.
            scores = (nbest.values * self._vector(nbest)).sum(axis=1)
        else:
            scores = nbest.totals * own.pop(DECODER, 1)
        scores = scores + sum(own[name] * added[name] for name in sorted(own))
        if pull is None:
            scores, pull = _in_own_units(scores, nbest.eligible), DEFAULT_WEIGHT
        return np.where(nbest.eligible, scores + self.strength * pull * added[DISTANCE], -np.inf)

    def _vector(self, nbest: NBest) -> list[float]:
        features = self.weights.features
        listed = Counter(name for name, _ in nbest.columns)
        for name in sorted((listed.keys() | features.keys()) - {*ADDED}):
            have, need = len(features.get(name, ())), listed[name]
            if have != need and (have and need or not is_sparse(name) and name != _UNLISTED):
                cause = f"{have} weights for {name}, but the list has {need} values of it"
                raise FsmtError(cause, "learn weights on a list like this one", self.weights.file)
        return [features[name][at] if name in features else 0 for name, at in nbest.columns]

    def answer(self, nbest: NBest, formality: Floats, level: float | None, output: Output) -> str:
        added = self.features(nbest, formality, level)
        scores = self.scores(nbest, added)
        # Both argmax and the stable sort leave ties in the decoder's order.
        if output != "list":
            return (nbest.texts if output == "best" else nbest.plain)[scores.argmax()]
        entries, lines = nbest.with_features(added), []
        for row in np.argsort(-scores, stable=True).tolist():
            entry = entries[row]
            score = f" {scores[row]:z.10g}" + " " * bool(entry.after)
            # Moses's rescorer knows only labels that end in an equals sign.
            features = _OLD_LABEL.sub("=", entry.features)
            lines.append(entry._replace(features=features, score=score).line(nbest.source))
        return "\n".join(lines)

    def rerank(
        self,
        blocks: Iterable[Block],
        scorer: Scorer,
        level_of: Callable[[int], float | None],
        output: Output = "best",
    ) -> Iterator[list[str]]:
        """The answers in the order of the sources, a few at a time."""

        def convert(job: tuple[Block, list[float | None]]) -> list[tuple[int, str]]:
            block, levels = job
            return [
                (nbest.source, self.answer(nbest, formality, level, output))
                for (nbest, formality), level in zip(scored(block, scorer), levels, strict=True)
            ]

        jobs = ((block, [level_of(raw.source) for raw in block.lists]) for block in blocks)
        return in_order(map_scoring(scorer, convert, jobs, lambda job: job[0].awaited))
