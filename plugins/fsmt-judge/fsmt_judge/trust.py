"""How far each rater is trusted, and the judgments that count."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from fsmt_judge.study import Question, Study

_LEAST_GOLD = 5  # answered; fewer say too little about someone who stopped early


@dataclass(frozen=True)
class Standing:
    """A rater on one criterion, since the paper ran each as a task of its own."""

    rater: str
    criterion: str
    asked: int
    answered: int
    gold_answered: int
    gold_right: int
    trust: float | None  # accuracy on gold
    status: str  # "kept", or why not


class Judgment(NamedTuple):
    score: int
    trust: float


def weigh(
    study: Study, scores: dict[str, int], threshold: float = 70
) -> tuple[list[Standing], dict[Question, list[Judgment]]]:
    """Raters with `threshold` per cent or less on gold are dropped."""
    standings = []
    judgments: dict[Question, list[Judgment]] = defaultdict(list)
    for rater in study.sheets:
        for criterion, rows in study.parts(rater):
            gold = sum(row.question.gold is not None for row in rows)
            given = [(row.question, scores[row.id]) for row in rows if row.id in scores]
            real = [(question, score) for question, score in given if question.gold is None]
            marks = [criterion.side(score) == q.gold for q, score in given if q.gold is not None]
            trust = sum(marks) / len(marks) if marks else None
            if not given:
                status = "no answers"
            elif len(marks) < min(gold, _LEAST_GOLD):
                status = "too little gold answered"
            elif marks and 100 * sum(marks) <= threshold * len(marks):
                status = "failed gold"
            else:
                status = "kept"
                for question, score in real:
                    judgments[question].append(Judgment(score, trust or 1.0))
            counts = len(rows) - gold, len(real), len(marks), sum(marks)
            standings.append(Standing(rater, criterion.name, *counts, trust, status))
    return standings, dict(judgments)
