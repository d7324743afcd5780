"""Measure fsmt-rerank on a real Moses list: what tuning gains, and what the defaults do.

Run this with the Python that has fsmt-tools installed, and with its commands on the PATH.
"""

import random
import tempfile
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import click
import numpy as np
from programs import run
from sacrebleu.metrics.bleu import BLEU

from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.metrics.bleu_counts import Counting, bleu
from fsmt_tools.rerank.scoring import readable, score_texts
from fsmt_tools.streams import read_lines

FOLDS = 5
OWN = "each reference's own"
LEVELS = ("none", "informal", "neutral", "formal", OWN)
Hypotheses = list[list[str]]  # the text, features and score of each


def load(data: Path) -> tuple[list[Hypotheses], list[str]]:
    """The lists, and the lower-cased references."""
    rows = (line.split("|||") for line in read_lines([f"{data}/nbest/moses-europarl.nbest.gz"]))
    lists = [[row[1:] for row in some] for _, some in groupby(rows, lambda row: row[0])]
    return lists, [line.lower() for line in read_lines([f"{data}/nbest/moses-europarl.ref"])]


def as_text(lists: Sequence[Hypotheses], first: int = 0) -> str:
    return "".join(f"{n} |||{'|||'.join(h)}\n" for n, some in enumerate(lists, first) for h in some)


def rerank(lists: Sequence[Hypotheses], *options: str | Path) -> list[str]:
    return run("fsmt-rerank", *options, stdin=as_text(lists)).stdout.splitlines()


def word_penalty(
    lists: Sequence[Hypotheses], references: Sequence[str], tests: Sequence[Hypotheses]
) -> list[str]:
    """Add to the decoder's score the reward for a word that is best of a fine grid."""
    rewards = np.linspace(-2, 10, 2401)

    def choices(some: Hypotheses) -> np.ndarray:
        scores, lengths = np.array([(float(h[2]), len(h[0].split())) for h in some]).T
        return (scores + rewards[:, None] * lengths).argmax(axis=1)  # [rewards]

    count = Counting()
    counts = [
        count([h[0] for h in some], [reference])[:, choices(some)]
        for some, reference in zip(lists, references, strict=True)
    ]
    best = bleu(np.sum(counts, axis=0, dtype=np.float64)).argmax()
    return [some[choices(some)[best]][0] for some in tests]


def cross_validate(
    lists: list[Hypotheses], references: list[str], order: Sequence[int], asked: Sequence[str]
) -> dict[str, float]:
    """BLEU of the held-out outputs taken together. The folds are consecutive parts of `order`."""
    outputs: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        ref, weights, levels = (Path(folder, name) for name in ("ref", "weights", "levels"))
        for fold in np.array_split(order, FOLDS):
            rest = [at for at in order if at not in fold]
            tests, tuning = [lists[at] for at in fold], [lists[at] for at in rest]
            known = [references[at] for at in rest]
            ref.write_text("\n".join(known), "utf-8")
            run("fsmt-rerank", "learn", "--ref", ref, "-o", weights, stdin=as_text(tuning))
            own = score_texts(load_scorer(), [readable(references[at]) for at in fold])
            levels.write_text("\n".join(map(str, own)))
            found = {
                "first-best": [some[0][0] for some in tests],
                "tuned word penalty": word_penalty(tuning, known, tests),
            }
            for name in asked:
                level = levels if name == OWN else name
                found[f"MIRA, level {name}"] = rerank(tests, "--weights", weights, "--level", level)
            for name, lines in found.items():
                outputs.setdefault(name, []).extend(lines)
    ordered = [[references[at] for at in order]]
    return {n: BLEU(force=True).corpus_score(lines, ordered).score for n, lines in outputs.items()}


@click.group(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")
@click.pass_context
def main(context: click.Context, data: Path) -> None:
    context.obj = load(data)


@main.command()
@click.option("--shuffles", default=4, help="Random splits, after the one into consecutive parts.")
@click.pass_obj
def quality(loaded: tuple[list[Hypotheses], list[str]], shuffles: int) -> None:
    """Five-fold cross-validation."""
    size = len(loaded[0])
    orders = [random.Random(seed).sample(range(size), size) for seed in range(shuffles)]
    results = [cross_validate(*loaded, order, LEVELS) for order in [range(size), *orders]]
    for name in results[0]:
        click.echo(f"{name:34}" + "".join(f"{result[name]:7.2f}" for result in results))


@main.command()
@click.pass_obj
def defaults(loaded: tuple[list[Hypotheses], list[str]]) -> None:
    """What --strength trades, with no weights file."""
    lists, references = loaded
    first = [some[0][0].strip() for some in lists]
    click.echo("strength  level     formality   BLEU  length  changed")
    for strength in "0", "0.5", "1", "2", "4", "1000":
        for level in "informal", "formal":
            lines = rerank(lists, "--level", level, "--strength", strength)
            formality = score_texts(load_scorer(), list(map(readable, lines))).mean()
            score = BLEU(force=True).corpus_score(lines, [references]).score
            length = len(" ".join(lines).split()) / len(" ".join(first).split())
            changed = np.mean(np.array(lines) != first)
            figures = f"{formality:9.3f}{score:7.2f}{length:8.3f}{changed:9.0%}"
            click.echo(f"{strength:10}{level:10}{figures}")


if __name__ == "__main__":
    main()
