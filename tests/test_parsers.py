"""Whatever a file holds, reading it gives a result or one error that names the file."""

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from shell import refusal, text, write
from stored import SAMPLES
from test_nbest import FAIRSEQ, GOOD, SOCKEYE

from fsmt_tools import FsmtError, load_scorer, rerank_nbest
from fsmt_tools.formality.tables import read_ratings
from fsmt_tools.rerank.weights import read_weights

pytestmark = pytest.mark.filterwarnings("error")
fuzz = settings(max_examples=100)

ODD = [*'01-−.,;|\t\r\n\0 =:{}[]"~/▁é٣²\ufeff\u2028', "|||", "nan", "inf", "1e999", "1e99", "1_0"]
ODD += ["9" * 5000, "x" * 5000, "[" * 5000, "~nobody-at-all", "\\ud800", "rating", "sentence"]
ODD += ["Formality0= ", "DecoderScore0= ", "FormalityDistance0= ", "WordCount0= ", "NMT0= "]
PARTS = st.sampled_from([*(part.encode() for part in ODD), b"\xff", b""])


@st.composite
def mangled(draw, *samples):
    """One of these files, with lines moved or repeated and odd bytes put in."""
    lines = draw(st.sampled_from(samples))
    lines = draw(st.just(lines) | st.just(lines) | st.lists(st.sampled_from(lines)))
    content = text(*lines).encode()
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(content)))
        content = content[:at] + draw(PARTS) + content[at + draw(st.integers(0, 8)) :]
    return content


def outcome(read, content):
    """None if the file is refused."""
    Path("file").write_bytes(content)
    try:
        return read("file")
    except FsmtError as error:
        assert error.file == "file" and len(str(error)) < 400
        return None


LIST = SAMPLES["weights"]["input"]
WEIGHTS = ["[formality]", "format= 1", "scorer= lexicon:words", "language= en", "levels= -1 0 1"]
WEIGHTS += ["[weight]", "LM0= 1", "TM0= 1 2", "FormalityDistance0= -1"]


@fuzz
@given(mangled([GOOD, GOOD, "1" + GOOD[1:]], [SOCKEYE], FAIRSEQ, LIST))
def test_nbest_lists(content):
    for best in outcome(lambda path: rerank_nbest(path, 0.4), content) or ():
        assert b"\n" not in best.encode()


@fuzz
@given(mangled(WEIGHTS))
@example(text(*WEIGHTS).replace("words", "~nobody-at-all").encode())
@example(text(*WEIGHTS).replace("words", "x" * 5000).encode())
def test_weights(content):
    write("words", "late\t-0.5")
    if outcome(read_weights, content):
        try:
            (best,) = rerank_nbest(write("list", *LIST), "formal", weights="file")
        except (FsmtError, OSError):  # the scorer that they name, or a list that they do not fit
            return
        assert any(best in line for line in LIST)


@fuzz
@given(mangled(["word\tscore", "kid\t-0.5", "Straße 0.25", ":-)\t-1", "e.g.\t1e-3"]))
def test_lexicons(content):
    if scorer := outcome(lambda path: load_scorer(f"lexicon:{path}"), content):
        texts = [*scorer.scores, " ".join(scorer.scores), ""]
        assert (np.abs(scorer.score(texts)) <= 1).all()
        assert all(math.isfinite(cue.weight) for line in texts for cue in scorer.explain(line))


TABLES = [
    ["news\t-1.5\tHe said no.", "blog\t3\tFine, then", "news\t0\tok"],
    ["Ratings", "genre;rating;sentence", 'news;1,5;"a; b"', "blog;3;c d", ";;"],
    ["sentence,score", '"one ""two""",0.5', "three,1"],
]


@fuzz
@given(mangled(*TABLES))
def test_tables(content):
    if table := outcome(lambda path: read_ratings([path]), content):
        assert 0 < len(table.texts) == len(table.values) == len(table.genres)
        assert all(table.texts) and (np.abs(table.values) <= 1).all()


@pytest.mark.parametrize("line", [GOOD, "H-0\t-1\ta"])
def test_an_endless_list_is_refused_without_reading_on(line):
    assert "a list of over 100,000 hypotheses" in refusal(f"fsmt-rerank --level 0 <(yes '{line}')")
