"""Tables 1 and 4, the contrasts, and samples like Tables 3 and 5."""

import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import paper_published as published
from paper_markdown import ABSENT, summary, table
from paper_results import COPY, Experiment, Run, Task, bleu, examples, outputs, p_value

SIGNIFICANT = 0.05
CONTRASTS = {
    "gap": "Gap",
    "changed": "Changed",
    "reworded": "Reworded",
    "ordered": "Ordered",
    "length_ratio": "Length ratio",
}


class System(NamedTuple):
    name: str
    runs: Sequence[Run]
    paper: Sequence[float] = ()

    def has(self, task: Task) -> bool:
        """Outside systems may leave test sets out."""
        return bool(self.runs) and all(run == COPY or run.file(task).exists() for run in self.runs)


COPYING = System("Copying the input", [COPY])


def _versions(experiment: Experiment, kind: str, name: str, paper: Sequence[float]) -> list[System]:
    """Single models and then, given several, their ensemble. The paper reports the last."""
    singles = experiment.singles(kind)
    if len(singles) == 1:
        return [System(name, singles, paper)]
    ensemble = System(f"{name}, ensemble of {len(singles)}", [experiment.best(kind)], paper)
    return [System(name, singles), ensemble]


def transfer_systems(experiment: Experiment) -> list[System]:
    paper, singles = published.TRANSFER, experiment.singles
    ensemble = f"+ ensemble of {len(experiment.ensemble)}"
    return [
        System("NMT Baseline", singles("uni"), paper["uni"]),
        System("Bi-directional FT", singles("bi"), paper["bi"]),
        System("+ all domains", singles("combined"), paper["combined"]),
        System(ensemble, [experiment.best("combined")], paper["ensemble"]),
        *_versions(experiment, "tag-style", "MultiTask-tag-style", paper["tag-style"]),
    ]


def translation_systems(experiment: Experiment, moses: bool) -> list[list[System]]:
    """Each system's versions."""
    names = {
        "constraint": "NMT-constraint",
        **{kind: f"MultiTask-{kind}" for kind in ("tag-style", "style", "random")},
        "pbmt": "PBMT-random" if moses else "Reranked untagged NMT, in place of PBMT-random",
    }
    return [
        _versions(experiment, kind, name, published.TRANSLATION[kind])
        for kind, name in names.items()
    ]


def _scores(systems: Iterable[System], tasks: Sequence[Task], theirs: Sequence[str]) -> str:
    def row(system: System) -> list[str]:
        ours = [[bleu(run, task) for run in system.runs if system.has(task)] for task in tasks]
        paper = [f"{score:.2f}" for score in system.paper] or [ABSENT] * len(theirs)
        return [system.name, *map(summary, ours), *paper]

    head = ["System", *(task.title for task in tasks), *(f"Paper: {title}" for title in theirs)]
    return table(head, map(row, systems))


def _tests(pairs: Iterable[tuple[System, System]], tasks: Sequence[Task]) -> list[str]:
    def cell(system: System, baseline: System, task: Task) -> str:
        if not (system.has(task) and baseline.has(task)):
            return ABSENT
        run, other = system.runs[0], baseline.runs[0]
        p = p_value(run, other, task)
        return f"{bleu(run, task) - bleu(other, task):+z.2f}, p = {p:.3f}" + " †" * (
            p < SIGNIFICANT
        )

    rows = ([a.name, b.name, *(cell(a, b, task) for task in tasks)] for a, b in pairs)
    return [
        f"Differences, by paired bootstrap resampling; † marks p < {SIGNIFICANT}. Single models are"
        " the first seed's. The test allows for the choice of sentences, but not of seeds.",
        table(["System", "Against", *(task.title for task in tasks)], rows),
    ]


def table_1(ours: list[System], outside: list[System], tasks: Sequence[Task]) -> list[str]:
    earlier = [
        System(f"{name} (Rao and Tetreault 2018)", [], scores)
        for name, scores in published.RAO_AND_TETREAULT.items()
    ]
    # Each step against the last, with single models against single ones.
    stack, (combined, ensemble, *multi_task) = ours[:4], ours[2:]
    pairs = [(later, former) for former, later in pairwise([COPYING, *stack])]
    pairs += zip(multi_task, (combined, ensemble), strict=False)
    pairs += [(ours[-1], other) for other in (COPYING, *outside)]
    return [
        "## Table 1: formality transfer",
        _scores([COPYING, *earlier, *outside, *ours], tasks, published.TRANSFER_COLUMNS),
        *_tests(pairs, tasks),
    ]


def table_4(ours: list[list[System]], outside: list[System], tasks: Sequence[Task]) -> list[str]:
    constraint, *others = ours
    pairs = [pair for versions in others[:-1] for pair in zip(versions, constraint, strict=False)]
    pairs += [(system, constraint[-1]) for system in (*others[-1], *outside)]
    systems = [COPYING, *outside, *(system for versions in ours for system in versions)]
    return [
        "## Table 4: formality-sensitive translation",
        _scores(systems, tasks, [task.title for task in tasks]),
        *_tests(pairs, tasks),
    ]


def contrasts(reports: Mapping[str, Sequence[Mapping[str, Any]]]) -> list[str]:
    rows = (
        [name, *(summary([r[key] for r in runs if r[key] is not None], 3) for key in CONTRASTS)]
        for name, runs in reports.items()
    )
    return [
        "## Contrast between the two translations",
        "By `fsmt-contrast`: the gap in the built-in scorer's formality; the shares of lines that"
        " differ, and that differ beyond case and punctuation; the share of changed lines whose"
        " formal version scores higher; and informal words over formal ones.",
        table(["System", *CONTRASTS.values()], rows),
    ]


def sample(
    systems: Sequence[System], groups: Sequence[Sequence[Task]], size: int, seed: int
) -> str:
    """Lines drawn at random. The tasks of a group have the same sources."""
    lines = [(tasks, n) for tasks in groups for n in range(len(examples(tasks[0])))]
    rows = []
    for place in sorted(random.Random(seed).sample(range(len(lines)), min(size, len(lines)))):
        tasks, n = lines[place]
        source, reference, *_ = examples(tasks[0])[n]
        rows += [
            [f"{tasks[0].name}:{n + 1}", "Source", "", source],
            ["", "Reference", "", reference],
        ]
        rows += [
            ["", system.name, task.style, outputs(system.runs[0], task)[n]]
            for system in systems
            for task in tasks
            if system.has(task)
        ]
    return table(["Line", "System", "Style", "Text"], rows)
