"""From judgments to each paper's figures."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from random import Random
from statistics import fmean, multimode

from fsmt_judge.agreement import agreement
from fsmt_judge.estimates import Estimate, estimate, paired, sign_test
from fsmt_judge.protocols import SLIDER_END, Criterion
from fsmt_judge.study import TRANSLATION, Question, Series, Study, distinct_questions
from fsmt_judge.trust import Judgment, Standing, weigh
from fsmt_tools.errors import FsmtError

TRANSFER = "transfer"  # both directions together, as Table 2 has them for meaning

_Lines = dict[int, list[Judgment]]


@dataclass(frozen=True)
class Figure:
    criterion: str
    task: str
    systems: list[str]  # with two, the first's advantage over the second
    style: str
    estimate: Estimate
    scores: dict[str, float]  # by task and line, as "translation:17"


@dataclass(frozen=True)
class Difference:
    criterion: str
    task: str
    first: str
    second: str
    estimate: Estimate  # of the first minus the second


@dataclass(frozen=True)
class Votes:
    """Pairs, by the output that most raters found more formal."""

    system: str
    formal: int
    informal: int
    neither: int
    tied: int
    p: float | None


@dataclass(frozen=True)
class Coverage:
    criterion: str
    questions: int
    identical: int  # scored without asking
    unjudged: int  # left out of the figures
    judgments: int
    alpha: float | None
    exact: float | None


@dataclass(frozen=True)
class Results:
    protocol: str
    figures: list[Figure]
    differences: list[Difference]
    votes: list[Votes]
    coverage: list[Coverage]
    raters: list[Standing]


def tally(study: Study, scores: dict[str, int], threshold: float = 70) -> Results:
    standings, judgments = weigh(study, scores, threshold)
    if not judgments:
        best = max(standing.trust or 0 for standing in standings)
        cause = f"no rater has both judgments and a pass on gold (the best accuracy is {best:.0%})"
        raise FsmtError(cause, "collect more answers, or lower --threshold")
    asked = {row.question for rows in study.sheets.values() for row in rows}
    questions = distinct_questions(study.series)
    coverage = []
    for name, criterion in study.criteria.items():
        if own := [question for question in questions if question.criterion == name]:
            coverage.append(_coverage(criterion, own, asked, judgments))
    judged = [(series, _by_line(study, series, asked, judgments)) for series in study.series]
    figures, votes = list(_figures(study, judged)), list(_votes(study, judged))
    return Results(study.protocol, figures, list(_differences(figures)), votes, coverage, standings)


def _coverage(
    criterion: Criterion,
    questions: list[Question],
    asked: set[Question],
    judgments: dict[Question, list[Judgment]],
) -> Coverage:
    units = [[score for score, _ in judgments.get(q, [])] for q in questions if q in asked]
    alpha, exact = agreement(units, criterion.level)
    counts = len(questions), len(questions) - len(units), units.count([]), sum(map(len, units))
    return Coverage(criterion.name, *counts, alpha, None if criterion.slider else exact)


def _by_line(
    study: Study, series: Series, asked: set[Question], judgments: dict[Question, list[Judgment]]
) -> _Lines:
    """Each line's judgments, with the certain score for identical texts that nobody was shown.

    If some questions went unjudged, the same share of those is left out. They would otherwise
    outweigh the rest, and pull the mean towards "no difference".
    """
    found = {line: judgments[q] for line, q in series.questions.items() if q in judgments}
    unasked = [line for line, question in series.questions.items() if question not in asked]
    certain = study.criteria[series.criterion].identical
    if certain is not None:
        sent = len(series.questions) - len(unasked)
        count = round(len(unasked) * (len(found) / sent if sent else 1))
        for line in Random(f"{study.seed} {series[:4]}").sample(unasked, count):
            found[line] = [Judgment(certain, 1.0)]
    return dict(sorted(found.items()))


def _figures(study: Study, judged: list[tuple[Series, _Lines]]) -> Iterator[Figure]:
    groups: dict[tuple[str, str, tuple[str, ...], str], dict[str, float]] = {}
    for (name, task, systems, style, _), lines in judged:
        criterion = study.criteria[name]
        if criterion.level == "nominal":
            continue
        pooled = TRANSFER if name == "meaning" and task != TRANSLATION else task
        scores = groups.setdefault((name, pooled, tuple(systems), style), {})
        for line, given in lines.items():
            mean = fmean([one.score for one in given], [one.trust for one in given])
            scores[f"{task}:{line}"] = mean / SLIDER_END if criterion.slider else mean
    for (name, task, names, style), scores in groups.items():
        yield Figure(name, task, list(names), style, estimate(scores.values()), scores)


def _differences(figures: list[Figure]) -> Iterator[Difference]:
    """Between two systems in one style, and between one system's two styles."""
    singles = [figure for figure in figures if len(figure.systems) == 1]
    for one, other in combinations(singles, 2):
        alike = (one.criterion, one.task) == (other.criterion, other.task)
        if alike and (one.systems == other.systems or one.style == other.style):
            first, second = (f"{f.systems[0]} {f.style}".strip() for f in (one, other))
            yield Difference(
                one.criterion, one.task, first, second, paired(one.scores, other.scores)
            )


def _votes(study: Study, judged: list[tuple[Series, _Lines]]) -> Iterator[Votes]:
    for series, lines in judged:
        if study.criteria[series.criterion].level == "nominal":
            leaders = (multimode(one.score for one in given) for given in lines.values())
            won = Counter(first if not tied else None for first, *tied in leaders)
            p = sign_test(won[1], won[-1])
            yield Votes(series.systems[0], won[1], won[-1], won[0], won[None], p)
