"""`fsmt-rerank learn`."""

import random
from itertools import groupby

import numpy as np
import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from shell import ROOT, lines_of, refusal, run, text, write

from fsmt_tools.metrics.bleu_counts import Counting, bleu
from fsmt_tools.rerank.weights import read_weights

TEXTS = st.lists(
    st.sampled_from([*"aaabbA1 .,-'İ\xa0", " a ", " b ", " a b ", "&amp;", "<skipped>"]),
    max_size=20,
).map("".join)
PLANTED = {"LM0": [1.0], "TM0": [-0.5, 0.002, 0.0], "FormalityDistance0": [-3.0]}
SCALES = np.array([1, 1, 400, 1])
LEARN = "fsmt-rerank learn --scorer lexicon:lex --epochs 15"


@settings(max_examples=200)
@given(
    st.lists(TEXTS, min_size=1, max_size=4), st.lists(TEXTS, min_size=1, max_size=3), st.booleans()
)
def test_counts_and_scores_are_sacrebleus(hypotheses, references, lowercase):
    metric = sacrebleu.BLEU(lowercase, smooth_method="none")
    counts = Counting(lowercase)(hypotheses, references)
    for hypothesis, ours in zip(hypotheses, counts.T, strict=True):
        theirs = metric.corpus_score([hypothesis], [[line] for line in references])
        assert ours.tolist() == [theirs.sys_len, theirs.ref_len, *theirs.counts, *theirs.totals]
        assert 100 * bleu(ours.astype(float)) == pytest.approx(theirs.score)


def plant(sources, seed=0):
    """Lists in which a hypothesis has more right words the higher it scores under PLANTED.

    A text's last word sets its formality, and the decoder's own score is noise.
    """
    chance = np.random.default_rng(seed)
    write("lex", *(f"level{n}\t{n / 10 - 1}" for n in range(21)))
    lines, references = [], []
    for source in range(sources):
        right, level = [f"w{n}" for n in range(30)], chance.integers(21)
        references.append(" ".join([*right, f"level{level}"]))
        for _ in range(25):
            own, values = chance.integers(21), chance.normal(size=4) * SCALES
            merit = values @ [*PLANTED["LM0"], *PLANTED["TM0"]] - 3 * abs(own - level) / 10
            kept = int(np.clip(round(19 + 2 * merit), 0, 29))
            words = " ".join([*right[:kept], *["x"] * (30 - kept), f"level{own}"])
            features = "LM0= {} TM0= {} {} {}".format(*values)
            lines.append(f"{source} ||| {words} ||| {features} ||| {chance.normal()}")
    write("list", *lines), write("ref", *references)


def test_planted_weights_are_recovered():
    plant(200)
    run(f"{LEARN} --ref ref list -o w --restarts 2")
    found = read_weights("w").features
    unit = found["LM0"][0]
    assert unit > 0 and abs(found["DecoderScore0"][0] / unit) < 0.1
    assert np.array(found["TM0"]) / unit * SCALES[1:] == pytest.approx([-0.5, 0.8, 0], abs=0.1)
    assert found["FormalityDistance0"][0] / unit == pytest.approx(-3, rel=0.1)


def test_seeds_decide_and_restarts_are_averaged():
    plant(30)

    def learn(options):
        run(f"{LEARN} --ref ref list -o w {options}")
        return read_weights("w").features["TM0"]

    runs = [learn(f"--restarts 1 --seed {seed}") for seed in (4, 5, 6)]
    assert runs[0] != runs[1] and runs[0] == learn("--restarts 1 --seed 4")
    assert learn("--restarts 3 --seed 4") == pytest.approx(np.mean(runs, axis=0), rel=1e-6)


def test_several_references_and_the_reported_bleu():
    plant(30)
    chance = random.Random(0)
    others = [line.replace(f"w{chance.randrange(30)} ", "x x ").upper() for line in lines_of("ref")]
    write("other", *others)
    done = run(f"{LEARN} --ref ref --ref other --lowercase list -o w")
    levels = "<(fsmt-formality-score --scorer lexicon:lex ref)"
    for options in "--level none", f"--weights w --level {levels}":
        output = run(f"fsmt-rerank {options} list").lines
        score = sacrebleu.corpus_bleu(output, [lines_of("ref"), others], lowercase=True).score
        assert f" {score:.2f} " in done.err


def test_mosess_rescorer_gives_our_scores():
    """Its rules: only names and numbers after [weight], and a weight for every value in a list."""
    plant(20)
    run("sed -i 's/0=/:/g; 2s/LM:/rare_word: 1 &/' list")
    run(f"{LEARN} --ref ref list -o w")
    section = lines_of("w")[lines_of("w").index("[weight]") + 1 :]
    weights = {name: list(map(float, rest)) for name, *rest in map(str.split, section)}
    lines = run("fsmt-rerank --weights w --level 0.3 --nbest list").lines
    assert len(lines) == 500
    for _, some in groupby((line.split("|||") for line in lines), lambda fields: fields[0]):
        totals = []
        for _, _, features, total in some:
            expected = 0
            for word in features.split():
                if word.endswith("="):
                    own = iter(weights[word])
                else:
                    expected += float(word) * next(own)
            assert float(total) == pytest.approx(expected, abs=1e-6)
            totals.append(float(total))
        assert totals == sorted(totals, reverse=True)


def test_what_cannot_be_tuned_is_refused():
    plant(3)
    references = lines_of("ref")
    write("two", *references[:2]), write("four", *references, "a")
    assert "two: 2 references, but the list has more" in refusal(f"{LEARN} --ref two list")
    assert "four: 4 references, but the list has 3" in refusal(f"{LEARN} --ref four list")
    padded = write("padded", *references, "", " ")
    assert run(f"{LEARN} --ref {padded} list").out == run(f"{LEARN} --ref ref list").out
    assert "3 lines, but two has 2" in refusal(f"{LEARN} --ref ref --ref two list")
    assert "n-best list" in refusal(f"{LEARN} --ref list ref")
    single = text(*(f"{n} ||| a ||| F0= 1 ||| 1" for n in range(3)))
    assert "longer lists" in refusal(f"{LEARN} --ref ref", single)
    write("another", "0 ||| a ||| F0= 1 ||| 1")
    assert "differ in their features" in refusal(f"{LEARN} --ref four list another")


def test_it_beats_the_first_best_and_a_word_penalty_on_a_real_list(corpora, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from reranking import cross_validate, load

    monkeypatch.setenv("PATH", run("echo -n $PATH").out)
    found = cross_validate(*load(corpora), range(100), ["neutral"])
    assert found["MIRA, level neutral"] > found["tuned word penalty"] > found["first-best"]
