"""Tables of rated sentences, as programs and spreadsheets save them."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.errors import FsmtError
from fsmt_tools.streams import display_name, read_lines

Scale = tuple[float, float]
Row = tuple[int, list[str]]  # its line, and its cells

# Narrowest first: a file is taken to be on the first that holds all its ratings.
_SCALES: list[Scale] = [(0, 1), (-1, 1), (1, 5), (-2, 2), (1, 7), (-3, 3), (0, 10), (0, 100)]
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_HEADINGS = {
    "rating": re.compile(r"rating|score|formality|mean|label", re.IGNORECASE),
    "sentence": re.compile(r"sentence|text", re.IGNORECASE),
    "genre": re.compile(r"genre|domain|category", re.IGNORECASE),
}
_LAYOUT = "give rows of genre (optional), rating and sentence, or a header with those names"


@dataclass(frozen=True)
class Ratings:
    texts: list[str]
    values: NDArray[np.float64]  # from -1 to 1
    genres: list[str]  # "" where a table has none
    scales: list[Scale]  # of each file


def read_ratings(
    paths: Iterable[str], encoding: str = "utf-8", scale: Scale | None = None
) -> Ratings:
    texts, values, genres, scales = [], [], [], []
    for path in paths:
        file = display_name(path)
        own_texts, numbers, own_genres = _read_table(list(read_lines([path], encoding)), file)
        low, high = _find_scale(numbers, [scale] if scale else _SCALES, file)
        texts += own_texts
        values += [2 * (number - low) / (high - low) - 1 for number in numbers]
        genres += own_genres
        scales.append((low, high))
    return Ratings(texts, np.array(values), genres, scales)


def _find_scale(numbers: list[float], scales: list[Scale], file: str) -> Scale:
    for low, high in scales:
        if low <= min(numbers) and max(numbers) <= high:
            return low, high
    cause = f"the ratings run from {min(numbers):g} to {max(numbers):g}, which fits no known scale"
    raise FsmtError(cause, "give its two ends with --scale", file)


def _is_data(cells: list[str]) -> bool:
    return sum(map(bool, cells)) > 1 and any(map(_NUMBER.fullmatch, cells))


def _read_table(lines: list[str], file: str) -> tuple[list[str], list[float], list[str]]:
    # The first separator that gives most rows a number: commas also occur in ratings and texts.
    for separator in "\t;,|":
        rows = _rows(lines, separator)
        data = [index for index, (_, cells) in enumerate(rows) if _is_data(cells)]
        if data and 2 * len(data) >= len(rows) - min(data[0], 5):
            break
    else:
        raise FsmtError("no table of ratings here", _LAYOUT, file)
    above, rows = rows[: data[0]], rows[data[0] :]
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    for line, cells in rows:
        if any(cells[width:]):
            cause = f"{len(cells)} cells where other rows have {width}"
            raise FsmtError(cause, f"quote a text that holds {separator!r}", file, line)
        cells += [""] * (width - len(cells))
    header = above[-1][1] if above else []
    places = _find_columns(header, [[cells[n] for _, cells in rows] for n in range(width)], file)

    # Titles and a header may stand above the data, but a row like the others is one of them.
    genres = {cells[places["genre"]] for _, cells in rows} if "genre" in places else set()
    rows = [row for row in above if genres & set(row[1][:1]) and len(row[1]) == width] + rows
    texts, numbers, kinds = [], [], []
    for line, cells in rows:
        rating, text = cells[places["rating"]], cells[places["sentence"]]
        if cells == header and any(_HEADINGS["sentence"].search(cell) for cell in header):
            continue  # from joining several files
        if not _NUMBER.fullmatch(rating) or not text:
            cause = f"{rating[:30]!r} is not a rating" if text else "this row has no sentence"
            raise FsmtError(cause, "complete the row or delete it", file, line)
        texts.append(" ".join(unicodedata.normalize("NFC", text).split()))
        numbers.append(float(rating.replace(",", ".").replace("−", "-")))
        genre = cells[places["genre"]] if "genre" in places else ""
        kinds.append(unicodedata.normalize("NFKC", genre).casefold().rstrip("."))
    return texts, numbers, kinds


def _rows(lines: list[str], separator: str) -> list[Row]:
    """The rows that are not empty."""
    cell = rf'(?: *"(?:[^"]|"")*+" *|[^"{separator}\n]*+)'
    quoted = re.fullmatch(rf"(?:{cell}[{separator}\n])*+{cell}", "\n".join(lines))
    rows: Iterable[Row]
    if separator == "\t" and not quoted:  # plain TSV, whose quotes are part of its sentences
        rows = enumerate((line.split("\t") for line in lines), 1)
    else:
        ended = (line.replace("\r", " ") + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, cells) for cells in reader]
        except csv.Error:  # a quote is never closed, so this is not the separator
            return []
    return [(n, [cell.strip() for cell in cells]) for n, cells in rows if "".join(cells).strip()]


def _find_columns(header: list[str], columns: list[list[str]], file: str) -> dict[str, int]:
    """By heading where that is clear, and otherwise by what the columns hold."""

    def only(role: str, candidates: list[int]) -> list[int]:
        named = [n for n in candidates if n < len(header) and _HEADINGS[role].search(header[n])]
        return named or candidates

    filled = [n for n, column in enumerate(columns) if any(column)]
    numeric = [
        n
        for n in filled
        if 2 * sum(map(bool, map(_NUMBER.fullmatch, columns[n]))) >= len(columns[n])
    ]
    words = [n for n in filled if n not in numeric]
    if len(words) == 1 and 10 * len(set(columns[words[0]])) < len(columns[0]):
        words = []  # so few values are genres, and the sentences are missing
    ratings = only("rating", numeric)
    if len(ratings) != 1 or not words:
        cause = f"{len(ratings)} columns could hold the rating" if words else "no column of text"
        raise FsmtError(cause, _LAYOUT, file)
    sentence = max(only("sentence", words), key=lambda n: sum(map(len, columns[n])))
    places = {"rating": ratings[0], "sentence": sentence}
    if others := only("genre", [n for n in words if n != sentence]):
        places["genre"] = min(others, key=lambda n: len(set(columns[n])))
    return places
