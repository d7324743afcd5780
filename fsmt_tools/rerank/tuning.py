"""Learn weights from n-best lists and references, each reference setting its own level."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.scorer import Scorer
from fsmt_tools.metrics.bleu_counts import Counting
from fsmt_tools.parallel import ordered_map
from fsmt_tools.rerank.mira import Example, Settings, corpus_bleu, mira
from fsmt_tools.rerank.nbest import (
    DECODER,
    DISTANCE,
    FORMALITY,
    WORDS,
    Column,
    Floats,
    NBest,
    is_sparse,
)
from fsmt_tools.rerank.reading import Block
from fsmt_tools.rerank.scoring import check_file, map_scoring, readable, score_texts, scored

MOST_NUMBERS = 1_000_000_000  # features and BLEU counts in all, of 4 bytes each
MOST_WEIGHTS = 100_000
_ADDED = [(DISTANCE, 0), (DECODER, 0), (WORDS, 0)]  # the first places in the weights
_DISTANCE, _DECODER, _WORDS = range(3)
_UNEXPLAINED = 1e-4  # of a variance: what is left when a score is printed to a few digits


@dataclass(frozen=True)
class TuningSet:
    columns: list[Column]
    examples: list[Example]  # by source


class Tuned(NamedTuple):
    features: dict[str, list[float]]
    # BLEU on the tuning set: of the decoder's choices, each restart's and those of the result.
    before: float
    restarts: list[float]
    after: float


def collect(
    blocks: Iterable[Block],
    references: Sequence[Sequence[str]],
    file: str,
    scorer: Scorer,
    lowercase: bool = False,
) -> TuningSet:
    """`references` has a row for each source, and `file` names them in messages."""
    counting = Counting(lowercase)
    check_file([row[0] for row in references], scorer, file)

    def mismatch(sources: str) -> FsmtError:
        cause = f"{len(references)} references, but the list has {sources} sources"
        return FsmtError(cause, "give a line for each source", file)

    def texts_of(nbest: NBest) -> list[str]:
        if nbest.source >= len(references):
            raise mismatch("more")
        return [readable(line) for line in references[nbest.source] if line.strip()] or [""]

    def example(nbest: NBest, formality: Floats) -> tuple[int, list[Column], Example]:
        texts = texts_of(nbest)
        # A scorer reads case, so a decoder without capitals could never reach a cased level.
        if lowercase and all(text == text.lower() for text in nbest.texts):
            texts = [text.lower() for text in texts]
        distance = np.abs(formality - score_texts(scorer, texts).mean())
        rows = np.flatnonzero(nbest.eligible).tolist() or [0]
        table = np.vstack([distance, nbest.totals, nbest.word_counts(), nbest.values.T])[:, rows]
        # Only differences within a list matter, and they survive single precision.
        table -= table[:, :1].copy()
        table -= table.mean(axis=1, keepdims=True)
        counts = counting([nbest.scorable[row] for row in rows], texts)
        made = Example(np.empty(0, np.intp), np.ascontiguousarray(table, np.float32), counts)
        return nbest.source, _ADDED + nbest.columns, made

    def convert(block: Block) -> list[tuple[int, list[Column], Example]]:
        return [example(*pair) for pair in scored(block, scorer)]

    places: dict[Column, int] = {}
    examples: dict[int, Example] = {}
    numbers = 0
    for results in map_scoring(scorer, convert, blocks, lambda _: False):
        for source, columns, made in results:
            own = np.array([places.setdefault(column, len(places)) for column in columns])
            examples[source] = made._replace(columns=own)
            numbers += made.features.size + made.counts.size
            if numbers > MOST_NUMBERS or len(places) > MOST_WEIGHTS:
                cause = f"over {MOST_NUMBERS:,} numbers to hold, or {MOST_WEIGHTS:,} weights"
                raise FsmtError(cause, "tune on fewer sources, hypotheses or features")
    if not examples or any(line.strip() for row in references[len(examples) :] for line in row):
        raise mismatch(str(len(examples)))
    return TuningSet(list(places), [examples[source] for source in range(len(examples))])


def _spreads(data: TuningSet) -> Floats:
    """Each feature's standard deviation within lists."""
    variances = np.zeros(len(data.columns))
    for example in data.examples:
        variances[example.columns] += np.square(example.features, dtype=np.float64).mean(axis=1)
    return np.sqrt(variances / len(data.examples))


def _starting_point(data: TuningSet, examples: list[Example]) -> tuple[Floats, list[int]]:
    """Weights that rank as the decoder does, and which of our features the decoder's imply.

    Moses's score is a weighted sum of its features, and one of them counts the words. Leaving ours
    out then keeps the weights unique, and meaningful to Moses.
    """
    dense = [at for at, (name, _) in enumerate(data.columns) if not is_sparse(name)]
    products = np.zeros((len(dense), len(dense)))
    for example in examples:
        rows = np.flatnonzero(np.isin(example.columns, dense))
        if len(rows) != len(dense):
            raise FsmtError("the lists differ in their features", "tune on one decoder's lists")
        table = example.features[rows[example.columns[rows].argsort()]].astype(np.float64)
        products += table @ table.T / table.shape[1]
    start, implied, theirs = np.zeros(len(data.columns)), [], slice(len(_ADDED), None)
    start[_DECODER] = 1
    for ours in _DECODER, _WORDS:
        fit = np.linalg.lstsq(products[theirs, theirs], products[theirs, ours], rcond=1e-9)[0]
        if fit @ products[theirs, ours] >= (1 - _UNEXPLAINED) * products[ours, ours]:
            implied.append(ours)
            start[dense[theirs]] += start[ours] * fit
            start[ours] = 0
    return start, implied


def tune(data: TuningSet, settings: Settings, seeds: Sequence[int]) -> Tuned:
    """The mean of a run of MIRA for each seed, which varies less than any one of them."""
    spreads = _spreads(data)
    if not spreads.any():
        raise FsmtError("no source has hypotheses that differ", "decode longer lists")
    # MIRA's steps are the same size for all features, so all are given the same scale.
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-12)
    examples = [
        e._replace(features=e.features * scales[e.columns, None].astype(np.float32))
        for e in data.examples
    ]
    start, implied = _starting_point(data, examples)
    for example in examples:
        example.features[implied] = 0
    runs = list(ordered_map(lambda seed: mira(examples, start, settings, seed), seeds))
    mean = np.mean(runs, axis=0)

    # Moses's rescorer needs a weight for every feature of a list, even one that is not used.
    features: dict[str, list[float]] = {}
    weights = (mean * scales).tolist()
    for at in [*range(len(_ADDED), len(weights)), _DECODER, _WORDS, _DISTANCE]:
        if not (at == _WORDS and at in implied):
            features.setdefault(data.columns[at][0], []).append(weights[at])
    features[FORMALITY] = [0.0]
    first = np.eye(1, len(weights), _DECODER)[0]
    scores = [corpus_bleu(examples, run) for run in runs]
    return Tuned(features, corpus_bleu(data.examples, first), scores, corpus_bleu(examples, mean))
