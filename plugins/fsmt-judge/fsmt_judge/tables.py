"""Rows under named columns, from whatever a spreadsheet saves."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from python_calamine import CalamineError, CalamineWorkbook

from fsmt_tools.errors import FsmtError
from fsmt_tools.streams import display_name, read_lines

MAX_WORKBOOK = 20_000_000  # bytes
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}

_Rows = Iterable[tuple[int, list[str]]]  # each with its line


class Record(NamedTuple):
    file: str
    line: int
    cells: dict[str, str]  # by heading, in lower case


def read_table(path: str, encoding: str, needed: Collection[str], remedy: str) -> list[Record]:
    """The rows below a header with the `needed` names. A later header takes over from it."""
    file = display_name(path)
    if Path(path).suffix.lower() in _WORKBOOKS:
        tables = _workbook(path)
    else:
        tables = _delimited(read_lines([path], encoding), needed, file)
    records, headed = [], False
    for rows in tables:
        header: list[str] = []
        for line, cells in rows:
            if (names := _names(cells)) and set(needed) <= set(names):
                header, headed = names, True
                for name in needed:
                    if names.count(name) > 1:
                        raise FsmtError(f"two columns are headed {name}", "rename one", file, line)
            elif header and any(names):
                values = [cell.strip() for cell in cells] + [""] * len(header)
                records.append(Record(file, line, dict(zip(header, values, strict=False))))
    if not headed:
        raise FsmtError(f"no row of headings with {', '.join(needed)}", remedy, file)
    return records


def _names(cells: list[str]) -> list[str]:
    # Files that were joined have byte-order marks inside them.
    return [" ".join(cell.casefold().replace("_", " ").split()).strip('\ufeff":') for cell in cells]


def _workbook(path: str) -> list[_Rows]:
    if Path(path).stat().st_size > MAX_WORKBOOK:
        raise FsmtError(f"a workbook of over {MAX_WORKBOOK:,} bytes", "save it as CSV", path)
    try:
        with Path(path).open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    except CalamineError as error:
        raise FsmtError(f"cannot read the workbook ({error})", "save it as CSV", path) from None
    grids = (sheet.iter_rows() for sheet in sheets if sheet.height)
    return [enumerate(([str(cell) for cell in row] for row in grid), 1) for grid in grids]


def _delimited(text: Iterable[str], needed: Collection[str], file: str) -> list[_Rows]:
    """The separator is the one that splits some line into the headings."""
    lines = [part.rstrip(" ") for line in text for part in line.split("\r")]
    for line in lines:
        for separator in "\t;,|":
            if set(needed) <= set(_names(re.split(f'"? *[{separator}] *"?', line[:2000]))):
                return [_split(lines, separator, file)]
    return []


def _split(lines: list[str], separator: str, file: str) -> Iterator[tuple[int, list[str]]]:
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:  # an unclosed quote would silently swallow the rows after it
        remedy = 'put a cell that starts with " in quotes, and double the quotes inside it'
        raise FsmtError(f"not valid CSV ({error})", remedy, file, start) from None
