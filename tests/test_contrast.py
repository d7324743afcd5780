import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from shell import lines_of, refusal, run, text, write

from fsmt_tools import registry
from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.scorer import Levels
from fsmt_tools.metrics.contrast import measure_contrast
from fsmt_tools.metrics.matched import Reference, register
from fsmt_tools.metrics.outputs import Outputs
from fsmt_tools.metrics.similarity import load_similarity

COMMAND = "fsmt-contrast --scorer lexicon:words"
PAIRS = [
    "the kid is here\tthe child is here",
    "the café is shut\tthe café is shut",
    "we purchase it\twe buy it",
    "it is late\tIt is late.",
    "buy the kid a hat\tpurchase the child a hat for today",
]
REFERENCES = [
    "Can you come?\t[F]Können Sie[/F] heute kommen?\t[F]Kannst du[/F] heute kommen?",
    "Is it your hat?\tIst das [F]Ihr[/F] Hut?\tIst das [F]dein[/F] Hut?",
    "I thank you.\tIch danke [F]Ihnen[/F] sehr.\tIch danke [F]dir[/F] sehr.",
    "You are late.\t[F]Sie sind[/F] zu spät.\t[F]Du bist[/F] zu spät.",
]
GERMAN = [
    "Kannst du heute kommen?\tKönnen Sie heute kommen?",
    "Ist das dein Hut?\tIst das dein Hut?",
    "Ich danke dir sehr.\tIch danke Ihnen sehr.",
    "Zu spät.\tSie sind zu spät.",
]
TEXTS = st.lists(st.sampled_from(["up", "down", "so"]), min_size=1, max_size=5).map(" ".join)
ROWS = st.lists(st.builds(Outputs, TEXTS, TEXTS), min_size=2, max_size=20)


class Counting:
    language, levels = "en", Levels(-1, 0, 1)

    def score(self, texts):
        return np.array([(text.count("up") - text.count("down")) / 5 for text in texts])


@pytest.fixture(autouse=True)
def _lexicon(_in_scratch_folder):
    write("words", "kid\t-0.8", "child\t0.4", "buy\t-0.2", "purchase\t0.6")


def report(options, lines, command=COMMAND, **settings):
    (line,) = run(f"{command} --json {options}", text(*lines), **settings).lines
    return json.loads(line)


def test_the_figures_of_a_small_system():
    result = report("--top 2", PAIRS)
    assert result["scorer"] == "lexicon:words" and result["language"] == "en"
    assert (result["lines"], result["changed"], result["reworded"]) == (5, 4 / 5, 3 / 5)
    assert (result["ordered"], result["reversed"]) == (2 / 4, 1 / 4)
    assert result["length_ratio"] == 19 / 21
    assert result["unshared_tokens"] == (2 + 0 + 2 + 3 + 6) / (19 + 22)

    def scores(field):
        scored = run(f"fsmt-formality-score --scorer lexicon:words -f {field}", text(*PAIRS))
        return np.array([float(line.split("\t")[0]) for line in scored.lines])

    gaps = scores(2) - scores(1)
    assert result["gap"] == pytest.approx(gaps.mean(), abs=1e-3)
    widest = np.argsort(-abs(gaps))[:2]
    assert [pair["line"] for pair in result["most_different"]] == list(widest + 1)
    assert result["most_different"][0]["formal"] == PAIRS[widest[0]].split("\t")[1]


def test_the_report_for_people():
    write("pairs", *PAIRS)
    assert run(f"{COMMAND} pairs -o out").out == ""
    lines = [" ".join(line.split()) for line in lines_of("out")]
    assert "changed 80.0% of lines" in lines and "informal the kid is here" in lines
    assert any(line.startswith("pairs:3: gap -0.") for line in lines)


@given(ROWS)
def test_the_interval_is_that_of_a_paired_t_test(rows):
    result = measure_contrast(rows, Counting())
    informal, formal = (Counting().score([row[side] for row in rows]) for side in (0, 1))
    assert result.gap == pytest.approx(np.mean(formal - informal), abs=1e-9)
    expected = (result.gap,) * 2
    if np.ptp(formal - informal) > 1e-9:
        expected = tuple(stats.ttest_rel(formal, informal).confidence_interval())
    assert result.gap_interval == pytest.approx(expected, abs=1e-6)


@given(ROWS)
def test_swapping_the_columns_turns_the_report_round(rows):
    one = measure_contrast(rows, Counting())
    other = measure_contrast([Outputs(row.formal, row.informal) for row in rows], Counting())
    assert (one.gap, one.ordered, one.reversed) == (-other.gap, other.reversed, other.ordered)
    assert (one.changed, one.unshared_tokens) == (other.changed, other.unshared_tokens)
    assert one.length_ratio * other.length_ratio == pytest.approx(1)


def test_swapped_columns_get_a_note():
    assert "first column" in run(COMMAND, text(*["the child\tthe kid"] * 3)).err
    assert run(COMMAND, text(*["the kid\tthe child"] * 3)).err == ""


def test_a_system_that_changes_nothing():
    result = report("", [PAIRS[1]])
    assert result["changed"] == result["gap"] == result["unshared_tokens"] == 0
    assert result["ordered"] is result["gap_interval"] is None
    assert result["most_different"] == []
    assert "ordered" in run(COMMAND, text(PAIRS[1])).out


def test_large_input_gives_the_same_shares_and_lists_a_pair_once():
    small, large = report("", PAIRS), report("", PAIRS * 5000)
    assert large.pop("lines") == 25_000
    assert large.pop("most_different") == small["most_different"]
    low, high = large.pop("gap_interval")
    assert 0 < low < small["gap"] < high
    assert large == pytest.approx({name: small[name] for name in large})


def test_what_is_no_part_of_the_text_changes_nothing():
    saved = [f"<I> {pair.replace(chr(9), ' ' + chr(9) + '<F> ')}\t\r" for pair in PAIRS]
    saved[1] = saved[1].replace("café", unicodedata.normalize("NFD", "café"), 1)
    assert report("", ["\ufeff" + saved[0], *saved[1:], "", "\t"]) == report("", PAIRS)


def test_refusals():
    assert "<stdin>:2: 1 field" in refusal(COMMAND, text(PAIRS[0], "alone"))
    assert "informal output<TAB>formal" in refusal(COMMAND, text("a\tb\tc"))
    assert "no outputs" in refusal(f"{COMMAND} -o out", "\n")
    assert not Path("out").exists()
    assert "--nbest" in refusal(COMMAND, "0 ||| the bike ||| F0= -1.2 ||| -1.2\n")
    assert "-l de" in refusal(COMMAND, text(*GERMAN))
    assert "-l en" in refusal("fsmt-contrast -l de", text(*PAIRS))
    for options in "--no-scorer", "--source words", "-r -":
        run(f"{COMMAND} {options}", status=2)


@pytest.mark.parametrize(
    ("hypothesis", "expected"),
    [
        ("Können Sie kommen?", "formal"),
        ("Sie , ja , Können", "formal"),  # in any order, and apart
        ("Ihr Hut", "formal"),  # one phrase is enough
        ("Kannst du kommen?", "informal"),
        ("Können wir kommen?", None),  # half a phrase
        ("Können Sie?", None),
        ("Können Sie\xa0?", None),
        ("können sie kommen?", None),
        ("Können Sie , Kannst du", None),  # both registers
        ("", None),
    ],
)
def test_what_matches(hypothesis, expected):
    formal, informal = "[F]Können Sie[/F] [F]Ihr[/F] [F][/F]", "[F]Kannst du[/F] [F]dein[/F]"
    assert register(hypothesis, Reference("", formal, informal)) == expected


def test_accuracy_coverage_and_bleu_come_together():
    write("references", *REFERENCES, "")
    matched = report("-l de -r references", GERMAN, "fsmt-contrast")["matched"]
    for name, ours, theirs, shares in ("informal", 0, 2, (1, 3 / 4)), ("formal", 1, 1, (3 / 4, 1)):
        assert (matched[name]["accuracy"], matched[name]["coverage"]) == shares
        plain = [r.split("\t")[theirs].replace("[F]", "").replace("[/F]", "") for r in REFERENCES]
        bleu = sacrebleu.corpus_bleu([pair.split("\t")[ours] for pair in GERMAN], [plain])
        assert matched[name]["bleu"] == pytest.approx(bleu.score)
    shown = run("fsmt-contrast --no-scorer -r references", text(*GERMAN)).out
    assert all(shown.count(word) == 2 for word in ("accuracy", "coverage", "BLEU"))
    assert "gap" not in shown


def test_empty_outputs_count_against_coverage():
    write("references", *REFERENCES)
    matched = report("-r references", ["\tJa", "", "", ""], "fsmt-contrast --no-scorer")["matched"]
    assert matched["formal"]["accuracy"] is None and matched["formal"]["coverage"] == 0
    matched = report("-r references", [GERMAN[0], "", "", ""], "fsmt-contrast -l de")["matched"]
    assert matched["formal"]["accuracy"] == 1 and matched["formal"]["coverage"] == 1 / 4


@pytest.mark.parametrize(
    ("references", "message"),
    [
        (REFERENCES[:3], "3 lines, but the outputs have 4"),
        (REFERENCES * 2, "8 lines, but the outputs have 4"),
        (["", *REFERENCES[1:]], "references:1: a blank line"),
        ([*REFERENCES[:3], "a\tb"], "references:4: 2 fields"),
        ([*REFERENCES[:3], "a\t[F]b\tc"], "references:4: [F] and [/F] do not pair up"),
        (["a\tb\tc"] * 4, "no marked phrases"),
        (["[F]a[/F]\t[F]b[/F]\tsource last"] * 4, "informal references have no marked"),
    ],
)
def test_bad_references(references, message):
    write("references", *references)
    assert message in refusal("fsmt-contrast --no-scorer -r references", text(*GERMAN))


@pytest.fixture
def overlap(tmp_path):
    """An installed plugin whose similarity is the share of words in common."""
    write(
        "overlap.py",
        "import numpy",
        "class Overlap:",
        "    def __init__(self, model): self.name = f'overlap of {model}'",
        "    def compare(self, firsts, seconds):",
        "        sets = [({*a.split()}, {*b.split()}) for a, b in zip(firsts, seconds)]",
        "        return numpy.array([len(a & b) / len(a | b) for a, b in sets])",
    )
    Path("overlap-1.dist-info").mkdir()
    write("overlap-1.dist-info/METADATA", "Name: overlap", "Version: 1")
    write("overlap-1.dist-info/entry_points.txt", "[fsmt.similarities]", "overlap=overlap:Overlap")
    return {"PYTHONPATH": str(tmp_path)}


def test_meaning_comes_from_a_plugin(overlap):
    write("source", "<F> the kid is here", "the", "we purchase it")
    meaning = report("--meaning overlap:words --source source", PAIRS[:3], **overlap)["meaning"]
    assert [pair["line"] for pair in meaning.pop("least_similar")] == [3, 1]
    assert meaning == {
        "model": "overlap of words",
        "similarity": pytest.approx((3 / 5 + 1 + 2 / 4) / 3),
        "changed_similarity": pytest.approx((3 / 5 + 2 / 4) / 2),
        "source_informal": pytest.approx((1 + 1 / 4 + 1) / 3),
        "source_formal": pytest.approx((3 / 5 + 1 / 4 + 2 / 4) / 3),
    }
    script = f"{COMMAND} --meaning overlap --source source"
    assert "Least alike" in run(script, text(*PAIRS[:3]), **overlap).out
    assert "3 lines, but the outputs have 5" in refusal(script, text(*PAIRS), **overlap)


def test_meaning_without_the_plugin_names_it(monkeypatch):
    monkeypatch.setattr(registry, "discover", lambda group: {})
    with pytest.raises(FsmtError, match="install the plugin fsmt-neural"):
        load_similarity()


@pytest.mark.parametrize("language", ["de", "fr"])
def test_references_score_perfectly_against_themselves(corpora, language):
    file = corpora / f"cocoa/en-{language}.test.tsv"
    rows = [line.replace("[F]", "").replace("[/F]", "").split("\t") for line in lines_of(file)]
    pairs = [f"{informal}\t{formal}" for _, formal, informal in rows]
    result = report(f"-l {language} -r {file}", pairs, "fsmt-contrast")
    assert result["gap"] > 1
    for matched in result["matched"].values():
        assert matched["bleu"] == pytest.approx(100)
        assert matched["accuracy"] > 0.98 and matched["coverage"] > 0.6


def test_the_2018_paper_s_systems(corpora):
    results = [
        report(f"{corpora}/paper-outputs/{name}.tsv", [], "fsmt-contrast")
        for name in ("NMT-constraint", "MultiTask-random", "PBMT-random")
    ]
    assert [round(100 * result["changed"], 1) for result in results] == [81.0, 81.6, 32.7]
    # People gave the three gaps of 0.35, 0.32 and 0.05.
    *neural, phrase_based = (result["gap_interval"] for result in results)
    assert phrase_based[1] > 0 and all(low > 3 * phrase_based[1] for low, _ in neural)
