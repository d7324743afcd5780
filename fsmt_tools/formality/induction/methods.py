"""Raw word scores, which rise with formality, and the step that makes a lexicon of them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.induction.corpus import commonest
from fsmt_tools.formality.induction.vectors import Space, unit_length
from fsmt_tools.formality.terms import fold

Matrix = NDArray[np.floating]
Scores = NDArray[np.float64]

NEUTRAL_WORD = "at"
_FUNCTION_WORDS = 300  # they are all among so many of the commonest words
_DENSIFIER_STEPS = 500


def simdiff(vectors: Matrix, formal: Matrix, informal: Matrix) -> Scores:
    """The mean cosine to the formal seeds, less that to the informal ones (Brooke et al. 2010)."""
    direction = unit_length(formal).mean(axis=0) - unit_length(informal).mean(axis=0)
    return _project(unit_length(vectors), direction)


def svm(vectors: Matrix, formal: Matrix, informal: Matrix) -> Scores:
    """The signed distance to the hyperplane that separates the seeds."""
    from sklearn.svm import SVC

    labels = [1] * len(formal) + [0] * len(informal)
    model = SVC(kernel="linear", class_weight="balanced").fit(np.vstack([formal, informal]), labels)
    distances = _project(vectors, model.coef_[0]) + model.intercept_[0]
    return distances / (np.linalg.norm(model.coef_) or 1)


def pca(vectors: Matrix, formal: Matrix, informal: Matrix) -> Scores:
    """The projection on the seeds' first principal component."""
    seeds = np.vstack([formal, informal])
    component = np.linalg.svd(seeds - seeds.mean(axis=0), full_matrices=False).Vh[0]
    return _project(vectors, _towards_formal(component, formal, informal))


def densifier(vectors: Matrix, formal: Matrix, informal: Matrix) -> Scores:
    """The projection on a one-dimensional ultradense subspace (Rothe et al. 2016).

    It maximises the mean distance between seeds of different lists, less that between seeds of
    the same list. Only one row of DENSIFIER's orthogonal matrix enters that objective, so making
    the matrix orthogonal after each step comes down to giving the row unit length.
    """
    alike = sum(len(seeds) * (len(seeds) - 1) for seeds in (formal, informal)) or 1
    row = unit_length(formal.mean(axis=0) - informal.mean(axis=0))
    for rate in np.geomspace(0.5, 1e-4, _DENSIFIER_STEPS):
        apart = _pull(formal, informal, row) + _pull(informal, formal, row)
        together = 2 * (_pull(formal, formal, row) + _pull(informal, informal, row))
        gradient = apart / (len(formal) * len(informal)) - together / alike
        row = unit_length(row + rate * unit_length(gradient))
    return _project(vectors, _towards_formal(row, formal, informal))


def _pull(these: Matrix, those: Matrix, row: Matrix) -> Matrix:
    """What `these` add to the gradient of the sum of |row · (this - that)| over all pairs."""
    places, others = these @ row, np.sort(those @ row)
    below, not_above = others.searchsorted(places, "left"), others.searchsorted(places, "right")
    return (below - (len(others) - not_above)) @ these


def _towards_formal(direction: Matrix, formal: Matrix, informal: Matrix) -> Matrix:
    return direction * np.sign((formal.mean(axis=0) - informal.mean(axis=0)) @ direction)


def _project(vectors: Matrix, direction: Matrix) -> Scores:
    # In the vectors' own precision, or numpy would make a copy of twice their size.
    return (vectors @ direction.astype(vectors.dtype)).astype(np.float64)


METHODS: dict[str, Callable[[Matrix, Matrix, Matrix], Scores]] = {
    method.__name__: method for method in (simdiff, svm, pca, densifier)
}


@dataclass(frozen=True)
class RawScores:
    words: list[str]  # the commonest first
    scores: Scores
    midpoint: float  # between the two styles

    def default_neutral(self) -> str | None:
        """The paper's neutral word, unless it is a stray in a text of another language."""
        return NEUTRAL_WORD if NEUTRAL_WORD in self.words[:_FUNCTION_WORDS] else None

    def anchored(self, neutral: str | None) -> Scores:
        """Move the neutral word, or else the midpoint, to 0, and the extremes to 1 and -1."""
        zero = self.midpoint if neutral is None else self.scores[neutral_row(self.words, neutral)]
        shifted = self.scores - zero
        reach = np.where(shifted > 0, shifted.max(), -shifted.min())
        return np.divide(shifted, reach, out=np.zeros_like(shifted), where=shifted != 0)


def neutral_row(words: list[str], neutral: str) -> int:
    if (word := fold(neutral)) not in words:
        cause = f'the neutral word "{neutral}" is not in the vocabulary'
        raise FsmtError(cause, "give --neutral a common function word")
    return words.index(word)


def from_seeds(method: str, space: Space, formal: list[int], informal: list[int]) -> RawScores:
    """The seeds are given by their rows in the space."""
    seeds = [space.vectors[rows].astype(np.float64) for rows in (formal, informal)]
    scores = METHODS[method](space.vectors, *seeds)
    high, low = scores[formal].mean(), scores[informal].mean()
    if high - low <= 1e-5 * np.abs(scores).max() + 1e-9:  # no more than rounding errors
        cause = "the vectors do not tell the formal seeds from the informal ones"
        raise FsmtError(cause, "try another --method, more seeds, or more text of both styles")
    return RawScores(space.words, scores, (high + low) / 2)


def share_in_order(formal: Scores, informal: Scores) -> float:
    """Of all pairs of a formal and an informal score, those in which the formal one is higher."""
    return float(np.sort(informal).searchsorted(formal).mean() / len(informal))


def unigram(formal: Counter[str], informal: Counter[str], min_count: int, most: int) -> RawScores:
    """log P(word | formal) - log P(word | informal), the paper's baseline."""
    for style, side in ("formal", formal), ("informal", informal):
        if not side:
            raise FsmtError(f"the {style} text has no words", f"check --{style}")
    words = list(commonest(formal + informal, min_count, most))
    counts = np.array([[side[word] for word in words] for side in (formal, informal)])
    sizes = np.array([[formal.total()], [informal.total()]])
    # Adding to the rates, not the counts, keeps rare words from favouring the smaller corpus.
    logs = np.log(counts / sizes + 1 / sizes.min())
    return RawScores(words, logs[0] - logs[1], 0.0)
