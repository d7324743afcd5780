"""`fsmt-decode --level` and `--diverse`."""

import numpy as np
import pytest
from shell import lines_of, refusal, run, text
from test_decode import FORMAL, FRENCH, INFORMAL

from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.nmt.translator import Translator


@pytest.fixture(scope="module")
def untagged(toy):
    """It has seen both registers, with nothing to tell it which is wanted."""
    from shell import SMALL_NETWORK

    train = f"fsmt-train pairs.tsv --dev dev.tsv --bpe bpe -o untagged {SMALL_NETWORK}"
    run(f"{train} --max-updates 450", cwd=toy)
    return toy / "untagged"


def formality(translator, lines, level):
    found = [best[0].text for best in translator.translate(lines, level=level)]
    return load_scorer().score(found).mean()


def test_a_scorer_steers_a_model_that_has_no_tags(untagged):
    decode = f"fsmt-decode -m {untagged} --level"
    assert run(f"{decode} 0.8", text(FRENCH, "")).lines == [FORMAL, ""]
    assert run(f"{decode} -0.8", text(FRENCH)).lines == [INFORMAL]


def test_level_zero_is_the_plain_model_and_neighbours_change_nothing(untagged, toy):
    lines = lines_of(toy / "test.fr")[:30]
    translator = Translator([untagged], precision="fp32", scorer=load_scorer())
    assert translator.translate(lines, level=0) == translator.translate(lines)
    together = [best[0].text for best in translator.translate(lines, level=0.1)]
    assert together == [translator.translate([line], level=0.1)[0][0].text for line in lines]


def test_a_level_blends_a_models_tags(model, toy):
    lines, translator = lines_of(toy / "test.fr"), Translator([model], precision="fp32")
    assert translator.translate(lines, level=1) == translator.translate(lines, "<F>")
    assert translator.translate(lines, level=-1) == translator.translate(lines, "<I>")
    means = [formality(translator, lines, level) for level in (-0.9, 0, 0.9)]
    assert (np.diff(means) > 0).all()


@pytest.mark.parametrize("which", ["model", "untagged"])
def test_diverse_lists_hold_both_registers_under_the_neutral_models_scores(which, request):
    folder = request.getfixturevalue(which)
    translator = Translator(
        [folder], SearchSettings(nbest=6), precision="fp32", scorer=load_scorer()
    )
    ((first, *_),) = translator.translate([FRENCH], level=0)
    (found,) = translator.translate([FRENCH], diverse=True)
    scores = {one.text: one.score for one in found}
    assert {FORMAL, INFORMAL} <= scores.keys() and len(scores) == len(found) <= 6
    assert scores[first.text] == pytest.approx(first.score, abs=1e-4)
    assert list(scores.values()) == sorted(scores.values(), reverse=True)


def test_the_reranker_chooses_from_a_diverse_list(model):
    run(f"fsmt-decode -m {model} --nbest 4 --diverse -o list", text(f"{FRENCH} {FRENCH}", ""))
    rerank = "fsmt-formality-score --nbest list | fsmt-rerank --strength 100 --level"
    assert run(f"{rerank} 1").lines == [f"{FORMAL} {FORMAL}", ""]
    assert run(f"{rerank} -1").lines[0].startswith("I'm gonna")


def test_a_scorer_of_another_language_is_refused(model, toy):
    decode = f"fsmt-decode -m {model} --level 0.5 {toy}/test.fr"
    assert "looks like en, but the scorer is for de" in refusal(f"{decode} -l fr-de")
    assert "is for en, not de" in refusal(f"{decode} -l fr-de --scorer ratings")
    assert "tagged <F>" in refusal(f"fsmt-decode -m {model} --level 0", f"<F> {FRENCH}\n")


@pytest.mark.parametrize(
    "options",
    ["--level 2", "--level nan", "--level 1 --formality formal", "--diverse", "--scorer a"],
)
def test_usage(options):
    run(f"fsmt-decode -m model {options}", status=2)
