"""Which texts are set against which, on a sample of the lines."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from random import Random

from fsmt_judge.study import TO_FORMAL, TO_INFORMAL, TRANSLATION, Question, Series
from fsmt_judge.systems import System

# The fields of a pair that are a system's own work, by the style that was asked of it.
_OUTPUTS = {
    TO_FORMAL: {"formal": 1},
    TO_INFORMAL: {"informal": 1},
    TRANSLATION: {"informal": 0, "formal": 1},
}

_Texts = dict[int, tuple[str, str]]  # by line
_Draft = tuple[str, list[str], str, _Texts]  # criterion, systems, style


def design(
    protocol: str,
    criteria: Collection[str],
    systems: Sequence[System],
    sample: int,
    seed: int,
    references: Sequence[str] = (),
) -> list[Series]:
    """The systems of one task are judged on the same lines, so that they can be paired."""
    series = []
    for task in _OUTPUTS:
        rivals = [system for system in systems if system.task == task]
        rows = zip(*(system.pairs for system in rivals), strict=False)
        # A line that only some systems left blank stays in: that is their failure.
        lines = [line for line, row in enumerate(rows, 1) if any(map(any, row))]
        lines = sorted(Random(f"{seed} {task}").sample(lines, min(sample, len(lines))))
        chosen = {system.name: {n: system.pairs[n - 1] for n in lines} for system in rivals}
        drafts = _of_2018(task, chosen) if protocol == "2018" else _of_2017(chosen, references)
        for criterion, names, style, texts in drafts:
            if criterion in criteria:
                questions = {line: Question(criterion, *pair) for line, pair in texts.items()}
                series.append(Series(criterion, task, names, style, questions))
    return series


def _formal_first(task: str, pairs: _Texts) -> _Texts:
    return pairs if task == TO_INFORMAL else {n: (b, a) for n, (a, b) in pairs.items()}


def _of_2018(task: str, chosen: dict[str, _Texts]) -> Iterator[_Draft]:
    for name, pairs in chosen.items():
        yield "formality", [name], "", _formal_first(task, pairs)
        yield "meaning", [name], "", pairs
    for one, other in combinations(chosen, 2):
        for style, field in _OUTPUTS[task].items():
            texts = {n: (pair[field], chosen[other][n][field]) for n, pair in chosen[one].items()}
            yield "fluency", [one, other], style, texts


def _of_2017(chosen: dict[str, _Texts], references: Sequence[str]) -> Iterator[_Draft]:
    known = {line: text for line, text in enumerate(references, 1) if text}
    for name, pairs in chosen.items():
        yield "formality", [name], "", _formal_first(TRANSLATION, pairs)
        for style, field in _OUTPUTS[TRANSLATION].items():
            yield "fluency", [name], style, {n: ("", pair[field]) for n, pair in pairs.items()}
            texts = {n: (known[n], pair[field]) for n, pair in pairs.items() if n in known}
            yield "adequacy", [name], style, texts
