"""Fitting the `ratings` scorer by ridge regression."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.features import BITS, TYPE_VALUE, extract
from fsmt_tools.formality.language import check_language
from fsmt_tools.formality.ratings import RatingsScorer
from fsmt_tools.formality.scorer import Levels
from fsmt_tools.formality.tables import Ratings
from fsmt_tools.metrics.agreement import spearman

_PENALTIES = 30.0, 10.0, 3.0, 1.0, 0.3
_USUAL_PENALTY, _FEWEST_TO_HOLD_OUT = 3.0, 100
_TEXTS_AT_ONCE = 100_000
_STYLE_RATING = 0.8
_REWRITE_MARGIN, _REWRITE_COUNT, _REWRITE_ROUNDS = 0.05, 0.7, 4

Vector = NDArray[np.float64]


def two_styles(informal: Iterable[str], formal: Iterable[str]) -> Ratings:
    """Lines of each style as ratings near the two ends of the scale."""
    sides = [
        [unicodedata.normalize("NFC", line) for line in lines if line.strip()]
        for lines in (informal, formal)
    ]
    for name, side in zip(("informal", "formal"), sides, strict=True):
        if not side:
            raise FsmtError(f"the {name} text has no words", f"check --{name}")
    values = np.repeat([-_STYLE_RATING, _STYLE_RATING], list(map(len, sides)))
    return Ratings(sides[0] + sides[1], values, [""] * len(values), [(-1, 1)])


class Design:
    """The matrix [texts, features], kept as factors: written out it is ten times the size."""

    def __init__(self, texts: Sequence[str]) -> None:
        uses, spellings, direct = [], [], []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            block = texts[start : start + _TEXTS_AT_ONCE]
            found = extract(block)
            count, types = len(block), int(found.types.max(initial=-1)) + 1
            uses.append(
                sparse.csr_array((found.shares, (found.texts, found.types)), (count, types))
            )
            values = np.full(len(found.of_types[0]), TYPE_VALUE, np.float32)
            spellings.append(sparse.csr_array((values, found.of_types), (types, 2**BITS)))
            by_word = [np.tile(part, len(found.of_words)) for part in (found.shares, found.texts)]
            values = np.append(by_word[0], found.text_values)
            rows = np.append(by_word[1], np.tile(np.arange(count), len(found.of_texts)))
            columns = np.append(found.of_words, found.of_texts)
            direct.append(sparse.csr_array((values, (rows, columns)), (count, 2**BITS)))
        spelling, rest = sparse.vstack(spellings, "csr"), sparse.vstack(direct, "csr")
        self.used = np.flatnonzero(np.bincount(np.append(spelling.indices, rest.indices)))
        self._uses = sparse.block_diag(uses, "csr").astype(np.float64)
        self._spelling, self._rest = (m[:, self.used].astype(np.float64) for m in (spelling, rest))

    def matrix(self) -> sparse.csr_array:
        return self._uses @ self._spelling + self._rest

    def times(self, weights: Vector) -> Vector:
        return self._uses @ (self._spelling @ weights) + self._rest @ weights

    def solve(
        self, rows: sparse.csr_array, wanted: Vector, penalty: float, guess: Vector | None
    ) -> Vector:
        """Ridge regression of `wanted` on sums of scores, which `rows` [sums, texts] spells out."""

        def back(errors: Vector) -> Vector:
            errors = rows.T @ errors
            return self._spelling.T @ (self._uses.T @ errors) + self._rest.T @ errors

        def normal(weights: Vector) -> Vector:
            return back(rows @ self.times(weights)) + penalty * weights

        counts = rows.power(2).sum(axis=0)
        squares = self._spelling.power(2).T @ (self._uses.power(2).T @ counts)
        diagonal = squares + self._rest.power(2).T @ counts + penalty
        operator = LinearOperator((len(diagonal),) * 2, normal, dtype=np.float64)
        balance = sparse.diags_array(1 / diagonal)
        return cg(operator, back(wanted), guess, rtol=1e-5, maxiter=300, M=balance)[0]


def fit(
    ratings: Ratings,
    language: str,
    start: RatingsScorer | None = None,
    penalty: float | None = None,
    rewrites: Sequence[tuple[str, str]] = (),
) -> tuple[RatingsScorer, float | None]:
    """The model, and its Spearman on held-out texts if some were used to choose the penalty.

    Of each pair in `rewrites`, the second is to score a little higher than the first, at least.
    """
    values, rated = ratings.values, len(ratings.texts)
    kinds, kind_of, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(kinds) < 2:
        raise FsmtError("the ratings do not vary", "give both formal and informal texts")
    if start and start.language != language:
        raise FsmtError(f"--init is for {start.language}, not {language}", "change -l or --init")
    check_language(ratings.texts[:: rated // 200 + 1], language)
    texts = ratings.texts + [unicodedata.normalize("NFC", t) for pair in rewrites for t in pair]
    design = Design(texts)
    base = start.sums(texts) if start else np.zeros(len(texts))

    # One row for each rated text, and one for each pair's difference.
    each = sparse.eye_array(len(texts), format="csr")
    rows = sparse.vstack([each[:rated], each[rated + 1 :: 2] - each[rated::2]], "csr")
    wanted = np.append(values, np.full(len(rewrites), _REWRITE_MARGIN)) - rows @ base
    # Of two styles, the one with more lines must not pull every score its way.
    counts = rated / 2 / sizes[kind_of] if len(kinds) == 2 else np.ones(rated)

    def solve(counts: Vector, penalty: float, weights: Vector | None) -> Vector:
        """A pair counts only while it falls short, so the fit is repeated as that changes."""
        for _ in range(_REWRITE_ROUNDS if rewrites else 1):
            reached = 0 if weights is None else rows[rated:] @ design.times(weights)
            roots = np.sqrt(np.append(counts, _REWRITE_COUNT * (reached < wanted[rated:])))
            weights = design.solve(
                sparse.diags_array(roots) @ rows, roots * wanted, penalty, weights
            )
        return cast(Vector, weights)

    weights, quality = None, None
    if penalty is None and rated >= _FEWEST_TO_HOLD_OUT:
        held = np.random.default_rng(0).permutation(rated) % 5 == 0
        least = np.inf
        for trial in _PENALTIES:
            weights = solve(counts * ~held, trial, weights)
            predicted = (base + design.times(weights))[:rated][held]
            error = np.average((predicted - values[held]) ** 2, weights=counts[held])
            if error >= least:
                break
            least, penalty, quality = error, trial, spearman(predicted, values[held])

    table = start.weights.astype(np.float64) if start else np.zeros(2**BITS)
    table[design.used] += solve(counts, penalty or _USUAL_PENALTY, weights)
    scorer = RatingsScorer(table.astype(np.float16), language, Levels(-1, 0, 1))
    return replace(scorer, levels=_levels(scorer, ratings)), quality


def _levels(scorer: RatingsScorer, ratings: Ratings) -> Levels:
    """The median scores of the texts in the lowest and the highest third of the ratings' range."""
    step = len(ratings.texts) // 50_000 + 1
    scores, values = scorer.score(ratings.texts[::step]), ratings.values[::step]
    third = np.ptp(values) / 3
    low, high = (
        float(np.median(scores[part]))
        for part in (values <= values.min() + third, values >= values.max() - third)
    )
    return Levels(round(low, 3), round((low + high) / 2, 3), round(high, 3))
