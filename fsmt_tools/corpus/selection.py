"""Scored records, and tagging those beyond two thresholds."""

import math
from collections.abc import Iterable

from fsmt_tools.streams import Batch
from fsmt_tools.text.tags import FORMAL, INFORMAL, UNTAGGED

# Multiplying a score by its direction makes higher mean more formal.
DIRECTIONS = {"ced": -1, "formality": 1}

Scored = tuple[float, str]
Tagged = tuple[str, str]


def read_scored(batch: Batch, direction: int) -> list[Scored]:
    """Split `score<TAB>record` lines, turning the scores so that higher is more formal."""
    scored = []
    for index, line in enumerate(batch.lines):
        head, tab, record = line.partition("\t")
        try:
            score = float(head) if tab else math.nan
        except ValueError:
            score = math.nan
        if math.isfinite(score):
            scored.append((score * direction, record))
        elif line.strip():
            cause = f"{head[:30]!r} is not a score followed by a tab"
            raise batch.error(index, cause, "give score<TAB>record, as fsmt-ced writes it")
        else:
            scored.append((0.0, ""))
    return scored


def is_complete(record: str) -> bool:
    """A blank record, or a pair with a blank side, teaches nothing and is never selected."""
    return all(map(str.strip, record.split("\t", 2)[:2]))


def by_thresholds(scored: Iterable[Scored], informal: float, formal: float) -> list[Tagged]:
    def tag(score: float) -> str:
        return FORMAL if score >= formal else INFORMAL if score <= informal else UNTAGGED

    return [(tag(score) if is_complete(record) else UNTAGGED, record) for score, record in scored]
