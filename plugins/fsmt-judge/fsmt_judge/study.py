"""A study: what is measured, and who is asked what. This is the key that raters must not see."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from fsmt_judge.protocols import PROTOCOLS, Criterion
from fsmt_tools.errors import FsmtError

KEY = "key.json"
_FORMAT = 1

TRANSLATION, TO_FORMAL, TO_INFORMAL = "translation", "to-formal", "to-informal"


class Question(NamedTuple):
    """In a comparison, a positive score means that `first` has more of the quality."""

    criterion: str
    first: str
    second: str
    gold: int | None = None  # the side of the scale on which the right answers lie


class Series(NamedTuple):
    """The questions behind one figure."""

    criterion: str
    task: str
    systems: list[str]  # two where one is compared with the other
    style: str  # of the outputs that are judged; "" where the question is about the pair
    questions: dict[int, Question]  # by line of the input


def distinct_questions(series: list[Series]) -> list[Question]:
    """Several systems, or lines, may give rise to the same question."""
    return list(dict.fromkeys(question for one in series for question in one.questions.values()))


class Row(NamedTuple):
    """A question as one rater meets it."""

    id: str
    question: Question
    swapped: bool

    @property
    def texts(self) -> tuple[str, str]:
        _, first, second, _ = self.question
        return (second, first) if self.swapped else (first, second)


@dataclass(frozen=True)
class Study:
    protocol: str
    seed: int
    series: list[Series]
    sheets: dict[str, list[Row]]  # by rater

    @property
    def criteria(self) -> dict[str, Criterion]:
        return PROTOCOLS[self.protocol].criteria

    def parts(self, rater: str) -> list[tuple[Criterion, list[Row]]]:
        """A sheet's rows by criterion, in the order of asking."""
        parts: dict[str, list[Row]] = {}
        for row in self.sheets[rater]:
            parts.setdefault(row.question.criterion, []).append(row)
        return [(self.criteria[name], rows) for name, rows in parts.items()]

    def as_json(self) -> str:
        return json.dumps({"kind": "study", "format": _FORMAT, **asdict(self)}) + "\n"


def load_study(path: Path) -> Study:
    """From a study's folder, or from the key in it."""
    key = path / KEY if path.is_dir() else path
    try:
        saved = json.loads(key.read_bytes())
        if saved["format"] > _FORMAT:
            cause = f"study format {saved['format']} is newer than this program's {_FORMAT}"
            raise FsmtError(cause, "upgrade fsmt-judge", key)
        series = [
            Series(criterion, task, systems, style, {int(n): Question(*q) for n, q in by.items()})
            for criterion, task, systems, style, by in saved["series"]
        ]
        sheets = {
            rater: [Row(name, Question(*question), swapped) for name, question, swapped in rows]
            for rater, rows in saved["sheets"].items()
        }
        return Study(saved["protocol"], saved["seed"], series, sheets)
    except (ValueError, LookupError, TypeError, AttributeError):
        remedy = "name the folder that `fsmt-judge make` wrote, and then the answers"
        raise FsmtError("not the key of a study, or a damaged one", remedy, key) from None
