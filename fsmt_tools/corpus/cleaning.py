"""Drop the pairs that rules can tell are bad or repeated, in one pass and in order."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.corpus.hashes import (
    NOTHING,
    Hashes,
    HashSet,
    Mask,
    exact_hashes,
    normalized_hashes,
)
from fsmt_tools.corpus.rules import REASONS, Drop, Rules
from fsmt_tools.parallel import ordered_map
from fsmt_tools.streams import Batch
from fsmt_tools.text.records import pairs
from fsmt_tools.text.tags import split_tag

_KEPT = len(REASONS)
_ODD = np.int64(0x2545F4914F6CDD1D)  # multiplying by it loses no bit, and tells the sides apart


class _Judged(NamedTuple):
    """What can be said of a batch without knowing the others."""

    text: str  # one string crosses between processes far faster than its lines would
    verdicts: NDArray[np.int64]  # places in REASONS
    exact: Hashes
    normalized: Hashes


def sides(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """The untagged sources and the targets of pairs that have been cleaned."""
    fields = "\t".join(lines).split("\t") if lines else []
    return [split_tag(source)[1] for source in fields[::2]], fields[1::2]


def sift(lines: list[str], unwanted: Mask, reason: str, drop: Drop) -> list[str]:
    drop(reason, list(compress(lines, unwanted.tolist())))
    return list(compress(lines, (~unwanted).tolist()))


def texts_of(batches: Iterable[Batch]) -> HashSet:
    """Every field of every record, for finding overlap with them."""
    texts = HashSet()
    for batch in batches:
        fields = [split_tag(field)[1] for line in batch.lines for field in line.split("\t")]
        texts.add(normalized_hashes(fields))
    return texts


def _lengths(texts: list[str], unit: str) -> NDArray[np.int64]:
    units = map(str.split, texts) if unit == "words" else map(str.strip, texts)
    return np.fromiter(map(len, units), np.int64, len(texts))


def _judge(batch: Batch, rules: Rules, excluded: HashSet) -> _Judged:
    lines = list(map("\t".join, pairs(batch)))
    sources, targets = sides(lines)
    source, target = normalized_hashes(sources), normalized_hashes(targets)
    shorter, longer = np.sort([_lengths(sources, rules.unit), _lengths(targets, rules.unit)], 0)
    faults = {
        "empty": (source == NOTHING) | (target == NOTHING),
        "untranslated": (source == target) & (not rules.keep_untranslated),
        "short": shorter < rules.min_length,
        "long": longer > rules.max_length,
        "ratio": longer / shorter.clip(1) > rules.max_ratio,
        "overlap": excluded.has(source) | excluded.has(target),
    }
    verdicts = np.select(list(faults.values()), list(map(REASONS.index, faults)), _KEPT)
    # The same pair under two tags teaches two things.
    tags = exact_hashes([split_tag(line[:4])[0] for line in lines])
    whole = (tags * _ODD + source) * _ODD + target
    return _Judged("\n".join([*lines, ""]), verdicts, exact_hashes(lines), whole)


def cleaned(
    batches: Iterable[Batch], rules: Rules, excluded: HashSet, drop: Drop
) -> Iterator[list[str]]:
    """The pairs that pass. Of duplicates, the first stays."""
    exact, normalized = HashSet(), HashSet()
    for judged in ordered_map(lambda b: _judge(b, rules, excluded), batches, lambda b: b.awaited):
        verdicts = judged.verdicts
        repeats = [("duplicate", exact, judged.exact)] * (rules.duplicates != "keep")
        if rules.duplicates == "normalized":
            repeats.append(("near-duplicate", normalized, judged.normalized))
        for reason, seen, hashes in repeats:
            rows = np.flatnonzero(verdicts == _KEPT)
            verdicts[rows[seen.add(hashes[rows])]] = REASONS.index(reason)
        lines = judged.text.split("\n")[:-1]
        # One at a time, so that the list of dropped pairs is in the order of the input.
        for row in np.flatnonzero(verdicts != _KEPT).tolist():
            drop(REASONS[verdicts[row]], [lines[row]])
        yield list(compress(lines, (verdicts == _KEPT).tolist()))
