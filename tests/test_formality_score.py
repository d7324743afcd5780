import json
import os
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from shell import lines_of, refusal, run, text, write
from sklearn.linear_model import Ridge

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality import ratings
from fsmt_tools.formality.language import check_language
from fsmt_tools.formality.regression import Design, fit
from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.formality.tables import Ratings, read_ratings

SCORE = "fsmt-formality-score"
CASUAL = "gonna be late lol"
FORMAL = "We regret to inform you that the committee has postponed its decision."
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\n"), max_size=30)


@pytest.fixture(scope="module")
def scorer():
    return load_scorer()


def scores(script, *lines):
    return [float(line.split("\t")[0]) for line in run(script, text(*lines)).lines]


def test_it_works_with_nothing_heavy_and_nothing_to_set_up():
    done = run(SCORE, text(CASUAL, FORMAL, ""), PYTHONPROFILEIMPORTTIME="1")
    (casual, first), (formal, second), blank = (line.split("\t") for line in done.lines)
    assert float(casual) < -0.5 and float(formal) > 0.3 and blank == ["0.0000", ""]
    assert (first, second) == (CASUAL, FORMAL)
    assert not re.search(r"\| +(torch|sklearn|scipy)\n", done.err)
    assert sum(path.stat().st_size for path in ratings.BUILT_IN.iterdir()) < 10**7


def test_fields_tags_and_unicode_forms():
    line = "The café is closed."
    same = [
        line,
        f"<I> {line}",
        f"Le café est fermé.\t{line}\t",
        unicodedata.normalize("NFD", line),
    ]
    assert len(set(scores(SCORE, *same))) == 1
    assert scores(f"{SCORE} -f 1", f"{CASUAL}\t{FORMAL}") == scores(f"{SCORE} -t '{CASUAL}'")


@given(st.lists(TEXTS, max_size=8))
def test_scores_are_in_range_and_independent_of_neighbours(scorer, texts):
    together = scorer.score(texts)
    assert together.shape == (len(texts),) and (np.abs(together) <= 1).all()
    np.testing.assert_allclose(together, [scorer.score([t])[0] for t in texts], atol=1e-6)


@given(TEXTS, st.integers(2, 6))
def test_repeating_a_text_changes_nothing(scorer, line, times):
    once, repeated = scorer.score([line, " ".join([line] * times)])
    assert repeated == pytest.approx(once, abs=1e-4)


def test_texts_larger_than_a_block(scorer):
    found = scorer.score([CASUAL, f"{FORMAL} " * 5000, f"{CASUAL} " * 9000, *[FORMAL] * 4000])
    casual, formal = scorer.score([CASUAL, FORMAL])
    np.testing.assert_allclose(found[:3], [casual, formal, casual], atol=1e-4)
    np.testing.assert_allclose(found[3:], formal, atol=1e-6)


def test_explanations():
    line = "👍 Nevertheless, the committee sucks lol"
    cues = json.loads(run(f"{SCORE} --explain --json", text(line)).out)["cues"]
    assert all(line[cue["start"] :].startswith(cue["text"]) for cue in cues)
    weights = {cue["text"]: cue["weight"] for cue in cues}
    assert weights["lol"] < 0 < weights["committee"]
    assert re.search(r"\t.*lol=-0\.\d\d$", run(f"{SCORE} --explain", text(line)).lines[0])


def test_at_a_terminal_a_slip_costs_one_line_and_words_are_coloured():
    ours, theirs = os.openpty()
    os.write(ours, text("Je ne sais pas ce que tu veux.", CASUAL).encode() + b"\x04\x04")
    terminal = os.ttyname(theirs)
    assert "-l fr" in run(f"{SCORE} --explain < {terminal} > {terminal}", NO_COLOR="").err
    shown = os.read(ours, 4096).decode()
    assert re.search(r"-0\.\d{4}\t.*\x1b\[[\d;]+mlol\x1b\[0m", shown) and shown.count("\t") == 1


def test_sentences_and_json():
    done = run(f"{SCORE} --sentences --json", text("", f"{FORMAL} Oh well lol"))
    found = [json.loads(line) for line in done.lines]
    assert [(f["line"], f["text"]) for f in found] == [(1, ""), (2, FORMAL), (2, "Oh well lol")]
    assert found[1]["score"] == scores(SCORE, FORMAL)[0]


def test_limits_list_the_offending_lines():
    write("a", FORMAL, "", CASUAL)
    assert run(f"{SCORE} --min -1 --max 1 a").out == ""
    (line,) = run(f"{SCORE} --min 0.1 a", status=3).lines
    assert re.fullmatch(rf"a:3: -0\.\d+: {CASUAL}", line)
    assert json.loads(run(f"{SCORE} --max 0 --json a", status=3).out)["line"] == 1


def test_the_summary_counts_every_text():
    lines = [CASUAL, FORMAL, "", FORMAL]
    summary = json.loads(run(f"{SCORE} --summary --json", text(*lines) * 9000).out)
    assert summary["count"] == 27000 and sorted(summary["histogram"])[-2:] == [9000, 18000]
    assert summary["mean"] == pytest.approx(sum(scores(SCORE, *lines)) / 3, abs=2e-4)
    assert run(f"{SCORE} --summary", text(*lines)).out.count("█") == 60


@pytest.mark.parametrize(
    "line",
    [
        "Können Sie mir bitte helfen?",
        "Tu peux me filer un coup de main ?",
        "¿Dónde está la estación?",
        "Это очень хорошая идея.",
        "谢谢你的帮助",
        "Dziękuję bardzo, proszę usiąść.",
    ],
)
def test_another_language_gets_a_message_and_no_verdict(line):
    assert " -l" in refusal(SCORE, text("", line))


@pytest.mark.parametrize(
    "line", ["Die Hard", "ok", "12:30 👍", "Los Angeles", "I had crème brûlée at the Café de Flore"]
)
def test_doubt_goes_to_the_text(line):
    assert check_language([line], "en") is None


def test_a_scorer_of_the_wrong_language_or_name_is_refused():
    assert "is for en, not de" in refusal(f"{SCORE} -l de-DE --scorer ratings")
    assert "choose among" in refusal(f"{SCORE} --scorer nothing")
    assert "-l en" in refusal(f"{SCORE} -l de", text(FORMAL))


def test_learning_from_two_files(toy):
    run(f"head -n 40 {toy}/formal.en | {SCORE} learn --formal - --informal {toy}/informal.en -o m")
    learnt = load_scorer("ratings:m")
    formal, informal = (
        learnt.score(lines_of(toy / f"test.{s}.en")) for s in ("formal", "informal")
    )
    assert informal.max() < 0 < formal.min()
    assert learnt.levels.informal < -0.5 < learnt.levels.neutral < 0.5 < learnt.levels.formal


def test_fitting_is_ridge_regression(toy):
    texts = lines_of(toy / "formal.en")[:60] + ["", "OK 👍 don't"]
    values = np.random.default_rng(0).uniform(-0.7, 0.7, len(texts))
    learnt, _ = fit(Ratings(texts, values, [""] * len(texts), []), "en", penalty=2)
    matrix = Design(texts).matrix().toarray()
    expected = Ridge(2, fit_intercept=False).fit(matrix, values).predict(matrix)
    np.testing.assert_allclose(learnt.sums(texts), expected, atol=3e-3)


def test_learning_corrections_to_the_built_in_model(scorer):
    texts = ["Cheers, team", "Yours faithfully", FORMAL]
    write("own", f"0.9\t{texts[0]}", f"-0.9\t{texts[1]}")
    run(f"{SCORE} learn own --init builtin -o m")
    cheers, yours, other = load_scorer("ratings:m").score(texts) - scorer.score(texts)
    assert cheers > 0.3 and yours < -0.2 and abs(other) < 0.1


def test_rewrites_put_pairs_in_order():
    write("rated", "0.5\twe shall see", "-0.5\tok, bye")
    write("pairs", "", "same\tsame", *["well then\twell, then"] * 20)
    for options, ordered in ("", False), ("--rewrites pairs", True):
        run(f"{SCORE} learn rated {options} -o m")
        without, with_comma = load_scorer("ratings:m").score(["well then", "well, then"])
        assert (with_comma > without) == ordered


def test_learning_refuses_what_it_cannot_use():
    assert "do not vary" in refusal(f"{SCORE} learn -o m", text("1\tyes", "1\tno"))
    assert "-l de" in refusal(f"{SCORE} learn -o m", text("1\tKönnen Sie mir", "0\tich bin es"))
    assert not Path("m").exists()


def test_eval(scorer):
    rows = [("a", -3, CASUAL), ("a", 2, FORMAL), ("a", 0, "See you."), ("b", 1, "Thank you.")]
    write("table", *("\t".join(map(str, row)) for row in rows))
    report = json.loads(run(f"{SCORE} eval --json table").out)
    _, values, texts = zip(*rows, strict=True)
    found = scorer.score(texts)
    assert report["spearman"] == pytest.approx(spearmanr(found, values)[0])
    assert report["length_spearman"] == pytest.approx(spearmanr(list(map(len, texts)), values)[0])
    assert report["rmse"] == pytest.approx(np.sqrt(np.mean((found - np.divide(values, 3)) ** 2)))
    assert report["genres"]["a"]["count"] == 3 and report["genres"]["b"]["spearman"] is None
    assert [line.split()[0] for line in run(f"{SCORE} eval table").lines[1:4]] == ["a", "b", "all"]


def test_the_built_in_model_on_held_out_data(scorer, corpora):
    dev = read_ratings([f"{corpora}/ratings/dev.tsv"])
    assert spearmanr(scorer.score(dev.texts), dev.values)[0] >= 0.795
    pairs = [line.split("\t") for line in lines_of(corpora / "rewrites/rocs.test.tsv")]
    raw, normalised = zip(*(pair for pair in pairs if pair[0] != pair[1]), strict=True)
    assert (scorer.score(normalised) > scorer.score(raw)).mean() >= 0.85


def test_real_text_passes_the_language_check(corpora):
    refused = 0
    texts = read_ratings([f"{corpora}/ratings/dev.tsv"]).texts
    for line in texts:
        try:
            check_language([line], "en")
        except FsmtError:
            refused += 1
    assert refused <= len(texts) / 500
