"""Every rater here is simulated."""

import csv
import json
import random
import re
from collections import Counter
from contextlib import chdir
from itertools import permutations
from pathlib import Path

import krippendorff
import numpy as np
import openpyxl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from simulated_raters import (
    careful,
    fill,
    is_question,
    lazy,
    noisy,
    read_sheet,
    sentence,
    shell,
    write_pairs,
    write_sheet,
)

from fsmt_judge.agreement import agreement
from fsmt_judge.answers import read_answers
from fsmt_judge.dealing import Plan, deal
from fsmt_judge.design import design
from fsmt_judge.estimates import estimate, sign_test
from fsmt_judge.folder import write_study
from fsmt_judge.gold import BUILT_IN, read_gold
from fsmt_judge.protocols import PROTOCOLS
from fsmt_judge.results import tally
from fsmt_judge.sheets import as_csv
from fsmt_judge.study import TRANSLATION, load_study
from fsmt_judge.systems import System
from fsmt_tools.errors import FsmtError

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)
LINES = range(1, 41)
PLAIN = [(sentence(n), sentence(n, 1)) for n in LINES]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study_of(pairs=PLAIN, criteria=("formality",), protocol="2018", **plan):
    systems = [System(TRANSLATION, "only", pairs)]
    series = design(protocol, criteria, systems, len(pairs), 1, [sentence(0)] * len(pairs))
    return deal(series, read_gold(str(BUILT_IN), "utf-8", protocol), Plan(protocol, **plan))


def sheets(folder="study"):
    return sorted(map(str, Path(folder).glob("sheets/*.csv")))


def answered(study, *raters):
    write_study(study, Path("study"))
    paths = sheets()[: len(raters)]
    for path, rater in zip(paths, raters, strict=True):
        fill(path, rater)
    return read_answers(study, paths).scores


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """The paper's whole design, in which each output's true scores are known."""
    chance = random.Random(0)
    folder = tmp_path_factory.mktemp("full")
    truth = {}
    with chdir(folder):
        for name, gaps in {"strong": [1, 2, 2], "weak": [-1, 0, 0, 1]}.items():
            for task in "mt", "up", "down":
                rows = truth[name, task] = [
                    (chance.choice(gaps), chance.choice([0, 1]), chance.choice([1, 2, 3, 3]))
                    for _ in LINES
                ]
                sign = -1 if task == "down" else 1
                pairs = [
                    (sentence(n, 2), sentence(n, 2 + sign * gap, fluency, meaning))
                    for n, (gap, fluency, meaning) in zip(LINES, rows, strict=True)
                ]
                write_pairs(f"{name}.{task}", pairs)
        shell(
            "fsmt-judge make -o study --raters 7 strong.mt weak.mt --to-formal strong.up"
            " --to-formal weak.up --to-informal strong.down --to-informal weak=<(cat weak.down)"
        )
        for number, path in enumerate(sheets()):
            fill(path, lazy if number == 3 else careful)
    return folder / "study", {key: np.array(rows) for key, rows in truth.items()}


def test_table_2_recovers_the_truth_despite_a_lazy_rater(full):
    study, truth = full
    found = json.loads(shell(f"fsmt-judge report --json {study} {study}/sheets/*.csv"))
    tasks = {"translation": ["mt"], "to-formal": ["up"], "to-informal": ["down"]}
    tasks["transfer"] = ["up", "down"]

    def true(name, entry):
        column = ["formality", "fluency", "meaning"].index(entry["criterion"])
        return np.concatenate([truth[name, task][:, column] for task in tasks[entry["task"]]])

    assert Counter(f["criterion"] for f in found["figures"]) == {
        "formality": 6,
        "meaning": 4,
        "fluency": 4,
    }
    for figure in found["figures"]:
        expected = true(figure["systems"][0], figure)
        if figure["criterion"] == "fluency":
            alike = (figure["task"], figure["style"]) == ("translation", "informal")
            expected = (expected - true("weak", figure)) * (not alike)
        assert list(figure["scores"].values()) == expected.tolist()
        assert figure["estimate"]["mean"] == pytest.approx(expected.mean())
    assert len(found["differences"]) == 5
    for one in found["differences"]:
        oracle = stats.ttest_rel(true(one["first"], one), true(one["second"], one))
        assert [one["estimate"]["t"], one["estimate"]["p"]] == pytest.approx(list(oracle))
    dropped = [(one["rater"], one["status"]) for one in found["raters"] if one["status"] != "kept"]
    assert dropped == [("rater-4", "failed gold")] * 3
    assert [(one["alpha"], one["exact"]) for one in found["coverage"]] == [(1, 1)] * 3

    text = shell(f"cat {study}/sheets/*.csv | fsmt judge report {study}")
    up, down, mt = (truth["strong", task] for task in ("up", "down", "mt"))
    row = [up[:, 0].mean(), down[:, 0].mean(), np.mean([up[:, 2], down[:, 2]])]
    assert re.search("transfer +Source +strong" + "".join(rf" +{x:.2f} ±\S+" for x in row), text)
    assert re.search(
        rf"strong I +strong F +{mt[:, 0].mean():.2f} ±\S+ +{mt[:, 2].mean():.2f}", text
    )
    assert re.search(r"formality +to-formal +strong +weak .* <0\.001 \*", text)


def test_sheets_are_blind_and_balanced(full):
    study = load_study(full[0])
    for path in (full[0] / "sheets").iterdir():
        assert not re.search("strong|weak|gold|swap|seed", path.read_text("utf-8"))
    rows = [row for sheet in study.sheets.values() for row in sheet]
    assert len({row.id for row in rows}) == len(rows)
    assert set(Counter(row.question for row in rows if row.question.gold is None).values()) == {3}
    for rater in study.sheets:
        assert [criterion.name for criterion, _ in study.parts(rater)] == list(study.criteria)
        for criterion, part in study.parts(rater):
            assert len({row.question for row in part}) == len(part)
            swaps = [row.swapped for row in part if row.question.gold is None]
            assert abs(2 * sum(swaps) - len(swaps) * (criterion.name != "meaning")) <= 1
            places = [n for n, row in enumerate(part) if row.question.gold is not None]
            assert len(places) >= 15 and places[0] < len(part) / 2 < places[-1]


def test_a_seed_gives_one_study_and_a_study_is_never_written_over():
    write_pairs("a.tsv", PLAIN)
    make = "fsmt-judge make a.tsv --sample 9 -o"
    shell(f"mkdir two; PYTHONHASHSEED=1 {make} one; PYTHONHASHSEED=2 {make} two; diff -r one two")
    rows = fill(sheets("one")[0])
    shell(f"{make} one; {make} other --seed 2")
    assert "never written over" in shell(f"{make} one --seed 2", status=1)
    assert read_sheet(sheets("one")[0]) == rows
    one, other = (load_study(Path(name)).series[0].questions for name in ("one", "other"))
    assert len(one) == len(other) == 9 and one.keys() != other.keys()
    assert "no id of this study" in shell("fsmt-judge report other one/sheets/*.csv", status=1)
    assert {path.name for path in Path().iterdir()} == {"a.tsv", "one", "two", "other"}


def wrong_on_gold(mistakes, otherwise):
    left = iter(range(mistakes))

    def answer(criterion, texts, question):
        right = careful(criterion, texts, question)
        if "formality=" in texts[0]:
            return otherwise
        return right if next(left, None) is None else {"3": "1", "0": "2"}[right]

    return answer


def test_trust_weighs_and_70_per_cent_is_not_enough():
    study = study_of(criteria=["meaning"], gold_count=10)
    scores = answered(study, wrong_on_gold(0, "3"), wrong_on_gold(2, "1"), wrong_on_gold(3, "0"))
    results = tally(study, scores)
    assert [(one.trust, one.status) for one in results.raters] == [
        (1, "kept"),
        (0.8, "kept"),
        (0.7, "failed gold"),
    ]
    assert results.figures[0].estimate.mean == pytest.approx((3 + 0.8) / 1.8)
    assert tally(study, scores, 69).figures[0].estimate.mean == pytest.approx((3 + 0.8) / 2.5)


@pytest.mark.parametrize("seed", range(10))
def test_no_single_answer_passes_gold(seed):
    study = study_of(criteria=["formality", "meaning"], seed=seed)
    rows = [row for sheet in study.sheets.values() for row in sheet]
    for score in range(-2, 4):
        with pytest.raises(FsmtError, match="no rater has"):
            tally(study, {row.id: -score if row.swapped else score for row in rows})


def test_stopping_before_the_gold_earns_no_trust():
    study = study_of()
    scores = answered(study, careful, careful)
    gold = [row.id for row in study.sheets["rater-2"] if row.question.gold is not None]
    results = tally(study, {name: scores[name] for name in scores.keys() - gold[4:]})
    statuses = ["kept", "too little gold answered", "no answers"]
    assert [one.status for one in results.raters] == statuses


def test_identical_pairs_count_in_proportion_without_being_asked():
    pairs = PLAIN[:20] + [(sentence(n), sentence(n)) for n in range(60)]
    assert len(study_of(pairs, gold_count=0, ask_identical=True).sheets["rater-1"]) == 80
    study = study_of(pairs, raters=2, judgments=1)
    scores = answered(study, careful)
    (half,), (coverage,) = tally(study, scores).figures, tally(study, scores).coverage
    assert (half.estimate.lines, half.estimate.mean) == (40, 0.25)
    assert (coverage.identical, coverage.unjudged, coverage.judgments) == (60, 10, 10)


def test_a_blank_output_is_judged_and_a_blank_line_is_not():
    study = study_of([("Hello.", ""), ("", ""), ("Hi.", "Good day.")], gold_count=0)
    assert list(study.series[0].questions) == [1, 3]
    assert "[empty]" in as_csv(study, "rater-1")


def test_agreement_falls_with_guessing():
    study = study_of([(sentence(n, 2), sentence(n, n % 5)) for n in range(150)])
    alphas = []
    for rate in 0.2, 1:
        Path(str(rate)).mkdir()
        with chdir(str(rate)):
            scores = answered(study, *(noisy(seed, rate) for seed in range(3)))
        alphas.append(tally(study, scores).coverage[0].alpha)
    assert 0.5 < alphas[0] < 0.8 and abs(alphas[1]) < 0.15


def test_the_protocol_of_2017():
    gaps = [1] * 20 + [0] * 20 + [-1] * 2
    pairs = [(sentence(n, 1, 75, 60), sentence(n, 1 + g, n, 64)) for n, g in enumerate(gaps)]
    write_pairs("mt.tsv", pairs)
    write_pairs("test.tsv", [("Bonjour", sentence(n, 9)) for n in range(42)])
    shell("fsmt-judge make -o study --protocol 2017 --reference test.tsv mt.tsv")
    assert len(sheets()) == 15
    for path in sheets():
        before, adequacy = Path(path).read_text("utf-8").split("Part 3: adequacy")
        assert "formality=9" in adequacy and "formality=9" not in before
        assert "Bonjour" not in adequacy

    def contrary(criterion, texts, question):
        return "A" if criterion == "formality" else careful(criterion, texts, question)

    for number, path in enumerate(sheets()):
        fill(path, contrary if number < 7 else careful)
    text = shell("fsmt-judge report study study/sheets/*.csv")
    assert re.search(r"mt +20 +2 +20 +0 +<0\.001", text)
    assert re.search(r"mt +fluency +0\.75 +0\.2[01] ±", text)
    assert re.search(r"mt +adequacy +0\.60 +0\.64\n", text)
    assert re.search(r"fluency +translation +mt informal +mt formal +0\.5[45] ±", text)
    assert re.search(r"adequacy +84 +0 +0 +588 +1\.00", text)


def test_gold_and_ties_under_the_protocol_of_2017():
    study = study_of(PLAIN, ["formality", "fluency", "adequacy"], "2017", raters=2, gold_count=10)

    def undecided(criterion, texts, question):
        real = criterion == "formality" and "formality=" in texts[0]
        return "N" if real else careful(criterion, texts, question)

    results = tally(study, answered(study, careful, undecided))
    assert [(one.gold_right, one.trust) for one in results.raters] == [(10, 1)] * 6
    assert (results.votes[0].tied, results.votes[0].p) == (40, None)


@quick
@given(
    st.lists(st.lists(st.sampled_from([-2, -1, 0, 2, 7]), max_size=5), min_size=2, max_size=12),
    st.sampled_from(["nominal", "ordinal", "interval"]),
)
def test_alpha_is_krippendorffs(units, level):
    assume(len({score for unit in units if len(unit) > 1 for score in unit}) > 1)
    table = np.array([unit + [np.nan] * (5 - len(unit)) for unit in units]).T
    oracle = krippendorff.alpha(table, level_of_measurement=level)
    assert agreement(units, level).alpha == pytest.approx(oracle, abs=1e-9)


def test_agreement_where_little_can_be_said():
    assert agreement([[1], []], "ordinal") == (None, None)
    assert agreement([[3, 3], [3, 3, 3]], "ordinal") == (None, 1)
    assert agreement([[1, 1, 0], [0, 0, 0]], "nominal").exact == pytest.approx(2 / 3)


@quick
@given(
    st.lists(st.integers(-2, 2), min_size=2, max_size=30), st.integers(0, 30), st.integers(1, 30)
)
def test_tests_are_scipys(values, wins, losses):
    assert sign_test(wins, losses) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    found = estimate(values)
    if len(set(values)) == 1:
        assert (found.mean, found.p) == (values[0], None)
    else:
        oracle = stats.ttest_1samp(values, 0)
        assert found.p == pytest.approx(oracle.pvalue)
        assert found.mean + found.margin == pytest.approx(oracle.confidence_interval().high)


@quick
@given(
    st.lists(st.sampled_from([*"=+-@,;|\t\r\n\0\"' 1/", "TRUE", "\u2028"]), min_size=1).map(
        "".join
    ),
    st.sampled_from(",;\t"),
)
def test_sentences_stay_text_at_whatever_separator_a_sheet_is_opened(text, separator):
    sheet = as_csv(study_of([(text, "x")], ["meaning"], gold_count=0), "rater-1", separator)
    *_, header, row = sheet.splitlines()
    assert "response" in header
    cells = next(csv.reader([row], delimiter=separator))
    assert cells[1].replace("\u2060", "") == "A: " + re.sub("[\t\r\n\0\u2028]", " ", text)
    for cell in re.split("[,;|\t]", row):
        assert not cell.lstrip("\"' ").startswith(tuple("=+-@"))


@pytest.fixture
def filled():
    study = study_of(criteria=["formality", "meaning"])
    scores = answered(study, careful)
    assert len(scores) == len(study.sheets["rater-1"])
    return study, read_sheet(sheets()[0]), scores


def each_answer(change):
    return lambda rows: [[*r[:3], change(r[3]), r[4]] if is_question(r) else r for r in rows]


@pytest.mark.parametrize(
    ("change", "how"),
    [
        (list, {"encoding": "utf-8-sig", "delimiter": ";"}),
        (list, {"delimiter": "\t", "lineterminator": "\r"}),
        (list, {"quoting": csv.QUOTE_ALL, "lineterminator": "\n"}),
        (lambda rows: [["sep=;"], ["My\nanswers"], [], *rows, [""] * 9], {"delimiter": ";"}),
        (lambda rows: [["", *reversed(row), "a note, of\ntwo lines"] for row in rows], {}),
        (lambda rows: [[f" {cell.upper()} " for cell in row] for row in rows], {}),
        (lambda rows: [["id", "", "", "Response"], *sorted(filter(is_question, rows))], {}),
        (lambda rows: [[row[0], row[3]] for row in rows] * 2, {}),
        (each_answer(lambda a: f"{a},00" if a.isdigit() else a.lower()), {"delimiter": ";"}),
    ],
)
def test_sheets_as_spreadsheets_save_them(filled, change, how):
    study, rows, scores = filled
    write_sheet("saved", change(rows), **how)
    assert read_answers(study, ["saved"]).scores == scores


def test_other_encodings_and_workbooks(filled):
    study, rows, scores = filled
    for encoding in "utf-16", "cp1252", "utf-8-sig":
        write_sheet(encoding, rows, encoding)
    assert read_answers(study, ["utf-16"], "utf-16").scores == scores
    assert read_answers(study, ["cp1252", "utf-8-sig"], "latin-1").scores == scores
    with pytest.raises(FsmtError, match="--encoding"):
        read_answers(study, ["cp1252"])
    book = openpyxl.Workbook()
    tab = book.create_sheet("after an empty one")
    for row in each_answer(lambda a: int(a) if a.isdigit() else a)(rows):
        tab.append(row)
    book.save("saved.XLSX")
    assert read_answers(study, ["saved.XLSX"]).scores == scores
    Path("cut.xlsx").write_bytes(Path("saved.XLSX").read_bytes()[:999])
    with pytest.raises(FsmtError, match="cannot read the workbook"):
        read_answers(study, ["cut.xlsx"])


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (3, "2", "'2' is no answer for formality; write A2, A1, N, B1 or B2"),
        (3, "B2", "rater-1 answered this otherwise at study/sheets/rater-1.csv:12"),
        (0, "", "an answer with no id"),
        (0, "q123", "'q123' is no id of this study"),
    ],
)
def test_a_doubtful_row_is_named(filled, column, value, message):
    study, rows, _ = filled
    rows[11][column] = value
    write_sheet("saved", rows)
    with pytest.raises(FsmtError, match=f"^saved:12: {message}"):
        read_answers(study, [sheets()[0], "saved"])


def test_damage_that_would_misplace_or_lose_answers_is_refused(filled):
    study, rows, _ = filled
    Path("open").write_text(f'id,response,note\n{rows[11][0]},A1,"so\n{rows[12][0]},A1,\n')
    rows[11][0], rows[12][0] = rows[12][0], rows[11][0]
    write_sheet("sorted", rows)
    for path, message in {
        "open": "open:2: not valid CSV",
        "sorted": "sorted:12: the sentences belong to another id",
        "study/sheets/rater-1.html": "Save button",
        "study/sheets/rater-2.csv": "hold no answers",
    }.items():
        with pytest.raises(FsmtError, match=message):
            read_answers(study, [path])


def test_a_spreadsheet_cannot_complete_one_answer_into_another():
    for protocol in PROTOCOLS.values():
        for criterion in protocol.criteria.values():
            cells = ["response", *(option.code.lower() for option in criterion.options)]
            assert not any(one.startswith(other) for one, other in permutations(cells, 2))


def test_slider_answers():
    parse = PROTOCOLS["2017"].criteria["fluency"].parse
    assert list(map(parse, ["0", "75", "75.0", "75 %", "１００"])) == [0, 75, 75, 75, 100]
    assert set(map(parse, ["0.75", "101", "-1", "1,000", "A", "9" * 5000])) == {None}


def test_the_built_in_gold_has_the_papers_51_of_each():
    counts = Counter(q.criterion for q in read_gold(str(BUILT_IN), "utf-8", "2018"))
    assert counts == {"formality": 51, "fluency": 51, "meaning": 51}


def test_other_languages_need_their_own_gold():
    german = "Kannst du mir bitte helfen?\tKönnen Sie mir bitte helfen?\n"
    make = "fsmt-judge make -o study --criterion formality --separator semicolon"
    assert "--gold" in shell(make, german, status=1)
    header = ["A", "B", "Criterion", "Answer"]
    write_sheet("gold.csv", [header, ["Hi!", "Guten Tag.", "Formality", "b"]], delimiter=";")
    shell(f"{make} --gold gold.csv", german)
    rows = load_study(Path("study")).sheets["rater-1"]
    assert ("formality", "Guten Tag.", "Hi!", 1) in [row.question for row in rows]
    assert len(list(filter(is_question, read_sheet(sheets()[0], ";")))) == 2


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("a b=<(head -n 39 a)", 1, "39 lines, but a has 40"),
        ("a a", 1, "two systems are called a"),
        ("<(cut -f1 a)", 1, ":1: 1 field where a pair has 2; give informal output<TAB>"),
        ("--to-formal a --to-formal b=<(tac a)", 1, ":1: the source is not that of a"),
        ("/dev/null", 1, "no text here"),
        ("<(printf 'a\\t%010001d' 0)", 1, ":1: a text of over 10,000"),
        ("<(printf 'hi\\thi')", 1, "nothing to ask"),
        ("a --criterion fluency", 1, "fluency is compared between systems"),
        ("a --raters 2 --judgments 3", 1, "2 raters cannot give 3"),
        ("<(seq 300 | sed 's/.*/&\\tthe/') --judgments 1000", 1, "over the limit"),
        ("a --gold-count 52", 1, "there are 51 gold questions"),
        ("a --gold <(printf 'criterion,answer,A,B\\nmeaning,3,a,b')", 1, ":2: '3' is no gold"),
        ("a --protocol 2017 --reference <(head a)", 1, "10 lines, but the outputs have 40"),
        ("a --protocol 2017", 2, "needs --reference"),
        ("a --criterion adequacy", 2, "does not ask about adequacy"),
    ],
)
def test_refusals_leave_nothing_behind(arguments, status, message):
    write_pairs("a", PLAIN)
    assert message in shell(f"fsmt-judge make -o study {arguments}", status=status)
    assert [path.name for path in Path().iterdir()] == ["a"]


def test_keys_that_cannot_be_used():
    Path("key.json").write_text('{"format": 2}')
    assert "upgrade fsmt-judge" in shell("fsmt-judge report .", status=1)
    Path("answers.csv").write_text("id,response\n")
    assert "not the key of a study" in shell("fsmt-judge report answers.csv", status=1)
