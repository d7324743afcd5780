"""The formality of hypotheses and references, a block of lists at a time."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.language import check_language
from fsmt_tools.formality.scorer import Scorer
from fsmt_tools.parallel import ordered_map
from fsmt_tools.rerank.nbest import FORMALITY, Floats, NBest, parse
from fsmt_tools.rerank.reading import Block, in_order
from fsmt_tools.rerank.surface import detokenise
from fsmt_tools.text.tags import split_tag

T = TypeVar("T")
R = TypeVar("R")

_SAMPLE_LISTS, _SAMPLE_HYPOTHESES = 50, 4
_SAME_SCORE = 0.05  # a neural scorer's low precision lets a score vary with its batch


def score_texts(scorer: Scorer, texts: Sequence[str]) -> Floats:
    """Rounded as `fsmt-formality-score` prints, so that a pipe through it changes nothing."""
    distinct = {text: at for at, text in enumerate(dict.fromkeys(texts))}
    untagged = [split_tag(text)[1] if text[:1] == "<" else text for text in distinct]
    scores = scorer.score(untagged).round(4) if texts else np.empty(0)
    return scores[[distinct[text] for text in texts]]


def readable(line: str) -> str:
    """A reference or a sample, which may be tokenised like the hypotheses."""
    return unicodedata.normalize("NFC", detokenise(line.strip()))


def check_file(texts: Sequence[str], scorer: Scorer, file: str) -> None:
    try:
        check_language(texts, scorer.language)
    except FsmtError as error:
        raise FsmtError(error.cause, error.remedy, file) from None


def scored(block: Block, scorer: Scorer, afresh: bool = False) -> list[tuple[NBest, Floats]]:
    """Each list with its hypotheses' formality, which is the list's own if it has that."""
    lists = list(map(parse, block.lists))
    given = [None if afresh else nbest.formality for nbest in lists]
    wanting = (nbest for nbest, known in zip(lists, given, strict=True) if known is None)
    scores = score_texts(scorer, [text for nbest in wanting for text in nbest.scorable])
    results = []
    for nbest, known in zip(lists, given, strict=True):
        if known is None:
            known, scores = scores[: len(nbest.entries)], scores[len(nbest.entries) :]
        results.append((nbest, known))
    return results


def vetted(
    blocks: Iterable[Block], scorer: Scorer, trusting: bool = False, afresh: bool = False
) -> Iterator[Block]:
    """Refuse a file in another language, or scored on another scale, by its first lists.

    With `trusting`, a list that brings its formality may have it from any scorer.
    """
    passed = None
    for block in blocks:
        if block.lists and (file := block.lists[0].file) != passed:
            texts: list[str] = []
            given: list[float] = []
            for raw in block.lists[:_SAMPLE_LISTS]:
                some = slice(_SAMPLE_HYPOTHESES)
                nbest = parse(replace(raw, lines=raw.lines[some], numbers=raw.numbers[some]))
                rows = np.flatnonzero(nbest.finite)[some].tolist()
                texts += [nbest.scorable[row] for row in rows]
                if nbest.formality is not None and not afresh:
                    given += nbest.formality[rows].tolist()
            if not (given and trusting):
                if given and np.abs(score_texts(scorer, texts) - given).max() > _SAME_SCORE:
                    cause = f"the list's {FORMALITY} is from another scorer than the one in use"
                    raise FsmtError(cause, "give both commands the same --scorer and -l", file)
                check_file(texts, scorer, file)
            passed = file if any(map(str.strip, texts)) else None
        yield block


def map_scoring(
    scorer: Scorer, function: Callable[[T], R], items: Iterable[T], urgent: Callable[[T], bool]
) -> Iterator[R]:
    """`map` on all cores, unless the scorer sees to that itself."""
    if getattr(scorer, "parallel", False):
        return map(function, items)
    return ordered_map(function, items, urgent)


def annotate(blocks: Iterable[Block], scorer: Scorer) -> Iterator[list[str]]:
    """The lists in Moses's format, with the feature `Formality0`."""

    def convert(block: Block) -> list[tuple[int, str]]:
        results = []
        for nbest, formality in scored(block, scorer, afresh=True):
            entries = nbest.with_features({FORMALITY: formality})
            results.append((nbest.source, "\n".join(e.line(nbest.source) for e in entries)))
        return results

    checked = vetted(blocks, scorer, afresh=True)
    return in_order(map_scoring(scorer, convert, checked, lambda block: block.awaited))
