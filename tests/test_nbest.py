"""Reading the lists of four decoders, and `fsmt-formality-score --nbest`."""

import json
import math
import re
import select
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sacremoses import MosesDetokenizer, MosesTokenizer
from shell import lines_of, refusal, run, start, text, write

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.rerank import nbest, reading
from fsmt_tools.rerank.model import Reranker
from fsmt_tools.rerank.surface import detokenise, words
from fsmt_tools.rerank.weights import Weights, read_weights
from fsmt_tools.streams import read_lines

SCORE = "fsmt-formality-score --nbest"
GOOD = "0 ||| a ||| LM0= -1 TM0= -2 -3 ||| -4"
SOCKEYE = json.dumps(
    {"sentence_id": 1, "translation": "a", "score": 0.5}
    | {"translations": ["a", "b | c"], "scores": [[0.5, 9], [0.75, 1]]}
)
FAIRSEQ = [
    "2024-01-01 10:00:00 | INFO | fairseq_cli.generate | loading model(s) from m.pt",
    *("S-1\tdeux", "T-1\ttwo", "H-1\t-1\t▁t wo", "D-1\t-1\ttwo", "P-1\t-1 -1"),
    *("H-1\t-2\t▁to o", "D-1\t-2\ttoo", "P-1\t-2 -2"),
    *("S-0\tun", "H-0\t-3\to@@ ne"),
    "Generate test with beam=2: BLEU4 = 0.00",
]


def read(*lines):
    blocks = reading.read_blocks([write("list", *lines)])
    return [nbest.parse(raw) for block in blocks for raw in block.lists]


@pytest.mark.parametrize(
    ("line", "expected", "names", "values"),
    [
        (GOOD, "a", "LM0 TM0 TM0", [-1, -2, -3]),
        ("0||| a |0-1| b |2-2|  ||| d: 0 1 lm: -2 d: 3 ||| -4", "a b", "d d lm d", [0, 1, -2, 3]),
        ("0 ||| a &#124; b ||| LM0= -1 ||| -4 ||| 0=0 1=1 ||| 0-0", "a | b", "LM0", [-1]),
        ("0 ||| a b ||| 0-0 1-1 ||| F0= -1 F1= -2 ||| -4", "a b", "F0 F1", [-1, -2]),
        ("0 ||| a ||| 0.9,1e-05 0.2,0.8 ||| WordScores= -1 -2 ||| F0= -1 ||| -4", "a", "F0", [-1]),
        ("0 ||| a ||| WordScores= -1 -2 F0= -1 ||| -4", "a", "F0", [-1]),
        ("0 ||| a ||| 5 | ||| F0= -1 ||| -4", "a ||| 5 |", "F0", [-1]),
        ("0 |||  ||| F0= -1 ||| -4", "", "F0", [-1]),
        ("0 ||| a |||  ||| -4", "a", "", []),
        ("0 ||| re@@ read ||| F0= -1 ||| -4", "reread", "F0", [-1]),
        ("0 ||| ▁caf <0xC3> <0xA9> ▁ <0x0A> ! ||| F0= -1 ||| -4", "café  !", "F0", [-1]),
        ("0 |||  a@@ &amp; b , c  ||| NMT0= -1 ||| -4", " a@@ &amp; b , c ", "NMT0", [-1]),
    ],
)
def test_lines_of_moses_and_marian(line, expected, names, values):
    (found,) = read(line, line)
    assert found.texts == [expected] * 2 and found.totals.tolist() == [-4, -4]
    assert [name for name, _ in found.columns] == names.split()
    assert found.values.tolist() == [values] * 2


def test_sparse_features_may_be_left_out():
    (found,) = read(GOOD, GOOD.replace("LM0", "WT_a~b= 2 LM0"))
    assert found.values[:, found.columns.index(("WT_a~b", 0))].tolist() == [0, 2]


def test_sockeye_counts_from_one_and_lower_is_better():
    blank = '{"sentence_id": 2, "translation": "", "score": -Infinity}'
    first, second = read(SOCKEYE, blank)
    assert (first.source, first.texts, first.totals.tolist()) == (0, ["a", "b | c"], [-0.5, -0.75])
    assert run("fsmt-rerank --level none", text(SOCKEYE, blank)).lines == ["a", ""]
    assert second.source == 1


def test_fairseq_is_in_base_two_and_out_of_order():
    assert read(*FAIRSEQ)[0].totals.tolist() == [-math.log(2), -2 * math.log(2)]
    assert run("fsmt-rerank --level none", text(*FAIRSEQ)).lines == ["one", "two"]
    assert [line[0] for line in run(SCORE, text(*FAIRSEQ)).lines] == ["0", "1", "1"]
    assert read(*(line for line in FAIRSEQ if line[:2] == "D-"), "D-0\t-1")[0].texts[1] == "too"


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["hello"], "list:1: this is not an n-best list"),
        ([f"{GOOD}\r{GOOD}"], "list:1: several hypotheses on one line"),
        ([GOOD + GOOD], "list:1: several hypotheses on one line"),
        (["H-0\t-1\ta\rH-1\t-1\tb"], "list:1: several hypotheses on one line"),
        ([GOOD, "hello"], "list:2: no id"),
        ([GOOD, "0 ||| a ||| LM0= -1 TM0"], "list:2: 3 fields"),
        ([GOOD, GOOD.replace("-3", "")], "list:2: TM0 has not as many"),
        ([GOOD, "1 ||| a ||| LM0= -1 ||| -4"], "list:2: TM0 has not as many"),
        ([GOOD, GOOD.replace("-3", "-3,5")], 'list:2: "-3,5" is not a number'),
        ([GOOD, GOOD.replace("-4", "nan")], 'list:2: "nan" is not a number'),
        ([GOOD, GOOD.replace("-3 ||| -4", "||| -3 -4")], "list:2: TM0 has not as many"),
        (["0 ||| a ||| 1 2 ||| 3"], "list:1: .* is not a feature's name"),
        ([GOOD, "2" + GOOD[1:]], "list:2: a gap in the ids: no hypothesis for id 1"),
        (["1" + GOOD[1:]], "list:1: a gap .* id 0"),
        ([GOOD, "1" + GOOD[1:], GOOD], "list:3: id 0 comes again"),
        ([SOCKEYE, SOCKEYE], "list:2: id 1 comes again"),
        ([SOCKEYE.replace(": 1", ": 2")], "list:1: a gap .* id 1"),
        ([SOCKEYE.replace(": 1", ": 0")], "list:1: id 0, where this format counts from 1"),
        ([SOCKEYE[:-1]], "list:1: not valid JSON"),
        (['{"a":' * 100_000], "list:1: not valid JSON"),
        ([SOCKEYE.replace(", [0.75, 1]", "")], "list:1: translations and scores"),
        ([SOCKEYE.replace("b |", "\\ud800")], "list:1: .* surrogate"),
        (["H-0\t-1\ta", "H-2\t-1\ta"], "list: a gap .* id 1"),
        (["H-0\t-1\ta", "S-1\tb"], "list:2: no hypothesis"),
        (["H-0\t-1\ta", "H-1\tb"], 'list:2: "b" is not a number'),
        (FAIRSEQ[:1], "list: no hypotheses"),
        ([GOOD] * (reading.MOST_HYPOTHESES + 1), "list:100001: a list of over 100,000"),
        (["0 ||| a ||| F0=" + " 1" * 1001 + " ||| 1"], "list:1: over 1,000 feature values"),
    ],
)
def test_faults_are_named(lines, message):
    with pytest.raises(FsmtError, match=message):
        read(*lines)


PARTS = st.sampled_from(
    [*'01-.,|\t\r =:{}[]"▁é', "|||", " ||| ", "F0=", "Formality0=", "x_y=", "inf", "1e999", "null"]
    + ["@@ ", "H-", "D-0\t", "\n", "<0xFF>", "[weight]", "9" * 400]
)
WEIGHTS = ["[formality]", "format= 1", "levels= -1 0 1", "[weight]", "LM0= 1", "TM0= 1 2"]


@st.composite
def damaged(draw, *samples):
    content = text(*draw(st.sampled_from(samples)))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(content)))
        content = content[:at] + draw(PARTS) + content[at + draw(st.integers(0, 5)) :]
    return content


@pytest.mark.filterwarnings("error")
@settings(max_examples=600)
@given(damaged([GOOD, GOOD, "1" + GOOD[1:]], [SOCKEYE], FAIRSEQ))
def test_a_damaged_list_is_refused_or_gets_a_line_for_each_source(content):
    with suppress(FsmtError):
        lists = read(content)
        assert sorted(found.source for found in lists) == list(range(len(lists)))
        for found in lists:
            best = Reranker(Weights()).answer(found, 0 * found.totals, 0.4, "best")
            assert best in found.texts and b"\n" not in best.encode()


@settings(max_examples=200)
@given(damaged(WEIGHTS))
def test_damaged_weights_are_refused_or_survive_saving(content):
    try:
        weights = read_weights(write("w", content))
    except FsmtError as error:
        assert error.file == "w"
    else:
        assert read_weights(write("w", *weights.lines())).lines() == weights.lines()


@given(st.text(st.characters(codec="utf-8", exclude_characters="\n▁")))
@example(" a ||| b |0-1| @@ ")
def test_our_own_text_comes_back_whole(line):
    assert words(f" {line.replace('|', '&#124;')} ", own=True) == line


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("en", "It's Jo's (really) \"well-known\" book, isn't it?"),
        ("en", "The parents' $5 & 10% [sic]: gone!"),
        ("en", 'He said "no".'),
        ("fr", "J'ai vu l'homme, aujourd'hui."),
        ("es", "¿Qué tal, señor?"),
    ],
)
def test_moses_tokenisation_is_undone_and_raw_text_is_left(language, line):
    for escape in True, False:
        tokens = MosesTokenizer(language).tokenize(line, True, True, escape)
        assert detokenise(tokens) == line
    assert detokenise(line) == line


def test_detokenising_agrees_with_moses_on_real_text(corpora):
    lines = list(read_lines([f"{corpora}/nbest/moses-europarl.ref"]))
    moses = MosesDetokenizer("en")
    # Moses leaves Europarl's "Council ' s" as two words.
    expected = [moses.detokenize(line.split()).replace(" 's", "'s") for line in lines]
    assert sum(map(str.__eq__, map(detokenise, lines), expected)) >= 98


def test_scoring_adds_the_formality_of_the_detokenised_text_and_changes_nothing_else():
    lines = [
        "0 ||| It &apos;s |0-1| gr@@ eat , lol ! |2-3| ||| 0-0 ||| F0= -1.50 ||| -1.50 ||| more",
        "1 |||  ||| F0= -2 ||| -2",
    ]
    done = run(SCORE, text(*lines))
    assert re.sub(r" Formality0= \S+", "", done.out) == text(*lines)
    expected = [*load_scorer().score(["It's great, lol!"]).round(4), 0]
    assert list(map(float, re.findall(r"Formality0= (\S+) \|\|\| -", done.out))) == expected
    assert run(SCORE, done.out).out == done.out
    assert "-l de" in refusal(SCORE, "0 ||| Ich bin nicht sicher, ob sie ||| F0= -1 ||| -1\n")
    run(f"{SCORE} --summary", status=2)


def test_scoring_answers_each_line_at_once():
    with start(SCORE) as process:
        for line in GOOD, GOOD, "1" + GOOD[1:]:
            process.stdin.write(text(line).encode())
            assert select.select([process.stdout], [], [], 60)[0]
            assert process.stdout.readline().startswith(line[:20].encode())


def test_real_lists(corpora):
    paths = [path for path in Path(corpora, "nbest").iterdir() if ".nbest" in path.name]
    assert len(paths) >= 6
    for path in paths:
        firsts = {}
        for line in read_lines([str(path)]):
            source, hypothesis = map(str.strip, line.split("|||")[:2])
            firsts.setdefault(source, re.sub(r" \|\d+-\d+\||@@ ", "", hypothesis))
        language = "en" if "moses" in path.name else "de"
        run(f"{SCORE} -l {language} {path} | fsmt-rerank --level none -o out")
        assert lines_of("out") == list(firsts.values())
