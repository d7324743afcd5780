"""Test lines in three bins by their references' formality (Niu, Martindale and Carpuat 2017)."""

from collections.abc import Iterator, Sequence
from itertools import islice

from fsmt_tools.formality.scorer import Levels, Scorer
from fsmt_tools.rerank.scoring import check_file, readable, score_texts

Row = tuple[str, ...]
BINS = Levels._fields
_ROWS_AT_ONCE = 1000


def default_cuts(scorer: Scorer) -> tuple[float, float]:
    """Halfway between the scorer's levels, which for a lexicon is the paper's -0.2 and 0.2."""
    informal, neutral, formal = scorer.levels
    return round((informal + neutral) / 2, 4), round((neutral + formal) / 2, 4)


def binned(
    rows: Iterator[Row], systems: int, scorer: Scorer, cuts: Sequence[float], file: str
) -> Iterator[tuple[str, Row]]:
    """Each row after its bin's name. The references follow the systems' lines, and their mean
    decides. A line that lies on a cut is neutral."""
    checked = False
    while block := list(islice(rows, _ROWS_AT_ONCE)):
        texts = [[text for text in map(readable, row[systems:]) if text] for row in block]
        flat = [text for some in texts for text in some]
        if flat and not checked:
            check_file(flat, scorer, file)
            checked = True
        scores = iter(score_texts(scorer, flat).tolist())
        for row, some in zip(block, texts, strict=True):
            mean = round(sum(islice(scores, len(some))) / max(1, len(some)), 9)
            yield BINS[(mean >= cuts[0]) + (mean > cuts[1])], row
