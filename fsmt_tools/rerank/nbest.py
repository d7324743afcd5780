"""One source's hypotheses, with their features as a matrix."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.rerank.formats import MOSES, Entry, Malformed, moses_entry, number
from fsmt_tools.rerank.reading import Lines, check_size, malformed
from fsmt_tools.rerank.surface import detokenise, words

Floats = NDArray[np.float64]
Column = tuple[str, int]  # a feature's name, and the place of a value among those that it owns

# The features that this package adds to a decoder's.
FORMALITY, DISTANCE = "Formality0", "FormalityDistance0"
DECODER, WORDS = "DecoderScore0", "WordCount0"
ADDED = (FORMALITY, DISTANCE, DECODER, WORDS)

MOST_FEATURES = 1000  # values on a line
MOST_VALUES = 20_000_000  # in a list's matrix, which sparse features widen
_ENDLESS = 1e20  # decoders also write the lowest float for minus infinity
_OWN = "NMT0"  # marks a list from fsmt-decode


def is_sparse(name: str) -> bool:
    """Moses's rule. A line may leave such a feature out, and then its value is 0."""
    return "_" in name


def _is_label(word: str) -> bool:
    return word.endswith(("=", ":")) and len(word) > 1


@dataclass(frozen=True)
class NBest:
    source: int
    entries: list[Entry]
    columns: list[Column]  # the decoder's features
    values: Floats  # [hypotheses, columns]
    totals: Floats  # [hypotheses], the decoder's scores
    formality: Floats | None  # [hypotheses], if the list has it
    finite: NDArray[np.bool_]  # [hypotheses]; the numbers of the others are set to 0

    @cached_property
    def texts(self) -> list[str]:
        """As the decoder would print its best."""
        own = (_OWN, 0) in self.columns
        return [words(entry.text, own) for entry in self.entries]

    @cached_property
    def plain(self) -> list[str]:
        """Detokenised."""
        return self.texts if (_OWN, 0) in self.columns else list(map(detokenise, self.texts))

    @cached_property
    def scorable(self) -> list[str]:
        return [unicodedata.normalize("NFC", text) for text in self.plain]

    @cached_property
    def eligible(self) -> NDArray[np.bool_]:
        """An empty text scores as neutral, but may win only if the decoder put it first."""
        spoken = np.array([bool(text.strip()) for text in self.texts])
        spoken[0] = True
        return self.finite & spoken

    def word_counts(self) -> Floats:
        return np.array([len(text.split()) for text in self.texts], np.float64)

    def with_features(self, added: Mapping[str, Floats]) -> list[Entry]:
        """The entries with these features last, in place of any earlier values."""
        earlier = re.compile(rf"(?<!\S)(?:{'|'.join(added)})= +\S+ *")
        rows = zip(*(values.tolist() for values in added.values()), strict=True)
        template = "".join(f" {name}= {{:z.10g}}" for name in added)
        return [
            entry._replace(
                features=f"{earlier.sub('', entry.features).rstrip()}{template.format(*row)} "
            )
            for entry, row in zip(self.entries, rows, strict=True)
        ]


def _features(field: str) -> dict[Column, float]:
    """A name owns every number up to the next name."""
    values: dict[Column, float] = {}
    counts: dict[str, int] = {}
    name = None
    for word in field.split():
        if _is_label(word):
            name = word[:-1]
        elif name is None:
            raise Malformed(f'"{word[:40]}" is not a feature\'s name')
        elif name != "WordScores":  # Marian's, of which there is one a word
            place = counts.get(name, 0)
            values[name, place], counts[name] = number(word), place + 1
            if len(values) > MOST_FEATURES:
                raise Malformed(f"over {MOST_FEATURES:,} feature values")
    return values


def _dense(columns: Sequence[Column]) -> frozenset[Column]:
    return frozenset(column for column in columns if not is_sparse(column[0]))


@lru_cache(maxsize=1)
def _expected(opening: str) -> frozenset[Column]:
    return _dense(list(_features(moses_entry(opening).features)))


def _alike(entries: list[Entry], expected: frozenset[Column]) -> tuple[list[Column], Floats]:
    """The table of lines that all have the same labels, read a column at a time for speed."""
    columns = list(_features(entries[0].features))
    # The score gets a label too, which no field can hold, so that no number can slip across.
    first = [*entries[0].features.split(), "|||="]
    cells = " ".join([f"{entry.features} |||= {entry.score}" for entry in entries]).split()
    width = len(first) + 1
    places = [at for at, word in enumerate(first) if not _is_label(word)]
    if (
        len(cells) != width * len(entries)
        or len(places) != len(columns)
        or _dense(columns) != expected
        or any(set(cells[at::width]) != {w} for at, w in enumerate(first) if _is_label(w))
    ):
        raise ValueError
    table = np.array([list(map(float, cells[at::width])) for at in [*places, width - 1]]).T
    if np.isnan(table).any():
        raise ValueError
    return columns, table


def _table(raw: Lines, entries: list[Entry], numbers: list[int]) -> tuple[list[Column], Floats]:
    """The columns, and [hypotheses, columns + 1] with the decoder's score last."""
    opening = raw.opening if raw.format is MOSES else entries[0].line(0)
    with suppress(ValueError):
        return _alike(entries, _expected(opening))
    rows, totals = [], []
    places: dict[Column, int] = {}
    for entry, line in zip(entries, numbers, strict=True):
        try:
            row = _features(entry.features)
            if odd := _dense(list(row)) ^ _expected(opening):
                raise Malformed(f"{min(odd)[0]} has not as many values as on the first line")
            totals.append(number(entry.score))
            rows.append({places.setdefault(c, len(places)): value for c, value in row.items()})
            if len(places) * len(entries) > MOST_VALUES:
                raise Malformed(f"a list of over {MOST_VALUES:,} feature values")
        except Malformed as fault:
            raise malformed(fault, raw.format, raw.file, line) from None
    table = np.zeros((len(rows), len(places) + 1))
    for cells, placed, total in zip(table, rows, totals, strict=True):
        cells[[*placed, -1]] = *placed.values(), total
    return list(places), table


def parse(raw: Lines) -> NBest:
    entries: list[Entry] = []
    numbers: list[int] = []  # each entry's line
    previous = ""
    for line, at in zip(raw.lines, raw.numbers, strict=True):
        try:
            raw.format.add(entries, line, previous)
        except Malformed as fault:
            raise malformed(fault, raw.format, raw.file, at) from None
        numbers += [at] * (len(entries) - len(numbers))
        previous = line
    if not entries:
        cause = Malformed("no hypothesis follows this source")
        raise malformed(cause, raw.format, raw.file, raw.numbers[0])
    check_size(len(entries), 0, raw.file, numbers[-1])

    columns, table = _table(raw, entries, numbers)
    finite = np.abs(table).max(axis=1) < _ENDLESS
    table[~finite] = 0
    by_column = dict(zip(columns, table.T, strict=False))
    kept = [at for at, (name, _) in enumerate(columns) if name not in ADDED]
    # A list that we have sorted before keeps the decoder's score as a feature.
    totals = by_column.get((DECODER, 0), table[:, -1])
    formality = by_column.get((FORMALITY, 0))
    return NBest(
        raw.source, entries, [columns[at] for at in kept], table[:, kept], totals, formality, finite
    )
