"""Tag scored records: the N at each end of the scale, or those beyond two thresholds."""

import math
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice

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


class Extremes:
    """The `size` most and least formal distinct records, in memory proportional to `size`."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._held: dict[str, float] = {}  # in order of arrival
        # Scores strictly between these can no longer reach either end.
        self._low, self._high = math.inf, -math.inf

    def add(self, scored: Iterable[Scored]) -> None:
        low, high = self._low, self._high
        for score, record in scored:
            if not low < score < high and is_complete(record):
                self._held.setdefault(record, score)
        if len(self._held) > 3 * self._size:
            ranked = self._ranked()
            self._low = self._held[ranked[self._size - 1]]
            self._high = self._held[ranked[-self._size]]
            for record in ranked[self._size : -self._size]:
                del self._held[record]

    def tags(self) -> dict[str, str]:
        """Each selected record's tag, in order of arrival. Too few records are split evenly."""
        ranked = self._ranked()
        size = min(self._size, len(ranked) // 2)
        tags = dict.fromkeys(ranked[:size], INFORMAL)
        tags.update(dict.fromkeys(ranked[len(ranked) - size :], FORMAL))
        return {record: tags[record] for record in self._held if record in tags}

    def _ranked(self) -> list[str]:
        # Ties fall by a hash, so that the selection depends on neither input order nor alphabet.
        ranked = sorted(self._held, key=lambda record: zlib.crc32(record.encode()))
        ranked.sort(key=self._held.__getitem__)
        return ranked


def by_rank(
    batches: Iterable[list[Scored]], size: int, keep_middle: bool
) -> Iterator[list[Tagged]]:
    """Tag the extremes in one pass. The middle, if kept, waits on disk to hold its place."""
    extremes = Extremes(size)
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n") as spool:
        for scored in batches:
            extremes.add(scored)
            if keep_middle:
                spool.writelines(f"{record}\n" for _, record in scored)
        tags = extremes.tags()
        spool.seek(0)
        records = (line[:-1] for line in spool) if keep_middle else iter(tags)
        tagged = _once_each(records, tags)
        while block := list(islice(tagged, 10_000)):
            yield block


def _once_each(records: Iterable[str], tags: dict[str, str]) -> Iterator[Tagged]:
    written = set()
    for record in records:
        if record not in tags:
            yield UNTAGGED, record
        elif record not in written:
            written.add(record)
            yield tags[record], record
