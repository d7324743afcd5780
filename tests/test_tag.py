import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import refusal, run, text

from fsmt_tools.corpus.extremes import Extremes

SCORED = text("0.1\tc\tC", "-2\ta\tA", "3\te\tE", "", "-1\tb\tB", "-2\ta\tA", "2\td\tD", "9\tf\t")


def test_a_constant_tag_replaces_any_other_and_spares_blank_lines():
    lines = ["hi", "<I> hi\tthere", "", "<I>", "say <I> now", "<I>x"]
    done = run("fsmt-tag --formality formal", text(*lines))
    assert done.lines == ["<F> hi", "<F> hi\tthere", "", "", "<F> say <I> now", "<F> <I>x"]
    assert done.err == "fsmt-tag: 4 <F>, such as: <F> hi\n"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--top 2 --by ced", "<F> a,<I> e,<F> b,<I> d"),
        ("--top 1 --by formality", "<I> a,<F> e"),
        ("--top 1 --by ced --keep-middle", "c,<F> a,<I> e,,b,d,f"),
        ("--by ced --formal-from -1 --informal-from 3", "<F> a,<I> e,<F> b,<F> a"),
        ("--by formality --formal-from 2 --keep-middle", "c,a,<F> e,,b,a,<F> d,f"),
    ],
)
def test_selection(options, expected):
    assert run(f"fsmt-tag {options} | cut -f1", SCORED).lines == expected.split(",")


def test_the_report_shows_an_inverted_selection():
    report = run("fsmt-tag --top 2 --by ced", SCORED).err.splitlines()
    assert report == ["fsmt-tag: 2 <F>, such as: <F> a | A", "fsmt-tag: 2 <I>, such as: <I> e | E"]


def test_too_few_records_are_halved_and_never_repeated():
    done = run("fsmt-tag --top 50 --by ced | cut -f1", SCORED)
    assert done.lines == ["<F> a", "<I> e", "<F> b", "<I> d"] and "too few" in done.err


@given(st.lists(st.lists(st.integers(0, 60), max_size=9)), st.integers(1, 6), st.randoms())
def test_one_pass_equals_sorting(batches, size, chance):
    def select(batches):
        extremes = Extremes(size)
        for batch in batches:
            extremes.add([(n // 4, f"{n}\tx") for n in batch])  # with ties and duplicates
            assert len(extremes._held) <= 3 * size
        return {record: tag for tag, record in extremes.tags()}

    tags = select(batches)
    scores = sorted(n // 4 for n in {n for batch in batches for n in batch})
    count = min(size, len(scores) // 2)
    for tag, expected in ("<I>", scores[:count]), ("<F>", scores[len(scores) - count :]):
        assert sorted(int(r.split()[0]) // 4 for r in tags if tags[r] == tag) == expected
    assert select(chance.sample(batches, len(batches))) == tags


@pytest.mark.parametrize("line", ["bonjour\thello", "nan\ta\tb", "0,5\ta\tb", "12"])
def test_a_line_without_a_score_is_named(line):
    assert "<stdin>:2:" in refusal("fsmt-tag --top 1 --by ced", text("1\ta\tb", line))


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--top 3",
        "--top 3 --by ced --formality formal",
        "--by ced --formal-from 1 --informal-from 0",
    ],
)
def test_bad_usage(options):
    run(f"fsmt-tag {options}", status=2)
