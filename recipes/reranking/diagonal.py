"""Print Table 2 in Markdown: diagonal.py BLEU.jsonl, with LEVEL.RUN.{out,json} beside it."""

import json
import sys
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from fsmt_tools.metrics.bins import BINS
from fsmt_tools.streams import read_lines

ROWS = {"informal": "low", "neutral": "neutral", "formal": "high"}
SIGNIFICANT = 0.05

Results = dict[tuple[str, str], dict[str, Any]]  # by LEVEL.RUN and bin


def cell(runs: list[dict[str, Any]]) -> str:
    if not runs[0]["lines"]:
        return "-"
    scores = [run["score"] for run in runs]
    spread = f" ± {stdev(scores):.2f}" if len(runs) > 1 else ""
    differing = sum(run.get("p_value", 1) < SIGNIFICANT for run in runs)
    return f"{mean(scores):.2f}{spread}" + f" ({differing}/{len(runs)})" * ("p_value" in runs[0])


def row(label: str, runs: list[str], results: Results, folder: Path) -> list[str]:
    baseline, *outputs = (list(read_lines([f"{folder}/{run}.out"])) for run in ["none.0", *runs])
    formality = mean(json.loads((folder / f"{run}.json").read_bytes())["mean"] for run in runs)
    words = mean(len(" ".join(lines).split()) for lines in outputs)
    changed = mean(a != b for lines in outputs for a, b in zip(lines, baseline, strict=True))
    return [
        label,
        *(cell([results[run, name] for run in runs]) for name in BINS),
        f"{formality:.3f}",
        f"{words / len(' '.join(baseline).split()):.3f}",
        f"{changed:.0%}",
    ]


def main(path: Path) -> None:
    objects = map(json.loads, read_lines([str(path)]))
    results: Results = {(Path(found["system"]).stem, found["bin"]): found for found in objects}
    names = list(dict.fromkeys(run for run, _ in results))
    groups = {"none (baseline)": ["none.0"]}
    for level, label in ROWS.items():
        groups[label] = [run for run in names if run.startswith(level) and run != f"{level}.0"]
    groups |= {f"{label}, default weights": [f"{level}.0"] for level, label in ROWS.items()}

    bins = [f"{name.title()} ({results['none.0', name]['lines']} lines)" for name in BINS]
    table = [["Desired formality", *bins, "Formality", "Length", "Changed"], ["---", *["--:"] * 6]]
    table += [row(label, runs, results, path.parent) for label, runs in groups.items()]
    print("\n".join(f"| {' | '.join(cells)} |" for cells in table))
    low, high = results["none.0", BINS[0]]["cuts"]
    print(
        f"\nBLEU by the references' formality, cut at {low} and {high}: the mean and standard\n"
        f"deviation over {len(groups['low'])} restarts, and how many runs differ from the baseline"
        f" at p < {SIGNIFICANT} by paired\nbootstrap. Formality is the output's mean by the scorer"
        " that chose it. Length, in words, and\nchanged lines are against the baseline."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
