"""How far, and how well, a system's informal and formal outputs differ, in constant memory."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.language import check_language
from fsmt_tools.formality.scorer import Scorer
from fsmt_tools.formality.words import cased_words
from fsmt_tools.metrics.outputs import Outputs
from fsmt_tools.metrics.similarity import Similarity
from fsmt_tools.parallel import ordered_map

_BLOCK_CHARACTERS = 1 << 18
_CONFIDENCE = 0.95


class Example(NamedTuple):
    value: float
    row: Outputs


@dataclass(frozen=True)
class Meaning:
    """Mean similarities: of the two outputs, of those that differ, and of each to the source."""

    model: str
    similarity: float
    changed_similarity: float | None
    source_informal: float | None
    source_formal: float | None
    least_similar: list[Example]


@dataclass(frozen=True)
class Contrast:
    """Shares run from 0 to 1. A figure is None where there is nothing to take it from."""

    lines: int
    changed: float
    reworded: float
    length_ratio: float | None
    unshared_tokens: float | None
    gap: float | None = None
    gap_interval: tuple[float, float] | None = None
    informal_score: float | None = None
    formal_score: float | None = None
    ordered: float | None = None
    reversed: float | None = None
    most_different: list[Example] = field(default_factory=list)
    meaning: Meaning | None = None


@dataclass
class _Tally:
    """What a block of rows adds to the report."""

    sums: dict[str, float]
    widest: list[Example] = field(default_factory=list)
    least_similar: list[Example] = field(default_factory=list)


def measure_contrast(
    rows: Iterable[Outputs],
    scorer: Scorer | None,
    similarity: Similarity | None = None,
    top: int = 5,
) -> Contrast:
    """Rows whose outputs are both blank are left out. `top` examples of each kind are kept."""
    blocks = _blocks(rows)
    if not (first := next(blocks, None)):
        raise FsmtError("no outputs to compare", "check the input")
    if scorer:
        check_language([text for row in first for text in row[:2]], scorer.language)

    def tally(block: list[Outputs]) -> _Tally:
        result = _Tally(_count_words(block))
        if scorer:
            _add_formality(result, block, scorer, top)
        if similarity:
            _add_meaning(result, block, similarity, top)
        return result

    unforked = similarity or getattr(scorer, "parallel", False)
    blocks = chain([first], blocks)
    total = _Tally(defaultdict(float))
    for part in map(tally, blocks) if unforked else ordered_map(tally, blocks):
        for name, value in part.sums.items():
            total.sums[name] += value
        total.widest = _least(total.widest + part.widest, _narrowness, top)
        total.least_similar = _least(total.least_similar + part.least_similar, float, top)
    return _report(total, scorer is not None, similarity)


def _blocks(rows: Iterable[Outputs]) -> Iterator[list[Outputs]]:
    block, size = [], 0
    for row in rows:
        if not row.blank:
            block.append(row)
            size += len(row.informal) + len(row.formal) + len(row.source)
        if size >= _BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block


def _narrowness(gap: float) -> float:
    return -abs(gap)


def _least(examples: Iterable[Example], key: Callable[[float], float], top: int) -> list[Example]:
    """A pair that recurs is listed once, at its first place."""
    distinct: dict[tuple[str, str], Example] = {}
    for example in examples:
        distinct.setdefault(example.row[:2], example)
    return heapq.nsmallest(top, distinct.values(), lambda example: key(example.value))


def _wording(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _count_words(block: Sequence[Outputs]) -> dict[str, float]:
    changed = reworded = tokens = unshared = 0
    for row in block:
        informal = cased_words(row.informal)
        if row.informal == row.formal:
            tokens += 2 * len(informal)
            continue
        formal = cased_words(row.formal)
        changed += 1
        reworded += _wording(row.informal) != _wording(row.formal)
        tokens += len(informal) + len(formal)
        surplus = Counter(informal)
        surplus.subtract(formal)
        unshared += sum(map(abs, surplus.values()))
    return {
        "lines": len(block),
        "changed": changed,
        "reworded": reworded,
        "tokens": tokens,
        "unshared": unshared,
        "informal words": sum(len(row.informal.split()) for row in block),
        "formal words": sum(len(row.formal.split()) for row in block),
    }


def _add_formality(tally: _Tally, block: Sequence[Outputs], scorer: Scorer, top: int) -> None:
    # Scoring a text once also makes the gap of an unchanged line exactly 0, whatever the scorer.
    numbers: dict[str, int] = {}
    places = [[numbers.setdefault(text, len(numbers)) for text in row[:2]] for row in block]
    informal, formal = scorer.score(list(numbers))[np.array(places)].T
    # Summing the same weights in another order must not decide which output is the more formal.
    gaps = (formal - informal).round(6)
    tally.sums |= {
        "informal score": informal.sum(),
        "formal score": formal.sum(),
        "gap": gaps.sum(),
        "squared gap": (gaps * gaps).sum(),
        "ordered": (gaps > 0).sum(),
        "reversed": (gaps < 0).sum(),
    }
    examples = map(Example, gaps.tolist(), block)
    tally.widest = _least((e for e in examples if e.row.informal != e.row.formal), _narrowness, top)


def _add_meaning(tally: _Tally, block: Sequence[Outputs], similarity: Similarity, top: int) -> None:
    changed = [row for row in block if row.informal != row.formal]
    sourced = [row for row in block if row.source]
    # One call, with a row's pairs side by side, lets an encoder read each text only once.
    wanted: list[tuple[str, str]] = []
    for row in block:
        wanted += [row[:2]] * (row.informal != row.formal)
        wanted += [(row.source, text) for text in row[:2] if row.source]
    cosines = similarity.compare([a for a, _ in wanted], [b for _, b in wanted])
    found = dict(zip(wanted, cosines.tolist(), strict=True))
    examples = [Example(found[row[:2]], row) for row in changed]
    tally.sums |= {
        "changed similarity": sum(example.value for example in examples),
        "sources": len(sourced),
        "source informal": sum(found[row.source, row.informal] for row in sourced),
        "source formal": sum(found[row.source, row.formal] for row in sourced),
    }
    tally.least_similar = _least(examples, float, top)


def _interval(count: float, total: float, squares: float) -> tuple[float, float] | None:
    """Student's t, for the mean of the lines' gaps."""
    from scipy.special import stdtrit

    if count < 2:
        return None
    mean = total / count
    variance = max(0.0, squares - total * mean) / (count - 1)
    half = stdtrit(count - 1, (1 + _CONFIDENCE) / 2) * math.sqrt(variance / count)
    return float(mean - half), float(mean + half)


def _report(total: _Tally, scored: bool, similarity: Similarity | None) -> Contrast:
    sums, lines = total.sums, total.sums["lines"]

    def ratio(part: str, whole: str, known: bool = True) -> float | None:
        return float(sums[part] / sums[whole]) if known and sums[whole] else None

    meaning = None
    if similarity:
        meaning = Meaning(
            model=similarity.name,
            similarity=(sums["changed similarity"] + lines - sums["changed"]) / lines,
            changed_similarity=ratio("changed similarity", "changed"),
            source_informal=ratio("source informal", "sources"),
            source_formal=ratio("source formal", "sources"),
            least_similar=total.least_similar,
        )
    return Contrast(
        lines=int(lines),
        changed=sums["changed"] / lines,
        reworded=sums["reworded"] / lines,
        length_ratio=ratio("informal words", "formal words"),
        unshared_tokens=ratio("unshared", "tokens"),
        gap=ratio("gap", "lines", scored),
        gap_interval=_interval(lines, sums["gap"], sums["squared gap"]) if scored else None,
        informal_score=ratio("informal score", "lines", scored),
        formal_score=ratio("formal score", "lines", scored),
        ordered=ratio("ordered", "changed", scored),
        reversed=ratio("reversed", "changed", scored),
        most_different=total.widest,
        meaning=meaning,
    )
