"""One rater's questions, as a CSV file and as a web page."""

import csv
import io
import re
from functools import cache
from pathlib import Path

import jinja2

from fsmt_judge.protocols import Criterion
from fsmt_judge.study import Row, Study

TEXT_COLUMNS = ("text 1", "text 2")

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# Where a cell would begin with a formula if the file were split at some other separator.
_FORMULA = re.compile(r"""([,;|][ "']*)(?=[-=+@])""")
_WORD_JOINER = "\u2060"


def shown(criterion: Criterion, row: Row) -> list[tuple[str, str]]:
    """The captions and texts that a rater sees."""
    texts = (_CONTROLS.sub(" ", text) or "[empty]" for text in row.texts)
    return [pair for pair in zip(criterion.captions, texts, strict=True) if pair[0]]


def text_cells(criterion: Criterion, row: Row) -> list[str]:
    """The caption keeps a spreadsheet from taking a sentence for a formula, number or date."""
    cells = [f"{caption}: {text}" for caption, text in shown(criterion, row)]
    return [_FORMULA.sub(rf"\1{_WORD_JOINER}", cell) for cell in [*cells, ""][:2]]


def as_csv(study: Study, rater: str, separator: str = ",") -> str:
    file = io.StringIO()
    file.write("\ufeff")  # without it, Excel does not read UTF-8
    writer = csv.writer(file, delimiter=separator)

    def remark(text: str) -> None:
        writer.writerow(["", text, "", "", ""])

    remark(f"Sheet of {rater}. Fill in the response column, part by part, and keep the ids.")
    for number, (criterion, rows) in enumerate(study.parts(rater), 1):
        remark("")
        remark(f"Part {number}: {criterion.name}. {criterion.instructions}")
        remark(f"Answer {criterion.choices}.")
        for option in criterion.options:
            remark(f"{option.code} means: {option.label}")
        writer.writerow(["id", *TEXT_COLUMNS, "response", "question"])
        prompt = f"{criterion.prompt} ({criterion.choices})"
        writer.writerows([row.id, *text_cells(criterion, row), "", prompt] for row in rows)
    return file.getvalue()


def as_page(study: Study, rater: str) -> str:
    return _template().render(rater=rater, parts=study.parts(rater), shown=shown)


@cache
def _template() -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template("page.html")
