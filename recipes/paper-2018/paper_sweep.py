"""Figure 3: BLEU on the tuning sets against the amount of bilingual data."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from paper_markdown import ABSENT, table
from paper_results import STYLES, Experiment, bleu

from fsmt_tools.streams import replacing

Curves = dict[str, dict[int, float]]  # BLEU by style and k


def measure(experiment: Experiment) -> tuple[Curves, Curves]:
    """For transfer, where k = 0 is the model of all domains, and for translation."""
    sizes = sorted({experiment.k, *experiment.sweep})
    runs = {k: experiment.run("tag-style", experiment.seeds[0], k) for k in sizes}
    from_zero = {0: experiment.singles("combined")[0], **runs}
    transfer: Curves = {}
    for style in STYLES:
        tasks = [task for task in experiment.transfer("tune") if task.style == style]
        transfer[style] = {k: bleu(run, *tasks) for k, run in from_zero.items()}
    tasks = experiment.translation("tune")
    return transfer, {task.style: {k: bleu(run, task) for k, run in runs.items()} for task in tasks}


def draw(transfer: Curves, translation: Curves, path: Path) -> None:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    gains = {
        style: {k: y - curve[0] for k, y in curve.items()} for style, curve in transfer.items()
    }
    panels = ("Transfer", "BLEU gain over k = 0", gains), ("French to English", "BLEU", translation)
    for place, (title, unit, curves) in enumerate(panels, 1):
        axes = figure.add_subplot(1, 2, place)
        for (style, curve), shape in zip(curves.items(), ("o-", "s--"), strict=True):
            axes.plot(list(curve), list(curve.values()), shape, label=f"to {style}")
        axes.set(title=title, xlabel="k: bilingual pairs for each transfer pair", ylabel=unit)
        axes.set_xticks(list(curves["formal"]))
        axes.legend()
    with replacing(path) as file, rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(file, metadata={"Date": None})


def figure_3(experiment: Experiment) -> list[str]:
    transfer, translation = measure(experiment)
    draw(transfer, translation, experiment.work / "figure-3.svg")
    curves = [*transfer.values(), *translation.values()]
    head = [f"{source} → {style}" for source in ("English", "French") for style in STYLES]
    rows = (
        [str(k), *(f"{curve[k]:.2f}" if k in curve else ABSENT for curve in curves)]
        for k in curves[0]
    )
    return [
        "## Figure 3: the amount of bilingual data",
        "![BLEU against k](figure-3.svg)",
        "BLEU of MultiTask-tag-style's first seed on the tuning sets, domains together. In the"
        " paper, transfer gains at once and soon levels off, while translation keeps rising.",
        table(["k", *head], rows),
    ]
