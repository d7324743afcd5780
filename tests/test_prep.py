"""fsmt-prep, against sacremoses itself."""

import json
import unicodedata
from functools import cache
from pathlib import Path

import pytest
import sacremoses
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from shell import refusal, run, text, write

from fsmt_tools.streams import read_lines
from fsmt_tools.text.moses import Moses, Truecaser, load_truecasers, save_truecasers
from fsmt_tools.text.spans import find_spans
from fsmt_tools.text.subwords import SLOTS

ours = cache(Moses)
normalizer = cache(sacremoses.MosesPunctNormalizer)
tokenizer = cache(sacremoses.MosesTokenizer)
detokenizer = cache(sacremoses.MosesDetokenizer)

PAIRS = [
    "Hier, j'ai vu Paris avec le chat.\tToday the cat saw Paris, and I left.",
    "Le chat aime Paris. Il dort hier.\tThe cat and I love Paris today.",
]
# Whatever some rule of Moses looks at, in any order.
BITS = [
    *"     ''..,,\"()<-`_%:;?!’«»…\xa0\r\x01²中ǂ",
    *"a s l É 1 20 No Mr M etc ... .\" ,'".split(),
]
tricky = st.lists(st.sampled_from(BITS), max_size=14).map("".join)


def theirs(line, language):
    return tokenizer(language).tokenize(normalizer(language).normalize(line), escape=False)


def is_plain(line):
    return all(end - start == 1 for start, end in find_spans(line))


@pytest.mark.parametrize("language", ["en", "fr", "de"])
@settings(max_examples=200)
@given(st.lists(tricky, max_size=12))
def test_batches_and_caches_change_nothing(language, lines):
    lines = list(filter(is_plain, lines))
    assert ours(language).apply_all(lines) == [" ".join(theirs(line, language)) for line in lines]


@pytest.mark.parametrize("language", ["en", "fr"])
@given(tricky)
def test_undoing_is_the_detokenizer(language, line):
    tokens = theirs(line, language)
    assume(is_plain(" ".join(tokens)))
    assert ours(language).undo(" ".join(tokens)) == detokenizer(language).detokenize(tokens)


def test_real_text_is_tokenised_and_truecased_as_by_sacremoses(corpora):
    names = "subtitles.dev", "europarl.dev", "mtnt.test"
    lines = read_lines(str(corpora / f"fr-en/{name}.tsv") for name in names)
    lines = [line for line in lines if all(map(is_plain, line.split("\t")))]
    lines = [unicodedata.normalize("NFC", line) for line in lines]
    assert len(lines) > 2000
    write("pairs", *lines)
    plain = run("fsmt-prep -l fr,en pairs").lines
    cased = run("fsmt-prep learn -l fr,en -o cases pairs; fsmt-prep -l fr,en -m cases pairs").lines
    for field, language in enumerate(["fr", "en"]):
        tokens = [theirs(line.split("\t")[field], language) for line in lines]
        assert [line.split("\t")[field] for line in plain] == list(map(" ".join, tokens))
        caser = sacremoses.MosesTruecaser()
        caser.train(tokens)
        expected = [caser.truecase(" ".join(line), return_str=True) for line in tokens]
        assert [line.split("\t")[field] for line in cased] == expected


def test_each_field_has_its_language_and_nothing_is_escaped():
    raw = text("<F> L’été, c'est «ça» & rien.\tIt’s “that” & no more.", "", "\t", "<I>\tOk.\t")
    done = run("fsmt-prep -l fr-FR,EN", raw).lines
    assert done[0] == '<F> L\' été , c\' est " ça " & rien .\tIt \'s " that " & no more .'
    assert done[1:] == ["", "\t", "<I>\tOk .\t"]
    assert run("fsmt-prep -l fr,en", unicodedata.normalize("NFD", raw)).lines == done
    back = run("fsmt-prep -l fr,en --undo", text(*done)).lines
    assert back[0] == '<F> L\'été, c\'est "ça" & rien.\tIt\'s "that" & no more.'


SPANS = (
    "https://x.org/a?b=1&c=(2) www.x.org/A_b me@x.org {name} {{x}} %s %1$s %(n)d \\n :-) <I>"
    " &amp; @ann 👩‍👩‍👧"
).split() + ['<a href="x,  y">']


@pytest.mark.parametrize("span", SPANS)
def test_protected_spans_are_single_tokens_and_come_back(span):
    moses = Moses("en", Truecaser(["see", "then", span.swapcase()]))
    assert moses.apply(f"<F> See {span}, then {span}.") == f"<F> see {span} , then {span} ."
    assert moses.undo(f"<F> see {span} , then {span} .") == f"<F> See {span}, then {span}."
    assert moses.undo(f"{span} then").startswith(span)


def test_spans_stay_against_their_text_and_any_number_may_occur():
    for line in "Say <b>hi</b> to %dpx, {a}'s ǂ{b}.", " ".join(f"{{{n}}}" for n in range(1500)):
        assert ours("en").undo(ours("en").apply(line)) == line


@given(
    st.lists(st.sampled_from([*BITS, *SLOTS, "👍", "{x}", "www.x.org/"]), max_size=12).map("".join)
)
def test_slots_are_tokens_of_their_own(line):
    slots = [character for character in line if character in SLOTS]
    done = ours("fr").apply(line)
    assert [token for token in done.split() if token in set(SLOTS)] == slots
    assert [character for character in ours("fr").undo(done) if character in SLOTS] == slots


def test_a_slot_is_treated_as_a_word():
    assert ours("en").apply("\ue000's (\ue001)") == "\ue000 's ( \ue001 )"
    assert ours("fr").undo("l' \ue000 , \ue001 \ue002 .") == "l'\ue000, \ue001 \ue002."


def test_truecasing_is_learnt_applied_and_undone():
    write("pairs", *PAIRS)
    assert "fr words" in run("fsmt-prep learn -l fr,en -o cases pairs").err
    cased = run("fsmt-prep -l fr,en -m cases pairs").lines
    assert cased[0] == (
        "hier , j' ai vu Paris avec le chat .\ttoday the cat saw Paris , and I left ."
    )
    assert run("fsmt-prep -l fr,en -m cases --undo", text(*cased)).lines == PAIRS
    assert run("fsmt-prep -l en -m cases", "<I> The paris cat\n").out == "<I> the Paris cat\n"
    assert "no truecaser for de" in refusal("fsmt-prep -l de -m cases")


def test_any_form_survives_saving():
    forms = sorted(["(1/2)", "a\0b", "É", '"', "\\"])
    save_truecasers(Path("cases"), {"fr": Truecaser(forms)})
    assert load_truecasers(Path("cases"), ["fr"])["fr"].forms == forms


def test_bad_models_and_fields_are_refused():
    write("newer", json.dumps({"kind": "truecaser", "format": 2}))
    assert "upgrade" in refusal("fsmt-prep -l en -m newer")
    for content in "", "the (3/4) The (1)", "[]", '{"kind": "ced", "format": 1}':
        assert "bad: not a truecaser" in refusal(f"fsmt-prep -l en -m {write('bad', content)}")
    assert "<stdin>:2: 1 field for 2" in refusal("fsmt-prep -l fr,en", "a\tb\nc\n")
    assert "<stdin>:1: 3 fields" in refusal("fsmt-prep learn -l fr,en -o cases", "a\tb\tc\n")
    assert "running text" in refusal("fsmt-prep learn -l en -o cases", "Word\n")
    assert not Path("cases").exists()
    run("fsmt-prep -l french", status=2)
