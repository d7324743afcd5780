"""The scorer `lexicon:FILE`: the weighted average of Niu, Martindale and Carpuat (2017)."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.scorer import DEFAULT_LANGUAGE, Cue, Levels
from fsmt_tools.formality.terms import fold, terms
from fsmt_tools.streams import Batch, read_batches
from fsmt_tools.text.memo import Memo

_RUN = re.compile(r"\S+")
_PART = re.compile(r"[^-']+")
_FORMAT = "give word<TAB>score, as fsmt-lexicon writes"


class Lexicon:
    """Scores a text as sum(|s| * s) / sum(|s|) over its words, so neutral ones count for little."""

    levels = Levels(-0.4, 0.0, 0.4)

    def __init__(self, scores: Mapping[str, float], language: str = DEFAULT_LANGUAGE) -> None:
        """`scores` is keyed by folded terms."""
        self.scores, self.language = scores, language
        # A complex number carries both sums, so that one call of sum() adds up a line.
        self._sums = Memo(lambda run: sum(complex(abs(s) * s, abs(s)) for _, s in self._known(run)))

    def _known(self, run: str) -> list[tuple[str, float]]:
        """The entries in a run. An unknown compound or elision counts as its parts."""
        scores = self.scores
        # Other people's lexicons have entries that we would split, such as "e.g." and ":-)".
        if (whole := fold(run)) in scores:
            return [(whole, scores[whole])]
        parts = (p for t in terms(run) for p in ([t] if t in scores else _PART.findall(t)))
        return [(part, scores[part]) for part in parts if part in scores]

    def score(self, texts: Sequence[str]) -> NDArray[np.float64]:
        look_up = self._sums.__getitem__
        sums = np.array([sum(map(look_up, text.split())) for text in texts], complex)
        return np.divide(sums.real, sums.imag, out=np.zeros(len(sums)), where=sums.imag > 0)

    def explain(self, text: str) -> list[Cue]:
        """Each term's share of the score."""
        total = sum(map(self._sums.__getitem__, text.split())).imag
        cues = [cue for run in _RUN.finditer(text) for cue in self._cues(run)]
        return [cue._replace(weight=cue.weight / total) for cue in cues if cue.weight]

    def _cues(self, run: re.Match[str]) -> Iterator[Cue]:
        folded, end = fold(run[0]), 0
        if len(folded) != len(run[0]):  # as with ß, whose folding shifts the places after it
            yield Cue(*run.span(), self._sums[run[0]].real)
            return
        for term, score in self._known(run[0]):
            start = folded.find(term, end)
            end = start + len(term)
            yield Cue(run.start() + start, run.start() + end, abs(score) * score)


def read_lexicon(path: str) -> dict[str, float]:
    """Of entries that differ in case alone, the first is kept. A header row is passed over."""
    scores: dict[str, float] = {}
    # --encoding is that of the text being scored, so it is no remedy here.
    for batch in with_remedy(read_batches([path]), "save the lexicon as UTF-8"):
        for index, line in enumerate(batch.lines):
            fields = line.split()
            if not fields or not scores and line.casefold().split() == ["word", "score"]:
                continue
            if len(fields) != 2:
                raise batch.error(index, "not one word and its score", _FORMAT)
            try:
                score = float(fields[1])
            except ValueError:
                cause = f'the score "{fields[1][:40]}" is not a number like -0.25'
                raise batch.error(index, cause, _FORMAT) from None
            if not -1 <= score <= 1:
                raise batch.error(index, f"the score {score:g} is not from -1 to 1", "rescale")
            scores.setdefault(fold(fields[0]), score)
    if not scores:
        raise FsmtError("the lexicon is empty", _FORMAT, path)
    return scores


def with_remedy(batches: Iterator[Batch], for_bad_bytes: str) -> Iterator[Batch]:
    try:
        yield from batches
    except FsmtError as error:
        remedy = for_bad_bytes if "--encoding" in error.remedy else error.remedy
        raise FsmtError(error.cause, remedy, error.file, error.line) from None


def lexicon_lines(words: Sequence[str], scores: NDArray[np.float64]) -> list[str]:
    """What `read_lexicon` reads, the most formal word first."""
    return [f"{words[row]}\t{scores[row]:z.6f}" for row in np.argsort(-scores, stable=True)]


def load(path: str | None, language: str | None) -> Lexicon:
    if path is None or path == "-":
        raise FsmtError("the scorer lexicon needs a file", "give lexicon:FILE, from fsmt-lexicon")
    return Lexicon(read_lexicon(path), language or DEFAULT_LANGUAGE)
