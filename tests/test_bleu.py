import json
import random
import unicodedata

import pytest
import sacrebleu
from sacrebleu.significance import PairedTest
from shell import refusal, run, text, write


def sentences(seed, noise, count=2500):
    """One text, with a share of its words changed."""
    words, same, own = (
        ["é", "The", "the", "cat,", "sat", "on", "a", "mat."],
        random.Random(0),
        random.Random(seed),
    )
    base = [same.choices(words, k=same.randint(0, 12)) for _ in range(count)]
    return [" ".join(own.choice(words) if own.random() < noise else w for w in s) for s in base]


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("", {}),
        ("--paper", {"smooth_method": "none"}),
        ("--lowercase --tokenize intl", {"lowercase": True, "tokenize": "intl"}),
    ],
)
def test_scores_and_signatures_are_sacrebleus(options, settings):
    output, references = sentences(1, 0.3), [sentences(2, 0.1), sentences(3, 0.2)]
    write("a", *references[0]), write("b", *references[1])
    found = json.loads(run(f"fsmt-bleu a b --chrf --json {options}", text(*output)).out)
    chrf = sacrebleu.CHRF(lowercase=settings.get("lowercase", False))
    for ours, metric in (found, sacrebleu.BLEU(**settings)), (found["chrf"], chrf):
        assert ours["score"] == pytest.approx(metric.corpus_score(output, references).score)
        assert ours["signature"] == metric.get_signature().format()


def test_the_paper_does_not_smooth():
    write("ref", "the cat sat on the mat")
    assert float(run("fsmt-bleu ref --score-only", "the cat lay on the rug\n").out) > 0
    assert run("fsmt-bleu ref --score-only --paper", "the cat lay on the rug\n").out == "0.00\n"


def test_references_as_people_save_them():
    line = "le café est très bon"
    write("ref", "\ufeff" + unicodedata.normalize("NFD", line) + "\r", "a\u2028b")
    done = run("gzip -k ref; fsmt-bleu <(gzip -dc ref.gz) -o out; cat out", f"{line}\na b")
    assert done.out.startswith("BLEU|nrefs:1|case:mixed|") and "= 100.00" in done.out


def test_unequal_or_empty_input_is_an_error():
    write("two", "a", "b"), write("five", *"abcde"), write("none")
    assert "3 lines, but two has 2" in refusal("fsmt-bleu two", "a\nb\nc\n")
    assert "2 lines, but five has 5" in refusal("fsmt-bleu two five", "a\nb\n")
    assert "2 lines, but five has 5" in refusal("fsmt-bleu two -i two -i five")
    assert "no lines" in refusal("fsmt-bleu none")
    assert "--undo" in refusal("fsmt-bleu two", "▁a ▁b\n▁b\n")


def test_paired_bootstrap():
    reference = sentences(0, 0, 200)
    systems = {"base": (1, 0.3), "alike": (2, 0.3), "better": (3, 0.1), "copy": (1, 0.3)}
    outputs = [(name, sentences(*how, 200)) for name, how in systems.items()]
    options = " ".join(f"-i {write(name, *lines)}" for name, lines in outputs)
    done = run(f"fsmt-bleu {write('ref', *reference)} --json {options}")
    found = {result["system"]: result for result in map(json.loads, done.lines)}
    _, expected = PairedTest(outputs, {"BLEU": sacrebleu.BLEU()}, [reference], "bs")()
    assert found["alike"]["p_value"] == expected["BLEU"][1].p_value > 0.05
    assert found["better"]["p_value"] < 0.01 and "bs:1000" in found["better"]["signature"]
    assert found["copy"]["p_value"] == 1 and "p_value" not in found["base"]
    assert " p = 1.0000" in run(f"fsmt-bleu ref {options}").lines[3]


def test_bins_of_a_lexicon_are_cut_where_the_papers_are():
    marks = {"kid": -0.21, "lad": -0.2, "youth": 0.2, "minor": 0.21}
    write("lex", *(f"{word}\t{score}" for word, score in marks.items()))
    chosen = random.Random(1).choices(list(marks), k=2500)
    output, reference = (
        [f"{word} {line}" for word, line in zip(chosen, sentences(*how), strict=True)]
        for how in ((1, 0.3), (2, 0.1))
    )
    command = f"fsmt-bleu {write('ref', *reference)} --by-formality --scorer lexicon:lex"
    found = map(json.loads, run(f"{command} --json", text(*output)).lines)
    bins = {"informal": ["kid"], "neutral": ["lad", "youth"], "formal": ["minor"]}
    for ours, (name, words) in zip(found, bins.items(), strict=True):
        pairs = [pair for *pair, w in zip(output, reference, chosen, strict=True) if w in words]
        hypotheses, references = zip(*pairs, strict=True)
        assert (ours["bin"], ours["lines"], ours["cuts"]) == (name, len(pairs), [-0.2, 0.2])
        assert ours["score"] == pytest.approx(sacrebleu.corpus_bleu(hypotheses, [references]).score)


def test_bins_of_the_built_in_scorer_and_an_empty_one():
    lines = ["gonna be late lol", "We regret to inform you that the committee has postponed it."]
    command = f"fsmt-bleu {write('ref', *lines)} --by-formality -i ref"
    assert run(f"{command} --score-only").lines == ["100.00", "nan", "100.00"]
    assert run(f"{command} --score-only --cuts -1 1").lines == ["nan", "100.00", "nan"]
    shown = run(f"{command} -i ref").lines
    assert shown[1].startswith("informal\t1\tref\tBLEU|") and shown[1].endswith("p = 1.0000")
    assert shown[2] == "neutral\t0\tref\tno lines"
    assert "ref: the text looks like en" in refusal(f"{command} -l de")
    run("fsmt-bleu ref --scorer ratings", status=2)
