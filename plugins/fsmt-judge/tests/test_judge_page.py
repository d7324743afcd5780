"""The page in a real browser, filled in by a script."""

import shutil
from pathlib import Path

import pytest
from simulated_raters import fill, is_question, sentence, shell, write_pairs

from fsmt_judge.answers import read_answers
from fsmt_judge.study import load_study

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
BROWSER = next(filter(None, map(shutil.which, BROWSERS)), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium or Chrome on the PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        # The page needs no network, so the browser gets none.
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        yield driver.chromium.launch(executable_path=BROWSER, args=offline)


@pytest.fixture
def page(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faults, requests = [], set()
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: requests.add(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert not faults and requests == {tmp_path.joinpath("study/sheets/rater-1.html").as_uri()}


def start(page, pairs, options):
    write_pairs("mt.tsv", pairs)
    shell(f"fsmt-judge make mt.tsv -o study --raters 1 {options}")
    page.goto(Path("study/sheets/rater-1.html").resolve().as_uri())
    return load_study(Path("study"))


def save(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save answers").click()
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename


def test_a_page_gives_what_its_sheet_does_and_survives_a_break(page):
    pairs = [(sentence(n, 1), sentence(n, n, meaning=n)) for n in range(4)]
    study = start(page, pairs, "--gold-count 2")
    rows = list(filter(is_question, fill("study/sheets/rater-1.csv")))
    for number, (name, first, second, answer, _) in enumerate(rows):
        if number == 3:
            assert len(read_answers(study, [save(page)]).scores) == 3
            expect(page.get_by_role("alert")).to_contain_text("9 unanswered")
            page.reload()
            expect(page.locator("input:checked")).to_have_count(3)
        if number == 6:
            page.get_by_role("button", name="Next part").click()
        expect(page.locator(f"#{name} dd")).to_have_text([first[3:], second[3:]])
        page.locator(f"#{name} input[value='{answer}']").check()
    report = "fsmt-judge report --json study"
    assert shell(f"{report} {save(page)}") == shell(f"{report} study/sheets/rater-1.csv")

    page.evaluate("localStorage.clear()")  # as on another computer
    page.reload()
    expect(page.get_by_role("status")).to_have_text("0 of 12 answered")
    for file, message in ("mt.tsv", "no answers"), ("rater-1.answers.csv", "Loaded 12"):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Load answers").click()
        chooser.value.set_files(file)
        expect(page.get_by_role("alert")).to_contain_text(message)
    Path("rater-1.answers.csv").rename("earlier.csv")
    assert Path(save(page)).read_bytes() == Path("earlier.csv").read_bytes()


def test_a_slider_counts_only_once_it_is_touched(page):
    Path("ref").write_text("The reference.\n")
    study = start(page, [("Hi.", "Good day.")], "--protocol 2017 --reference ref")
    _, clicked, moved, *adequacy = (row.id for row in study.sheets["rater-1"])
    page.get_by_label("Neither is more formal").check()
    page.get_by_role("button", name="First unanswered").click()
    expect(page.get_by_text("The reference.", exact=True).first).to_be_hidden()
    page.locator(f"#{clicked} input").click()
    page.locator(f"#{moved} input").press("End")
    page.reload()
    expect(page.get_by_text("The reference.", exact=True).first).to_be_visible()
    scores = read_answers(study, [save(page)]).scores
    assert (scores[clicked], scores[moved]) == (50, 100) and not scores.keys() & adequacy


def test_sentences_stay_text(page):
    texts = [
        "</dd></script><script>document.title = 'changed'</script>",
        "<img src=x onerror=\"document.title = 'changed'\"> <!-- <b>bold</b>",
        "&lt; &amp {{ rater }} {% raw %} ${1} \\n  two spaces",
        "=1+1;=2 👍 שלום",
    ]
    start(page, [texts[:2], texts[2:]], "--criterion meaning --gold-count 0")
    assert sorted(page.locator("dd").all_inner_texts()) == sorted(texts)
    assert page.locator("dd *").count() == 0 and page.title() == "Sentence ratings: rater-1"
