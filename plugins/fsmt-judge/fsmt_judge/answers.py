"""Reading filled-in sheets, by the ids of their rows."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fsmt_judge.sheets import TEXT_COLUMNS, text_cells
from fsmt_judge.study import Study
from fsmt_judge.tables import Record, read_table
from fsmt_tools.errors import FsmtError

_REMEDY = "give a sheet with its headings, or the file from a page's Save button"


class Answers(NamedTuple):
    scores: dict[str, int]  # by row id, with any swap undone
    blank_files: list[str]


def read_answers(study: Study, paths: Iterable[str], encoding: str = "utf-8") -> Answers:
    rows = {row.id: (rater, row) for rater, sheet in study.sheets.items() for row in sheet}
    wordings: dict[str, set[str]] = {}
    for _, row in rows.values():
        cells = text_cells(study.criteria[row.question.criterion], row)
        wordings.setdefault(_outline(cells), set()).add(row.id)

    scores: dict[str, int] = {}
    places: dict[str, Record] = {}
    blank_files = []
    for path in paths:
        records = read_table(path, encoding, ["id", "response"], _REMEDY)
        answered = [record for record in records if record.cells["response"]]
        if not answered:
            blank_files.append(path)
        for record in answered:
            file, line, found = record
            name = found["id"].casefold()
            if name not in rows:
                cause = f"{name[:30]!r} is no id of this study" if name else "an answer with no id"
                remedy = "restore the id, or name the study that the sheet was made for"
                raise FsmtError(cause, remedy, file, line)
            rater, row = rows[name]
            # A sentence may have been retyped, but it cannot have turned into another row's.
            owners = wordings.get(_outline(found.get(column, "") for column in TEXT_COLUMNS))
            if owners and name not in owners:
                cause = "the sentences belong to another id, as if some columns were sorted alone"
                raise FsmtError(cause, "get a copy whose rows are whole", file, line)
            criterion = study.criteria[row.question.criterion]
            score = criterion.parse(found["response"])
            if score is None:
                cause = f"{found['response'][:30]!r} is no answer for {criterion.name}"
                raise FsmtError(cause, f"write {criterion.choices}, or nothing", file, line)
            score = -score if row.swapped else score
            earlier = places.setdefault(name, record)
            if scores.setdefault(name, score) != score:
                cause = f"{rater} answered this otherwise at {earlier.file}:{earlier.line}"
                remedy = "keep the later copy only, and give each sheet to one person"
                raise FsmtError(cause, remedy, file, line)
    if not scores:
        raise FsmtError("the sheets hold no answers", "fill in the column headed response")
    return Answers(scores, blank_files)


def _outline(cells: Iterable[str]) -> str:
    """What is left of the texts after any spreadsheet and any encoding."""
    return re.sub(r"[^A-Za-z0-9]+", "", "".join(cells))
