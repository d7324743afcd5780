"""`python dial_plot.py PLOT REFERENCES METHOD.LEVEL.out...` draws the plot and prints its table."""

import sys
from pathlib import Path

import sacrebleu
from matplotlib import rc_context
from matplotlib.figure import Figure

from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.streams import read_lines

NAMES = {
    "both": "Built-in model: adapters and steering",
    "adapters": "Built-in model: adapters alone",
    "steering": "Plain model: steering",
    "reranking": "Plain model: reranking 10",
}


def main(plot: str, references: str, *outputs: str) -> None:
    wanted, scorer = list(read_lines([references])), load_scorer()
    points: dict[str, list[tuple[float, float, float]]] = {method: [] for method in NAMES}
    for output in outputs:
        method, _, level = Path(output).stem.partition(".")
        lines = list(read_lines([output]))
        bleu = sacrebleu.corpus_bleu(lines, [wanted]).score
        points[method].append((float(level), scorer.score(lines).mean(), bleu))

    figure = Figure((8, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    for (method, own), marker in zip(points.items(), "osD^", strict=True):
        levels, formalities, bleus = zip(*own, strict=True)
        left.plot(levels, formalities, marker=marker, label=NAMES[method])
        right.plot(levels, bleus, marker=marker)
    left.set(xlabel="--level", ylabel="Mean formality", xticks=levels)
    right.set(xlabel="--level", ylabel="BLEU")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "dial"}):
        figure.savefig(plot, metadata={"Date": None})

    print("| Formality / BLEU at level |", *(f"{level:g} |" for level in levels))
    print("|---|" + "--:|" * len(levels))
    for method, own in points.items():
        print(f"| {NAMES[method]} |", *(f"{mean:.3f} / {bleu:.1f} |" for _, mean, bleu in own))


if __name__ == "__main__":
    main(*sys.argv[1:])
