"""Results as tables to read."""

from collections.abc import Iterator, Sequence

from tabulate import tabulate

from fsmt_judge.estimates import Estimate
from fsmt_judge.results import TRANSFER, Results
from fsmt_judge.study import TO_FORMAL, TO_INFORMAL, TRANSLATION

_Table = tuple[str, list[str], Sequence[Sequence[object]]]  # title, headings, rows
_TEST = ["Lines", "t", "p"]
_NONE = "n/a"


def as_text(results: Results) -> str:
    own = _of_2018(results) if results.protocol == "2018" else _of_2017(results)
    return "\n\n".join(
        f"{title}\n\n{tabulate(rows, headings, disable_numparse=True)}"
        for title, headings, rows in [*own, *_of_both(results)]
        if rows
    )


def _number(value: float | None, form: str = "z.2f") -> str:
    return _NONE if value is None else format(value, form)


def _mean(estimate: Estimate) -> str:
    return _number(estimate.mean) + (f" ±{estimate.margin:.2f}" if estimate.margin else "")


def _p(value: float | None) -> str:
    if value is None:
        return _NONE
    return ("<0.001" if value < 0.001 else f"{value:.3f}") + " *" * (value < 0.05)


def _tested(estimate: Estimate) -> list[object]:
    return [_mean(estimate), estimate.lines, _number(estimate.t), _p(estimate.p)]


def _of_2018(results: Results) -> Iterator[_Table]:
    columns = {TO_FORMAL: 0, TRANSLATION: 0, TO_INFORMAL: 1}
    rows: dict[tuple[str, str, str], list[str]] = {}
    for figure in results.figures:
        if figure.criterion != "fluency":
            (name,) = figure.systems
            translates = figure.task == TRANSLATION
            row = (
                (TRANSLATION, f"{name} I", f"{name} F")
                if translates
                else (TRANSFER, "Source", name)
            )
            column = 2 if figure.criterion == "meaning" else columns[figure.task]
            rows.setdefault(row, ["", "", ""])[column] = _mean(figure.estimate)
    yield (
        "Formality difference (up to 2; below 0 is the wrong way) and meaning preserved (0 to 3)",
        ["Task", "Model A", "Model B", "Formality I→F", "Formality F→I", "Meaning"],
        [[*names, *cells] for names, cells in rows.items()],
    )
    yield (
        "Formality difference against none",
        ["Task", "System", "Mean", *_TEST],
        [
            [figure.task, *figure.systems, *_tested(figure.estimate)]
            for figure in results.figures
            if figure.criterion == "formality"
        ],
    )
    yield (
        "Fluency (-2 to 2; above 0 the first is more fluent)",
        ["Task", "Style", "First", "Second", "Mean", *_TEST],
        [
            [figure.task, figure.style, *figure.systems, *_tested(figure.estimate)]
            for figure in results.figures
            if figure.criterion == "fluency"
        ],
    )


def _of_2017(results: Results) -> Iterator[_Table]:
    yield (
        "Pairs by the output that the majority found more formal, with a sign test",
        ["System", "Formal", "Informal", "Neither", "Tied", "p"],
        [[v.system, v.formal, v.informal, v.neither, v.tied, _p(v.p)] for v in results.votes],
    )
    rows: dict[tuple[str, str], list[str]] = {}
    for figure in results.figures:
        rows.setdefault((figure.systems[0], figure.criterion), []).append(_mean(figure.estimate))
    yield (
        "Quality (0 to 1)",
        ["System", "Criterion", "Informal", "Formal"],
        [[*names, *cells] for names, cells in rows.items()],
    )


def _of_both(results: Results) -> Iterator[_Table]:
    yield (
        "Paired t-tests, of the first minus the second",
        ["Criterion", "Task", "First", "Second", "Difference", *_TEST],
        [
            [one.criterion, one.task, one.first, one.second, *_tested(one.estimate)]
            for one in results.differences
        ],
    )
    yield (
        "Agreement among the raters kept",
        ["Criterion", "Questions", "Identical", "Unjudged", "Judgments", "Alpha", "Same answer"],
        [
            [one.criterion, one.questions, one.identical, one.unjudged, one.judgments]
            + [_number(one.alpha), _number(one.exact, ".0%")]
            for one in results.coverage
        ],
    )
    yield (
        "Raters",
        ["Rater", "Criterion", "Answered", "Gold", "Trust", "Status"],
        [
            [one.rater, one.criterion, f"{one.answered} of {one.asked}"]
            + [f"{one.gold_right} of {one.gold_answered}", _number(one.trust), one.status]
            for one in results.raters
        ],
    )
