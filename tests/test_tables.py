import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import write

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.tables import read_ratings

ROWS = [
    ("news", -1.5, 'He said "no"; twice, in 2020.'),
    ("blog", 3, '"Fine," I said'),
    ("news", 0, "ok"),
]


def assert_reads_as_rows(content):
    Path("table").write_bytes(content.encode())
    found = read_ratings(["table"])
    assert found.texts == [row[2] for row in ROWS] and found.genres == [row[0] for row in ROWS]
    assert found.values.tolist() == pytest.approx([-0.5, 1, 0])


def test_plain_tsv_keeps_its_quotes():
    assert_reads_as_rows("".join(f"{genre}\t{n}\t{text}\n" for genre, n, text in ROWS))


@given(
    separator=st.sampled_from("\t;,|"),
    order=st.permutations(range(3)),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from(["", "header", "title header", "title"]),
    flags=st.sets(st.sampled_from(["comma", "bom", "gaps", "padded", "capitals", "breaks"])),
)
def test_tables_as_spreadsheets_save_them(separator, order, quoting, above, flags):
    rows = [[genre, str(n), text] for genre, n, text in ROWS]
    if "comma" in flags:
        rows[0][1] = "−1,5"
    if "capitals" in flags:
        rows[0][0] = "News "
    if "breaks" in flags:
        rows[0][2] = rows[0][2].replace(" ", "\n")
    rows = [["Genre", "Mean rating", "Sentence"]] * ("header" in above) + rows
    rows = [[row[n] for n in order] + [""] * ("padded" in flags) for row in rows]
    if "gaps" in flags:
        rows[-1:] = [["", "", ""], [], rows[-1], []]
    file = io.StringIO()
    title = [["Ratings of spring"], []] * ("title" in above)
    csv.writer(file, delimiter=separator, quoting=quoting).writerows(title + rows)
    assert_reads_as_rows("\ufeff" * ("bom" in flags) + file.getvalue())


def test_headings_settle_several_numeric_columns():
    write("table", "id,text,avg_score", "1,yes,1", "2,no,7")
    found = read_ratings(["table"])
    assert (
        found.values.tolist() == [-1, 1] and found.scales == [(1, 7)] and found.genres == ["", ""]
    )
    assert read_ratings(["table"], scale=(1, 13)).values.tolist() == [-1, 0]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["1,yes,1", "2,no,7"], "2 columns could hold the rating"),
        (["a\t1\tyes", "a\tn/a\tno", "a\t2\tso"], "table:2: 'n/a' is not a rating"),
        (["a\tn/a\tno", "a\t1\tyes", "a\t2\tso"], "table:1: 'n/a' is not a rating"),
        (["a\t1\tyes", "a\t2\t", "a\t2\tso"], "table:2: this row has no sentence"),
        (["1,yes", "2,no, thanks", "3,so"], "table:2: 3 cells"),
        (["news\t1\t"] * 20, "no column of text"),
        (["500\tyes", "2\tno"], "--scale"),
        (["just some text"], "no table"),
        ([], "no table"),
    ],
)
def test_what_is_unclear_is_named(lines, message):
    with pytest.raises(FsmtError, match=message):
        read_ratings([write("table", *lines)])
