"""A scorer's verdicts on records: as text, as JSON, as faults, and as a histogram."""

import json
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.scorer import Categorical, Cue, Explaining, Scorer
from fsmt_tools.streams import Batch
from fsmt_tools.text.decimals import with_scores
from fsmt_tools.text.records import choose_field
from fsmt_tools.text.tags import split_tag

_EDGES = np.linspace(-1, 1, 11)
_BAR = 40
_MOST_CUES, _FAINTEST_CUE = 6, 0.02
_WARM, _COOL, _RESET = "\x1b[1;33m", "\x1b[1;36m", "\x1b[0m"


@dataclass
class Tally:
    """Of the texts that are not blank."""

    bins: NDArray[np.int64] = field(default_factory=lambda: np.zeros(len(_EDGES) - 1, np.int64))
    total: float = 0
    offences: int = 0

    @property
    def count(self) -> int:
        return int(self.bins.sum())

    def add(self, other: "Tally") -> None:
        self.bins += other.bins
        self.total += other.total
        self.offences += other.offences

    def as_json(self) -> dict[str, Any]:
        mean = round(self.total / self.count, 4) if self.count else None
        return {"count": self.count, "mean": mean, "histogram": self.bins.tolist()}

    def as_text(self) -> list[str]:
        bars = np.ceil(self.bins * _BAR / max(1, self.bins.max())).astype(int)
        rows = zip(_EDGES[:-1], _EDGES[1:], bars, self.bins, strict=True)
        lines = [
            f"{low:z4.1f} to {high:z4.1f}  {'█' * bar:{_BAR}} {n}" for low, high, bar, n in rows
        ]
        return [*lines, f"{self.count} scored, mean {self.total / max(1, self.count):z.4f}"]


@dataclass(frozen=True)
class Verdicts:
    file: str
    lines: list[int]
    records: list[str]
    texts: list[str]
    scores: NDArray[np.float64]
    offenders: list[int] | None  # None if there are no limits
    cues: dict[int, list[Cue]] | None  # by record; None unless asked for or a form is at fault

    def tally(self) -> Tally:
        scores = self.scores[np.array([bool(text.strip()) for text in self.texts], bool)]
        return Tally(np.histogram(scores, _EDGES)[0], scores.sum(), len(self.offenders or ()))

    def as_text(self, colour: bool) -> list[str]:
        if self.offenders is None and self.cues is None:
            return with_scores(self.scores, self.records, 4)
        return [self._line(index, colour) for index in self._shown()]

    def as_json(self) -> list[str]:
        def entry(index: int) -> dict[str, Any]:
            text, score = self.texts[index], round(float(self.scores[index]), 4) + 0
            made = {"file": self.file, "line": self.lines[index], "score": score, "text": text}
            if self.cues is not None:
                made["cues"] = [
                    {"text": text[start:end], "start": start, "weight": round(weight, 4)}
                    for start, end, weight in self.cues[index]
                ]
            return made

        return [json.dumps(entry(index)) for index in self._shown()]

    def _shown(self) -> list[int]:
        return list(range(len(self.texts))) if self.offenders is None else self.offenders

    def _line(self, index: int, colour: bool) -> str:
        text, record, score = self.texts[index], self.records[index], f"{self.scores[index]:z.4f}"
        cues = self.cues[index] if self.cues else []
        if colour and cues:
            before, found, after = record.rpartition(text)
            record = before + _paint(text, cues) + after if found else _paint(text, cues)
        if self.offenders is not None:
            words = f" ({', '.join(text[cue.start : cue.end] for cue in cues)})" if cues else ""
            return f"{self.file}:{self.lines[index]}: {score}{words}: {record}"
        listed = " ".join(f"{text[start:end]}={weight:+.2f}" for start, end, weight in cues)
        return f"{score}\t{record}" if colour else f"{score}\t{record}\t{listed}"


def _paint(text: str, cues: list[Cue]) -> str:
    for start, end, weight in reversed(cues):
        text = (
            f"{text[:start]}{_COOL if weight > 0 else _WARM}{text[start:end]}{_RESET}{text[end:]}"
        )
    return text


@dataclass(frozen=True)
class Judge:
    scorer: Scorer
    field: int | None = None
    by_sentence: bool = False
    explain: bool = False
    limits: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.explain and not isinstance(self.scorer, Explaining):
            raise FsmtError("this scorer cannot explain its scores", "leave out --explain")

    def __call__(self, batch: Batch) -> Verdicts:
        records, lines = batch.lines, list(range(batch.first, batch.first + len(batch.lines)))
        untagged = (split_tag(t)[1] if t[:1] == "<" else t for t in choose_field(batch, self.field))
        texts = [unicodedata.normalize("NFC", text) for text in untagged]
        if self.by_sentence:
            from fsmt_tools.text.sentences import split_sentences

            parts = [split_sentences(text)[::2] for text in texts]
            lines = [line for line, some in zip(lines, parts, strict=True) for _ in some]
            records = texts = [sentence for some in parts for sentence in some]
        scores = self.scorer.score(texts) if texts else np.empty(0)

        offenders, cues = None, None
        if self.limits:
            low, high = self.limits
            spread = scores[:, None]
            if isinstance(self.scorer, Categorical) and texts:
                spread = self.scorer.extremes(texts)
            outside = np.flatnonzero(((spread < low) | (spread > high)).any(axis=1)).tolist()
            offenders = [index for index in outside if texts[index].strip()]
            if isinstance(self.scorer, Categorical):
                cues = {
                    index: [
                        c for c in self.scorer.explain(texts[index]) if not low <= c.weight <= high
                    ]
                    for index in offenders
                }
        if self.explain and cues is None and isinstance(self.scorer, Explaining):
            shown = range(len(texts)) if offenders is None else offenders
            cues = {index: _strongest(self.scorer.explain(texts[index])) for index in shown}
        return Verdicts(batch.file, lines, records, texts, scores, offenders, cues)


def _strongest(cues: list[Cue]) -> list[Cue]:
    ranked = sorted(cues, key=lambda cue: -abs(cue.weight))[:_MOST_CUES]
    return sorted(cue for cue in ranked if abs(cue.weight) >= _FAINTEST_CUE)
