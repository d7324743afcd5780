"""Cross-entropy difference: H_formal(s) - H_informal(s) in bits a word. Lower is more formal."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fsmt_tools import manifest
from fsmt_tools.arrays import store_model
from fsmt_tools.errors import FsmtError
from fsmt_tools.formality import ngrams
from fsmt_tools.formality.words import END, START, UNKNOWN, Numberer
from fsmt_tools.streams import Batch

STYLES = ("formal", "informal")
_KIND, _FORMAT = "ced", 1
_VOCABULARY = "vocabulary.json"
_SAMPLE_WORDS = 100_000  # of each style, for finding its typical score
_HELD_OUT = 10  # one sampled line in so many

Evidence = tuple[NDArray[np.floating], NDArray[np.bool_], NDArray[np.intp]]


def average(
    ratios: NDArray[np.floating], known: NDArray[np.bool_], ends: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Each line's CED, from log10(P_formal / P_informal) of the words of all lines."""
    lengths = np.diff(ends, prepend=-1)
    sums = np.add.reduceat(_counted(ratios, known, ends), ends - lengths + 1, dtype=np.float64)
    return 0 - sums * math.log2(10) / lengths


def _counted(
    ratios: NDArray[np.floating], known: NDArray[np.bool_], ends: NDArray[np.intp]
) -> NDArray[np.floating]:
    """The ratios, with 0 for those that say nothing about style.

    `known` is [words, 2], and `ends` holds the place of each line's `</s>`.

    A model's price for an unknown word reflects the size of its corpus and not its style. So a
    word counts only in favour of a model that knows it, and a word that neither knows is neutral,
    as is a line's end straight after such a word or after nothing.
    """
    favours = ratios > 0  # np.where is slow on a condition with no pattern
    evidence = np.where(favours & known[:, 0] | ~favours & known[:, 1], ratios, 0)
    lengths = np.diff(ends, prepend=-1)
    evidence[ends[(lengths == 1) | ~known[ends - 1].any(axis=1)]] = 0
    return evidence


def _evidence(tables: list[ngrams.Table], stream: NDArray[np.int32]) -> Evidence:
    predicted = stream != START
    ratios, words = ngrams.log_ratios(tables, stream)[predicted], stream[predicted]
    known = tables[0].seen.take(words, axis=0)
    known[words == UNKNOWN] = False
    return ratios, known, np.flatnonzero(words == END)


def _estimate(
    formal: NDArray[np.int32], informal: NDArray[np.int32], order: int
) -> list[ngrams.Table]:
    from fsmt_tools.formality.kneser_ney import estimate  # scoring need not wait for its threads

    return estimate(formal, informal, order)


def _typical(formal: NDArray[np.int32], informal: NDArray[np.int32], order: int) -> list[float]:
    """The median CED of each style's unseen lines.

    Models score the lines that they learnt from far too well, so a small pair is estimated from
    a sample, and scores the rest of that sample.
    """
    learnt, held = [], []
    for stream in formal, informal:
        lines = np.cumsum(stream == START, dtype=np.int32) - 1  # of each word
        chance = np.random.default_rng(0).permutation(int(lines[-1]) + 1).astype(np.int32)
        size = math.ceil(len(chance) * min(1, _SAMPLE_WORDS / len(stream)))
        places, border = chance[lines], math.ceil(size / _HELD_OUT)
        held.append(stream[places < border])
        # A single line has to serve as both.
        learnt.append(stream[(places >= min(border, size - 1)) & (places < size)])
    # Numbered anew, so that the tables are small and words of held lines alone are unknown.
    words = np.union1d(np.concatenate(learnt), [UNKNOWN])
    numbers = np.full(max(formal.max(), informal.max()) + 1, UNKNOWN, np.int32)
    numbers[words] = np.arange(len(words))
    tables = _estimate(numbers[learnt[0]], numbers[learnt[1]], order)
    return [float(np.median(average(*_evidence(tables, numbers[part])))) for part in held]


class CedModel:
    """A formal and an informal Kneser-Ney model in one set of tables."""

    def __init__(
        self,
        tables: list[ngrams.Table],
        vocabulary: list[str],
        tokenizer: str,
        language: str,
        typical: list[float],
    ) -> None:
        """`typical` is the usual CED of each style."""
        self.tables, self.vocabulary, self.tokenizer = tables, vocabulary, tokenizer
        self.language, self.typical = language, typical
        self._number = Numberer(tokenizer, vocabulary)

    @classmethod
    def learn(
        cls,
        formal: Iterable[Batch],
        informal: Iterable[Batch],
        order: int = 5,
        tokenizer: str = "folded",
        language: str = "en",
    ) -> "CedModel":
        number = Numberer(tokenizer)

        def read(batches: Iterable[Batch], style: str) -> NDArray[np.int32]:
            stream = np.concatenate([number([]), *(number(batch.lines) for batch in batches)])
            blank = np.flatnonzero((stream[:-1] == START) & (stream[1:] == END))
            if len(stream) == 2 * len(blank):
                raise FsmtError(f"the {style} text has no words", f"check --{style}")
            return np.delete(stream, np.append(blank, blank + 1))

        streams = read(formal, "formal"), read(informal, "informal")
        typical = _typical(*streams, order)
        tables = _estimate(*streams, order)
        return cls(tables, number.vocabulary(), tokenizer, language, typical)

    def score(self, lines: Sequence[str]) -> NDArray[np.float64]:
        return average(*_evidence(self.tables, self._number(lines)))

    def shares(self, line: str) -> NDArray[np.float64]:
        """What each word, and last the line's end, adds to the line's CED."""
        counted = _counted(*_evidence(self.tables, self._number([line]))).astype(np.float64)
        return counted * -math.log2(10) / len(counted)

    def arpa(self, style: str) -> Iterator[list[str]]:
        return ngrams.arpa_lines(self.tables, self.vocabulary, STYLES.index(style))

    def save(self, folder: Path) -> None:
        details = {
            "order": len(self.tables),
            "tokenizer": self.tokenizer,
            "language": self.language,
            "typical": self.typical,
        }
        files = {_VOCABULARY: json.dumps(self.vocabulary).encode()} | {
            file: getattr(table, name)
            for order, table in enumerate(self.tables, 1)
            for name, file in _table_files(order).items()
        }
        store_model(folder, _KIND, _FORMAT, details, files)

    @classmethod
    def load(cls, folder: Path) -> "CedModel":
        """Map the tables into memory; only the pages that scoring touches are ever read."""
        with manifest.opening(folder, _KIND, _FORMAT) as details:
            tables = []
            for order in range(1, details["order"] + 1):
                files = (folder / file for file in _table_files(order).values())
                tables.append(ngrams.Table(*(np.asarray(np.load(f, "r")) for f in files)))
                tables[-1].check(order)
            vocabulary = json.loads((folder / _VOCABULARY).read_bytes())
            if len(vocabulary) != len(tables[0].values):
                raise ValueError("the vocabulary does not fit the tables")
            typical = np.asarray_chkfinite(details["typical"], float).reshape(len(STYLES)).tolist()
            return cls(tables, vocabulary, details["tokenizer"], details["language"], typical)


def _table_files(order: int) -> dict[str, str]:
    return {field.name: f"{order}-gram.{field.name}.npy" for field in fields(ngrams.Table)}
