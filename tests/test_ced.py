import json
import math
import random
import shutil
import unicodedata
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import lines_of, refusal, run, text, write

from fsmt_tools.formality.ced import STYLES, CedModel
from fsmt_tools.formality.words import folded_words
from fsmt_tools.streams import Batch, read_lines

needs_lmplz = pytest.mark.skipif(not shutil.which("lmplz"), reason="see tests/build-lmplz")
SENTENCES = st.lists(st.sampled_from("abcde"), min_size=1, max_size=8).map(" ".join)


def zipf(seed, count):
    chance, words = random.Random(seed), [f"w{n}" for n in range(3000)]
    weights = np.cumsum([1 / n**1.3 for n in range(1, 3001)]).tolist()
    return [
        " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(1, 12)))
        for _ in range(count)
    ]


def learn(formal, informal, order=5):
    return CedModel.learn([Batch(formal)], [Batch(informal)], order)


def export(model):
    """Both models, as KenLM reads them from our ARPA files."""
    kenlm = pytest.importorskip("kenlm")
    files = [write(s, *(line for block in model.arpa(s) for line in block)) for s in STYLES]
    return [kenlm.Model(file) for file in files]


def scores(script, *lines):
    return [float(line.split("\t")[0]) for line in run(script, text(*lines)).lines]


@given(st.lists(SENTENCES), st.lists(SENTENCES), st.lists(SENTENCES), st.integers(2, 5))
def test_kenlm_scores_our_models_as_we_do(formal, informal, tests, order):
    model = learn([*formal, "a b c d e"], [*informal, "e d c b a"], order)
    first, second = export(model)
    expected = [
        (second.score(line) - first.score(line)) * math.log2(10) / (len(line.split()) + 1)
        for line in tests
    ]
    np.testing.assert_allclose(model.score(tests), expected, atol=1e-4)


@given(st.lists(SENTENCES, min_size=1), SENTENCES, st.integers(1, 50))
def test_probabilities_sum_to_one_on_small_and_repetitive_text(lines, context, repeats):
    model = export(learn(lines * repeats, ["other words"]))[0]
    words = {word for line in lines for word in line.split()} | {"</s>", "unseen"}
    last = [list(model.full_scores(f"{context} {word}", eos=False))[-1][0] for word in words]
    assert sum(10**score for score in last) == pytest.approx(1, abs=1e-4)


def assert_matches_lmplz(formal, informal, tests):
    kenlm = pytest.importorskip("kenlm")
    for ours, lines in zip(export(learn(formal, informal)), (formal, informal), strict=True):
        run("lmplz -o 5 -S 200M -T . --discount_fallback > theirs", text(*lines))
        theirs = kenlm.Model("theirs")
        for line in [*tests, *lines[:200]]:
            mine, expected = (np.array(list(m.full_scores(line))) for m in (ours, theirs))
            np.testing.assert_allclose(mine, expected, atol=1e-3, rtol=0)


@needs_lmplz
@pytest.mark.parametrize("count", [1, 30, 300, 5000])
def test_estimates_match_lmplz(count):
    assert_matches_lmplz(zipf(1, count), zipf(2, count // 5 + 1) * 5, zipf(3, 200))


@needs_lmplz
def test_estimates_match_lmplz_on_real_text(corpora):
    def sample(name):
        lines = islice(read_lines([f"{corpora}/english/{name}.tsv.xz"]), 4000)
        return [" ".join(folded_words(line.split("\t")[1])) for line in lines]

    assert_matches_lmplz(sample("europarl"), sample("goemotions"), sample("casino")[:300])


def test_the_three_sources_of_models_agree(toy):
    pytest.importorskip("kenlm")
    lines = [*lines_of(toy / "dev.tsv"), "", "zzz <s> car", "THEY TRIED TO FIX IT", "<I> My dad."]
    stored = scores(f"fsmt-ced -m {toy}/ced", *lines)
    assert stored == scores(
        f"fsmt-ced --formal {toy}/formal.en --informal {toy}/informal.en", *lines
    )
    for style in STYLES:
        run(f"fsmt-ced export {style} -m {toy}/ced -o {style}.arpa")
    script = "fsmt-ced --formal-lm formal.arpa --informal-lm informal.arpa"
    assert scores(script, *lines) == pytest.approx(stored, abs=1e-4)
    if shutil.which("build_binary"):
        run("build_binary formal.arpa formal.bin; build_binary trie informal.arpa informal.bin")
        assert scores(script.replace("arpa", "bin"), *lines) == pytest.approx(stored, abs=1e-4)
    assert "KenLM cannot read" in refusal(script.replace("formal.arpa", f"{toy}/test.fr", 1))


def test_lower_is_more_formal(toy):
    model = CedModel.load(toy / "ced")
    assert model.score(lines_of(toy / "test.formal.en")).max() < 0
    assert model.score(lines_of(toy / "test.informal.en")).min() > 0


def test_spelling_that_is_not_style_changes_nothing():
    model = learn(["Je ne sais pas où il est."], ["j'sais pas où il est lol"])
    line = "J'sais pas où\xa0il est"
    forms = [
        line.upper(),
        unicodedata.normalize("NFD", line),
        f"<F> {line}",
        line.replace("'", "’"),
    ]
    assert set(model.score([*forms, line.replace(" ", "\0", 1)])) == set(model.score([line]))


@pytest.mark.parametrize("sizes", [(5000, 20), (20, 5000)])
def test_unknown_words_favour_neither_corpus(sizes):
    model = learn([*zipf(1, sizes[0]), "hereby"], [*zipf(2, sizes[1]), "lol"])
    assert not model.score(["qq", "qq rr ss tt", "", "<s> </s>"]).any()
    # However large its corpus, a model is not beaten on a word by one that never saw it.
    formal, informal = model.score(["qq hereby qq", "qq lol qq"])
    assert formal <= 0 <= informal and formal != informal


def test_fields(toy):
    command, formal, informal = f"fsmt-ced -m {toy}/ced", "the vehicle", "the car"
    record = f"{formal}\t{informal}\t \t"
    assert run(command, text(record)).lines[0].partition("\t")[2] == record
    alone = scores(command, formal, informal, f"{formal} {informal}")
    assert [scores(f"{command} {f}", record)[0] for f in ("-f 1", "", "-f 0")] == alone
    assert "<stdin>:3: no field 2" in refusal(f"{command} -f 2", text(record, "", "one"))


def test_tokenized_text_keeps_its_case():
    write("f", "Yes <s> sir")
    write("i", "yes sir")
    run("fsmt-ced learn --tokenized --order 2 --formal f --informal i -o ced")
    upper, lower = scores("fsmt-ced -m ced", "Yes", "yes")
    assert upper < lower


def test_refusals(toy):
    assert "informal text has no words" in refusal(
        f"fsmt-ced learn --formal {toy}/formal.en --informal {write('blank', ' ')} -o out"
    )
    assert "--undo" in refusal(f"fsmt-ced -m {toy}/ced", "▁the ▁b ike\n")
    assert "not a finished model" in refusal("fsmt-ced -m .")
    run(f"fsmt-ced --formal {toy}/formal.en", status=2)
    shutil.copytree(toy / "ced", "ced")
    Path("ced/3-gram.values.npy").write_bytes((toy / "ced/3-gram.values.npy").read_bytes()[:300])
    assert "damaged model" in refusal("fsmt-ced -m ced")
    write("ced/model.json", json.dumps({"kind": "ced", "format": 99}))
    assert "upgrade" in refusal("fsmt-ced -m ced")
