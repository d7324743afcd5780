"""BLEU and chrF by sacrebleu, on streams of aligned lines."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU

from fsmt_tools.errors import FsmtError
from fsmt_tools.parallel import ordered_map
from fsmt_tools.text.memo import Memo

Row = tuple[str, ...]
_ROWS_AT_ONCE = 1000


@dataclass(frozen=True)
class Score:
    name: str
    score: float
    signature: str
    details: str = ""
    # From resampling: the mean, half the 95% interval, and p against the first system.
    mean: float | None = None
    interval: float | None = None
    p_value: float | None = None


class Group(NamedTuple):
    lines: int
    scores: list[list[Score]]  # [systems, metrics]


def with_word_cache(metric: BLEU) -> BLEU:
    """No rule of the tokeniser 13a looks across a space, so once for each word is enough."""
    if metric.tokenizer_signature == "13a":
        tokens = Memo[str](metric.tokenizer).__getitem__
        metric.tokenizer = lambda line: " ".join(map(tokens, line.split()))
    return metric


def aligned(files: Sequence[tuple[str, Iterable[str]]]) -> Iterator[Row]:
    """The named files' lines side by side. sacrebleu would drop the excess of a longer one."""
    count = 0
    rows = zip_longest(*(lines for _, lines in files))
    for row in rows:
        if None in row:
            counts = [count + (line is not None) for line in row]
            for rest in rows:
                counts = [n + (line is not None) for n, line in zip(counts, rest, strict=True)]
            other = next(i for i, n in enumerate(counts) if n != counts[0])
            cause = f"{counts[0]} lines, but {files[other][0]} has {counts[other]}"
            raise FsmtError(cause, "give files that match line for line", files[0][0])
        count += 1
        yield tuple(unicodedata.normalize("NFC", line) for line in row)
    if not count:
        raise FsmtError("no lines to score", "check the input", files[0][0])


def corpus_scores(metrics: Sequence[Metric], rows: Iterator[Row]) -> list[Score]:
    """Score rows of a hypothesis and its references."""
    return _group_scores(metrics, (("", row) for row in rows))[""].scores[0]


def compare(
    metrics: Sequence[Metric], rows: Iterator[tuple[str, Row]], systems: int, samples: int
) -> dict[str, Group]:
    """Score each named group of rows. A row holds the systems' lines and then the references'."""
    if systems == 1:
        return _group_scores(metrics, rows)
    return {
        name: Group(len(some), _paired_bootstrap(metrics, some, systems, samples))
        for name, some in _grouped(rows).items()
    }


def _grouped(rows: Iterable[tuple[str, Row]]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for name, row in rows:
        groups.setdefault(name, []).append(row)
    return groups


def _group_scores(metrics: Sequence[Metric], rows: Iterator[tuple[str, Row]]) -> dict[str, Group]:
    """On all cores and in constant memory."""

    def add_up(statistics: Iterable[Sequence[int]]) -> list[int]:
        return list(map(sum, zip(*statistics, strict=True)))

    def count(some: list[Row]) -> list[list[int]]:
        """The number of rows, and then each metric's counts."""
        hypotheses, *references = zip(*some, strict=True)
        # The two steps of corpus_score, as sacrebleu's own significance tests take them apart.
        counts = [metric._extract_corpus_statistics(hypotheses, references) for metric in metrics]
        return [[len(some)], *map(add_up, counts)]

    def count_groups(block: list[tuple[str, Row]]) -> tuple[dict[str, list[list[int]]], list[str]]:
        groups = {name: count(some) for name, some in _grouped(block).items()}
        # A metric knows its signature only in a process where it has seen references.
        return groups, [metric.get_signature().format() for metric in metrics]

    def score(metric: Metric, counts: list[int], signature: str) -> Score:
        result: Any = metric._aggregate_and_compute([counts])
        return Score(result.name, result.score, signature, result._verbose)

    totals: dict[str, list[list[int]]] = {}
    signatures: list[str] = []
    blocks = iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), [])
    for groups, own_signatures in ordered_map(count_groups, blocks):
        signatures = own_signatures
        for name, counts in groups.items():
            earlier = totals.get(name)
            totals[name] = (
                list(map(add_up, zip(earlier, counts, strict=True))) if earlier else counts
            )
    return {
        name: Group(lines, [list(map(score, metrics, counts, signatures))])
        for name, ((lines,), *counts) in totals.items()
    }


def _paired_bootstrap(
    metrics: Sequence[Metric], rows: list[Row], systems: int, samples: int
) -> list[list[Score]]:
    """Each system's scores, tested against the first system's by Koehn's (2004) resampling."""
    from sacrebleu.significance import PairedTest

    columns: list[Sequence[str]] = list(zip(*rows, strict=True))
    outputs = [(str(number), lines) for number, lines in enumerate(columns[:systems])]
    named: Mapping[str, Metric] = {str(number): m for number, m in enumerate(metrics)}
    signatures, results = PairedTest(outputs, named, columns[systems:], "bs", samples)()

    def score(name: str, system: int) -> Score:
        result: Any = results[name][system]
        # sacrebleu counts only resamples that exceed the difference, and so would call the
        # difference between two equal scores significant.
        tied = system > 0 and result.score == getattr(results[name][0], "score", None)
        p_value = 1.0 if tied else result.p_value
        signature = signatures[name].format()
        return Score(
            name, result.score, signature, "", float(result.mean), float(result.ci), p_value
        )

    return [[score(name, system) for name in signatures] for system in range(systems)]
