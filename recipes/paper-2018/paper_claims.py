"""Whether each of the paper's four claims held."""

from collections.abc import Sequence
from statistics import mean

import paper_published as published
from paper_markdown import ABSENT, spread, summary, table
from paper_results import COPY, Experiment, Run, Task, bleu

RULE = """A claim is undecided unless every run of its systems beats copying the input, in BLEU, and
the difference exceeds the spread between seeds. The spread, in brackets after a mean, is the
highest seed's figure less the lowest's; a claim must clear the larger of its two systems'. A claim
about transfer is judged on the mean over the test sets, and the next table judges each alone."""


def verdict(claimed: Sequence[float], other: Sequence[float], beat_copying: bool) -> str:
    """From a figure for each seed of the system that is said to be better, and of the other."""
    spreads = [spread(figures) for figures in (claimed, other) if len(figures) > 1]
    difference = mean(claimed) - mean(other)
    if not beat_copying:
        return "undecided: does not beat copying"
    if not spreads:
        return "undecided: one seed"
    if abs(difference) <= max(spreads):
        return "undecided: within the spread"
    return "held" if difference > 0 else "did not hold"


def _transfer(claimed: Sequence[Run], other: Sequence[Run], tasks: Sequence[Task]) -> list[str]:
    ours, theirs, (copy,) = (
        [mean(bleu(run, task) for task in tasks) for run in runs]
        for runs in (claimed, other, [COPY])
    )
    outcome = verdict(ours, theirs, min(*ours, *theirs) > copy)
    difference = mean(ours) - mean(theirs)
    return [summary(ours), summary(theirs), f"{copy:.2f}", f"{difference:+z.2f}", outcome]


def _control(experiment: Experiment) -> tuple[list[str], str]:
    """Copying gives one text under both tags, and so a gap of 0."""
    runs, tasks = experiment.singles("random"), experiment.translation()
    reports = [experiment.contrast(run) for run in runs]
    gaps = [report["gap"] for report in reports]
    lowest = min(bleu(run, task) for run in runs for task in tasks)
    copy = bleu(COPY, tasks[0])
    note = (
        "The last claim is MultiTask-random's, and its figure is the mean formality of the formal"
        " translation less that of the informal one, by the built-in scorer, from -1 to 1."
        f" The paper's is a human rating from 0 to 2. The lowest BLEU of its runs is {lowest:.2f},"
        f" and that of copying the French {copy:.2f}. The table of contrasts shows whether the gap"
        " comes from wording, or only from capitals, punctuation and length."
    )
    if None in gaps:
        return [*[ABSENT] * 4, "undecided: the output is not English"], note
    outcome = verdict(gaps, [0], lowest > copy)
    return [summary(gaps, 3), ABSENT, "0", f"{mean(gaps):+z.3f}", outcome], note


def claims(experiment: Experiment) -> list[str]:
    singles, tasks = experiment.singles, experiment.transfer()
    ensemble, combined = [experiment.best("combined")], singles("combined")
    # The runs to compare, and the paper's two rows. It tried bilingual data only in ensembles.
    about_transfer = {
        "Bi-directional beats uni-directional": (singles("bi"), singles("uni"), "bi", "uni"),
        "The ensemble helps": (ensemble, combined, "ensemble", "combined"),
        "Bilingual data helps transfer": (singles("tag-style"), combined, "tag-style", "ensemble"),
    }
    overall, by_task = [], []
    for claim, (claimed, other, row, earlier_row) in about_transfer.items():
        gain = mean(published.TRANSFER[row]) - mean(published.TRANSFER[earlier_row])
        overall.append([claim, f"{gain:+.2f}", *_transfer(claimed, other, tasks)])
        by_task += [[claim, task.title, *_transfer(claimed, other, [task])] for task in tasks]
    cells, note = _control(experiment)
    claim = "Formality is controlled with no tagged translation"
    overall.append([claim, f"{published.HUMAN_DIFFERENCE:+.2f}", *cells])
    head = ["With", "Without", "Copying", "Difference", "Verdict"]
    return [
        "## Claims",
        table(["Claim", "The paper's difference", *head], overall),
        RULE,
        note,
        table(["Claim", "Test set", *head], by_task),
    ]
