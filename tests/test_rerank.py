"""`fsmt-rerank` without tuning, and the recipe."""

import select
import signal
from pathlib import Path
from statistics import median

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import ROOT, lines_of, refusal, run, start, text, write

from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.rerank.formats import MOSES
from fsmt_tools.rerank.model import Reranker
from fsmt_tools.rerank.nbest import parse
from fsmt_tools.rerank.reading import Lines
from fsmt_tools.rerank.weights import Weights

PLAIN = "The meeting will start late."
CASUAL = "gonna be late lol"
FORMAL = "We regret to inform you that the committee has postponed its decision."
LEXICON = ("kid\t-0.4", "child\t0", "minor\t0.4", "infant\t0.8")


def entries(*texts, source=0):
    return [f"{source} ||| {t} ||| F0= {-n} ||| {-n}" for n, t in enumerate(texts, 1)]


def lists(count, *texts):
    return text(*(line for source in range(count) for line in entries(*texts, source=source)))


THREE = lists(1, PLAIN, CASUAL, FORMAL)
WORDS = lists(1, "child", "kid", "minor", "infant")


def test_levels_choose_with_nothing_heavy_and_nothing_to_set_up():
    for level, expected in ("-0.8", CASUAL), ("Formal", FORMAL), ("none", PLAIN):
        done = run(f"fsmt-rerank --level {level}", THREE, PYTHONPROFILEIMPORTTIME="1")
        assert done.lines == [expected]
    imported = {line.split("|")[-1].strip() for line in done.err.splitlines()}
    assert not imported & {"torch", "sacrebleu", "sacremoses", "scipy", "importlib.metadata"}
    assert run("fsmt-rerank --level formal --strength 0", THREE).lines == [PLAIN]
    for options in "", "--level 2", "--level formel", "--level nan", "--level -":
        run(f"fsmt-rerank {options}", THREE, status=2)


def ranking(scores, formality):
    lines = [f"0 ||| {n} ||| F0= 0 ||| {score}" for n, score in enumerate(scores)]
    found = parse(Lines(0, "list", MOSES, lines[0], lines, list(range(len(lines)))))
    answer = Reranker(Weights()).answer(found, np.array(formality) / 10, 0.3, "list")
    return [int(line.split("|||")[1]) for line in answer.split("\n")]


@given(
    st.lists(st.tuples(st.integers(-6, 0), st.integers(-10, 10)), min_size=1, max_size=30),
    st.sampled_from([2.0**-20, 1, 2.0**20]),
    st.integers(-1000, 1000),
)
def test_defaults_ignore_the_scale_and_ties_keep_their_order(rows, scale, shift):
    scores, formality = zip(*rows, strict=True)
    order = ranking(scores, formality)
    assert order == ranking([score * scale + shift for score in scores], formality)
    assert sorted(order) == list(range(len(rows)))
    for place, first in enumerate(order):
        for later in order[place:]:
            # Nothing comes after a hypothesis that it beats or equals on every count.
            nearer = abs(formality[later] - 3) <= abs(formality[first] - 3)
            assert not (later < first and nearer and scores[later] >= scores[first])


def test_an_empty_or_impossible_hypothesis_does_not_win():
    lines = [*entries(CASUAL, ""), f"0 ||| {PLAIN} ||| F0= -inf ||| -inf", *entries("", source=1)]
    assert run("fsmt-rerank --level 0 --strength 99", text(*lines)).lines == [CASUAL, ""]


def test_a_level_for_each_source():
    command = f"fsmt-rerank --scorer lexicon:{write('lex', *LEXICON)} --level levels"
    three = lists(3, "child", "kid", "minor")
    write("levels", "\ufeffformal\r", "-0.4\tthe record", "none", "")
    assert run(command, three).lines == ["minor", "kid", "child"]
    shuffled = [f"H-{n}\t-1\t{word}" for n in (2, 0, 1) for word in ("child", "kid", "minor")]
    assert run(command, text(*shuffled)).lines == ["minor", "kid", "child"]
    assert "levels: more levels than the 1 sources" in refusal(command, WORDS)
    assert 'levels:4: "" is not a level' in refusal(command, lists(4, "kid"))
    write("levels", "0")
    assert "levels: only 1 levels" in refusal(command, three)
    write("levels", "0", "0,4", "0")
    assert 'levels:2: "0,4" is not a level' in refusal(command, three)


def test_a_lists_own_formality_is_used_but_not_on_another_scale():
    write("lex", *LEXICON)
    scored = run("fsmt-formality-score --nbest --scorer lexicon:lex", WORDS).out
    assert run("fsmt-rerank --level 0.8", scored).lines == ["infant"]
    assert run("fsmt-rerank --level formal --scorer lexicon:lex", scored).lines == ["minor"]
    assert "another scorer" in refusal("fsmt-rerank --level formal", scored)


def test_other_languages():
    german = lists(1, "Ich bin nicht sicher, ob du kommst.", "Ich bin nicht sicher, ob Sie kommen.")
    assert "pass -l de" in refusal("fsmt-rerank --level formal", german)
    assert "Sie" in run("fsmt-rerank -l de --level formal", german).out
    assert "not de" in refusal("fsmt-rerank -l de --scorer ratings --level 0", german)


def test_calibration_gives_medians_and_remembers_its_scorer():
    samples = {"low": [CASUAL, "omg no", PLAIN], "high": [FORMAL, PLAIN, "Thank you, sir."]}
    for name, lines in samples.items():
        write(name, *lines, "")
    run("fsmt-rerank calibrate --informal low --formal high -o w")
    low, _, high = map(float, lines_of("w")[-1].split()[1:])
    assert [low, high] == [round(median(load_scorer().score(s)), 4) for s in samples.values()]
    assert "swap" in refusal("fsmt-rerank calibrate --informal high --formal low")
    assert "no text" in refusal(f"fsmt-rerank calibrate --informal low --formal {write('none')}")

    write("lex", *LEXICON), write("low", "minor"), write("high", "infant")
    run("fsmt-rerank calibrate --scorer lexicon:lex --informal low --formal high -o w")
    script = "mkdir away; cd away; fsmt-rerank --weights ../w --level informal"
    assert run(script, WORDS).lines == ["minor"]
    run("fsmt-rerank --weights w --level 0 --scorer lexicon:./lex", WORDS)
    assert "w: made for the scorer" in refusal("fsmt-rerank --weights w --level 0 --scorer ratings")


def test_weights_written_by_hand_or_by_moses():
    command = f"fsmt-rerank --scorer lexicon:{write('lex', *LEXICON)} --weights w --level 0.4"
    for weights, expected in {
        "F0= 1\nFormalityDistance0= -4": "child",
        "F0= 1\nFormalityDistance0= -6": "minor",
        "F0= 1\nFormality0= -6": "minor",
        "DecoderScore0= -1\nFormalityDistance0= 0": "infant",
        "UnknownWordPenalty0= 1\nF0= 1000\n[mapping]\n0 T 0": "minor",
    }.items():
        write("w", "# moses.ini", "[feature]", "Distortion", "[weight]", weights)
        assert run(command, WORDS).lines == [expected]
    for weights, message in {
        "F0= 1 2": "2 weights for F0",
        "LM0= 1": "0 weights for F0",
        "F0= 1\nLM0= 1": "has 0 values",
        "F0= 0,5": "w:2: cannot read",
        "": "no weights",
    }.items():
        write("w", "[weight]", weights)
        assert message in refusal(command, WORDS)


def test_the_sorted_list_can_be_reranked_again():
    once = run("fsmt-rerank --level formal --nbest", THREE)
    assert [line.split(" ||| ")[1] for line in once.lines] == [FORMAL, PLAIN, CASUAL]
    again = run("fsmt-rerank --level -0.8 --nbest | fsmt-rerank --level formal --nbest", once.out)
    assert again.out == once.out


def test_tokens_stay_unless_asked_otherwise():
    line = lists(1, "it &apos;s |0-1| re@@ ally late . |2-4|")
    assert run("fsmt-rerank --level 0", line).lines == ["it &apos;s really late ."]
    assert run("fsmt-rerank --level 0 --detokenize", line).lines == ["it's really late."]


def test_files_as_people_save_them_and_several_at_once():
    Path("windows").write_bytes(("\ufeff\n" + THREE.replace("\n", "\r\n\r\n")).encode())
    Path("rest").write_text(text(*entries(PLAIN, FORMAL, source=2))[:-1])
    script = f"gzip -k windows; fsmt-rerank --level formal windows.gz {write('empty')} - rest"
    assert run(script, THREE).lines == [FORMAL] * 3
    write("out", "earlier")
    assert "rest:1: a gap" in refusal("fsmt-rerank --level 0 windows rest -o out")
    assert lines_of("out") == ["earlier"]


def test_large_input_keeps_its_order():
    lines = [line for n in range(6000) for line in entries(PLAIN, f"{FORMAL} {n}", source=n)]
    expected = [f"{FORMAL} {n}" for n in range(6000)]
    command = "fsmt-rerank --level 1"
    assert run(f"{command} {write('list', *lines)}").lines == expected
    assert run(f"fsmt-formality-score --nbest list | {command}").lines == expected


@pytest.mark.parametrize(
    ("options", "questions"),
    [
        ("", [[*entries("a"), *entries("b", source=1)], entries("c", source=2)]),
        ("--size 2", [entries("a", "a"), [*entries("b", source=1), ""]]),
        ("--size 1", [["H-0\t-1\t▁a", "D-0\t-1\ta"], ["P-0\t-1", "H-1\t-1\t▁b", "D-1\t-1\tb"]]),
        ("", [["H-0\t-1\ta", "S-1\tx"], ["H-1\t-1\tb", "S-2\ty"]]),
        (
            "",
            [
                [f'{{"sentence_id": {n}, "translation": "{t}", "score": 1}}']
                for n, t in ("1a", "2b")
            ],
        ),
    ],
)
def test_a_co_process_is_answered_as_soon_as_a_list_is_complete(options, questions):
    with start(f"fsmt-rerank --level 0 {options}") as process:
        for lines, answer in zip(questions, (b"a\n", b"b\n"), strict=True):
            process.stdin.write(text(*lines).encode())
            assert select.select([process.stdout], [], [], 60)[0]
            assert process.stdout.readline() == answer
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT and process.stderr.read() == b""


def test_a_list_longer_than_its_size_is_an_error():
    assert "<stdin>:3: id 0 comes again" in refusal("fsmt-rerank --level 0 --size 2", THREE)


def test_the_recipe_finds_the_diagonal(toy, model):
    Path("fr-en").mkdir()
    french = lines_of(toy / "test.fr")
    for style in "formal", "informal":
        pairs = list(map("{}\t{}".format, french, lines_of(toy / f"test.{style}.en")))
        write(f"fr-en/{style}.dev.tsv", *pairs[:40]), write(f"fr-en/{style}.test.tsv", *pairs[40:])
    # The toy model has no neutral register, so its lists under the two tags are merged.
    write(
        "decode",
        "sed 's/.*/<F> &\\n<I> &/' |",
        f"fsmt-decode -m {model} --nbest 2 | awk '{{$1 = int($1 / 2); print}}'",
    )
    done = run(
        f"make -s -j2 -f {ROOT}/recipes/reranking/Makefile DATA=. WORK=work DECODE='bash decode'"
        " CORPORA='formal informal' TUNE_LINES=30 TEST_LINES=50 RESTARTS=2"
    )
    assert (len(lines_of("work/tune.en")), len(lines_of("work/test.en"))) == (60, 100)
    rows = {line.split("|")[1].strip(): line.split("|")[2:] for line in done.lines if "|" in line}
    low, none, high = (
        [float(rows[name][column].split()[0]) for column in (0, 2, 3)]
        for name in ("low", "none (baseline)", "high")
    )
    assert low[0] > none[0] > high[0] and low[1] < high[1] and low[2] < none[2] < high[2]
    assert "(2/2)" in rows["low"][0]
