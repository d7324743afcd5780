"""The outputs in a work folder, and their scores."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from sacrebleu.metrics.bleu import BLEU

from fsmt_tools.metrics.bleu import Row, aligned, compare, corpus_scores
from fsmt_tools.streams import read_lines
from fsmt_tools.text.records import read_texts

TRANSLATION = "fr-en"
STYLES = ("formal", "informal")
# What fsmt-bleu --paper uses.
METRICS = [BLEU(force=True, tokenize="13a", smooth_method="none")]


class Task(NamedTuple):
    """A set of sources, and the style that is asked for."""

    folder: Path
    split: str
    domain: str
    style: str

    @property
    def name(self) -> str:
        """That of its file of outputs. Translations have both styles in one."""
        return f"{TRANSLATION}.tsv" if self.domain == TRANSLATION else f"{self.domain}.{self.style}"

    @property
    def file(self) -> Path:
        return self.folder / self.split / f"{self.name.removesuffix('.tsv')}.tsv"

    @property
    def title(self) -> str:
        return f"{'French' if self.domain == TRANSLATION else self.domain} → {self.style}"


class Run(NamedTuple):
    """One system's outputs: those of a seed, of an ensemble, or of somebody else."""

    home: Path
    layout: str = ""  # the way from there to a task's folder, with the task's fields in braces

    def file(self, task: Task) -> Path:
        return self.home / self.layout.format(**task._asdict()) / task.name


# The system that writes its input.
COPY = Run(Path(), "copy")


@dataclass(frozen=True)
class Experiment:
    work: Path
    domains: Sequence[str]
    k: int
    sweep: Sequence[int]
    seeds: Sequence[str]
    ensemble: Sequence[str]
    other_seeds: Sequence[str]

    def transfer(self, split: str = "test") -> list[Task]:
        return [Task(self.work / "sets", split, d, style) for style in STYLES for d in self.domains]

    def translation(self, split: str = "test") -> list[Task]:
        return [Task(self.work / "sets", split, TRANSLATION, style) for style in STYLES]

    def seeds_of(self, kind: str) -> Sequence[str]:
        if kind in ("uni", "bi", "tag-style", "random"):
            return self.seeds
        return {"combined": self.ensemble, "pbmt": ["reranked"]}.get(kind, self.other_seeds)

    def run(self, kind: str, name: str, k: int | None = None) -> Run:
        endings = {"uni": ".{domain}.{style}", "bi": ".{domain}", "combined": "", "pbmt": ""}
        system = kind + endings.get(kind, f".{k or self.k}")
        return Run(self.work / "systems", f"{system}/{name}/{{split}}")

    def singles(self, kind: str) -> list[Run]:
        return [self.run(kind, seed) for seed in self.seeds_of(kind)]

    def best(self, kind: str) -> Run:
        """The ensemble of a system's seeds, or its only model."""
        return self.run(kind, "+".join(self.seeds_of(kind)))

    def contrast(self, run: Run) -> dict[str, Any]:
        folder = run.file(self.translation()[0]).parent.parent
        return json.loads((folder / "contrast.json").read_bytes())


@cache
def examples(task: Task) -> list[Row]:
    """Each source and then its references."""
    return [tuple(line.split("\t")) for line in read_lines([str(task.file)])]


@cache
def outputs(run: Run, task: Task) -> list[str]:
    sources = [row[0] for row in examples(task)]
    if run == COPY:
        return sources
    files = read_texts(str(run.file(task)), "utf-8"), (str(task.file), sources)
    lines = [line for line, _ in aligned(files)]
    if task.domain == TRANSLATION:
        return [line.partition("\t")[2 * (task.style == "formal")] for line in lines]
    return lines


def _rows(runs: Sequence[Run], task: Task) -> list[Row]:
    _, *references = zip(*examples(task), strict=True)
    columns = [*(outputs(run, task) for run in runs), *references]
    return list(aligned([(task.name, column) for column in columns]))


@cache
def bleu(run: Run, *tasks: Task) -> float:
    """On the tasks' lines taken together."""
    return corpus_scores(METRICS, (row for task in tasks for row in _rows([run], task)))[0].score


def p_value(run: Run, baseline: Run, task: Task) -> float:
    """By paired bootstrap resampling (Koehn 2004)."""
    rows = (("", row) for row in _rows([baseline, run], task))
    found = compare(METRICS, rows, 2, 1000)[""].scores[1][0].p_value
    assert found is not None
    return found
