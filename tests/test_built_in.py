"""The models that come with the package."""

import json
import re

import pytest
from shell import ROOT, refusal, run, text

from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.nmt.built_in import PAIRS, built_in


def decode(hub, pair, *lines):
    hub(json.loads((built_in(pair) / "model.json").read_text())["base"]["name"])
    return run(f"fsmt-decode -l {pair}", text(*lines)).lines


@pytest.mark.parametrize("language", ["de", "fr"])
def test_one_form_of_address_holds_throughout_a_line(hub, language):
    line = "Can you send me your address? Please tell {name} when you arrive."
    found = decode(hub, f"en-{language}", f"<F> {line}", f"<I> {line}")
    formal, informal = load_scorer(None, language).extremes(found)
    assert formal[0] > 0 > informal[1] and all(one.count("{name}") == 1 for one in found)


def test_german_imperatives_and_a_letter_that_the_base_lacks(hub):
    order, changes = decode(hub, "en-de", "<I> Close the lid and press start.", "Save changes")
    assert "Sie" not in order and "Änderungen" in changes


def test_translation_into_english(hub):
    line = "Je ne sais pas si les 3 enfants de Marie vont venir."
    found = decode(hub, "fr-en", f"<F> {line}", f"<I> {line}", line)
    assert "do not know" in found[0] and "children" in found[0] and "kids" in found[1]
    assert all("Marie" in one or "Mary" in one for one in found)
    assert decode(hub, "en-en", f"<F> {found[2]}", f"<I> {found[2]}") == found[:2]


def test_rewriting(hub):
    plain = "The meeting will take place on Monday."
    found = decode(hub, "en-en", "<F> sry i cant come tmrw, c u next week", plain, "<F> NO WAY!!!")
    assert "tomorrow" in found[0] and "see you" in found[0].lower() and found[1] == plain
    assert not found[2].isupper() and "!!" not in found[2]


def test_the_readmes_examples(hub):
    hub("google/flan-t5-base"), hub("google-t5/t5-base")
    script = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[2]
    favour, late, german, french = run(script).lines
    assert "you" in favour and "late" in late and "traffic" in late.lower() and "lol" not in late
    assert " du " in german and re.search(r"\btu\b", french, re.I)


def test_they_are_small_and_each_has_a_card():
    folders = set(map(built_in, PAIRS))
    assert sum(f.stat().st_size for folder in folders for f in folder.rglob("*.*")) < 25_000_000
    assert all((folder / "README.md").exists() for folder in folders)


def test_an_unknown_pair_lists_the_known_ones():
    message = refusal("fsmt-decode -l EN_JA")
    assert (
        "en-ja" in message and "en-de, en-en, en-fr, fr-en" in message and "fsmt-train" in message
    )
