"""Measure the corpus filters at the papers' size, and check fsmt-prep and fsmt-clean's encoder.

Run this with the Python that has fsmt-tools installed, and fsmt-neural for `divergence`.
"""

import json
import random
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click
import numpy as np
import processor
from inputs import FORMAL, INFORMAL, Inputs, couples, english, real_pairs, save
from programs import measure, run, shell, work_in
from sacremoses import MosesDetokenizer
from workload import write_lines

from fsmt_tools.streams import read_lines

_AT_SCALE = {
    "label": "fsmt-clean pool.@n 2> label.log | fsmt-ced -m @ced:0"
    " | fsmt-tag --top $((@n / 16)) --by ced -q | cut -c1-3 | sort | uniq -c >> label.log",
    "clean": "fsmt-clean pool.@n",
    "split": "fsmt-clean --dev dev.tsv --test test.tsv pool.@n",
    "mix": "fsmt-mix --scheme random --transfer @data/rewrites/paradetox.tsv.xz pool.@n",
    # Through a checkpoint and the writing of the model, which take the most memory.
    "train": "rm -rf trained; tail -n 200 pool.@n |"
    " fsmt-train pool.@n --dev - --max-updates 10 -o trained",
}


def _report(script: str) -> None:
    usage = measure(script)
    click.echo(f"{script}\n  {usage.seconds:.0f} s, {usage.megabytes:.0f} MB in all its processes")


def _spliced(pairs: list[str]) -> Iterator[str]:
    """Two real pairs end to end."""
    for first, second in couples(random.Random(1).sample(pairs, len(pairs))):
        (a, b), (c, d) = first.split("\t"), second.split("\t")
        yield f"{a} {c}\t{b} {d}"


def _scrambled(lines: list[str], count: int) -> Iterator[str]:
    """Lines of 20 words, `count` in all, drawn two at a time from real text.

    Nearly every longer n-gram is new, which costs an estimator more than any real text would.
    """
    words, chance = np.array(" ".join(lines).split(), object), np.random.default_rng(1)
    for done in range(0, count // 20, 10_000):
        firsts = chance.integers(len(words) - 1, size=(min(10_000, count // 20 - done), 10, 1))
        yield from map(" ".join, words[firsts + np.arange(2)].reshape(-1, 20).tolist())


@click.group(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--work", required=True, type=click.Path(path_type=Path), help="A scratch folder.")
@click.pass_context
def main(context: click.Context, data: Path, work: Path) -> None:
    context.obj = data.resolve()
    work_in(work)
    click.echo(processor.describe())


@main.command()
@click.option("--lines", default=100_000, type=click.IntRange(1))
@click.pass_obj
def prep(data: Path, lines: int) -> None:
    """Count the lines that fsmt-prep and sacremoses tokenise differently."""
    script = (
        "sacremoses -q -l en normalize tokenize < @text > theirs; fsmt-prep -l en @text -o ours"
    )
    shell(Inputs(data).fill(script, lines))
    # The sacremoses command escapes, even with -x.
    unescaped = map(MosesDetokenizer().unescape_xml, read_lines(["theirs"]))
    outputs = zip(read_lines(["ours"]), unescaped, strict=True)
    click.echo(f"{sum(a.split() != b.split() for a, b in outputs)} of {lines} lines differ")


@main.command()
@click.option("--pairs", "count", default=20_000_000, type=click.IntRange(16))
@click.option("--only", type=click.Choice(list(_AT_SCALE)), multiple=True)
@click.pass_obj
def scale(data: Path, count: int, only: tuple[str, ...]) -> None:
    """Time and peak memory on pairs spliced from Tatoeba and the subtitles."""
    pool = Path(f"pool.{count}")
    if not pool.exists():
        save(pool, islice(_spliced(real_pairs(data, "tatoeba", "subtitles")), count))
    click.echo(f"{pool} has {pool.stat().st_size / 1e9:.1f} GB")
    for name in only or _AT_SCALE:
        _report(Inputs(data).fill(_AT_SCALE[name], count))
        if name == "label":
            click.echo(Path("label.log").read_text("utf-8"), nl=False)


@main.command()
@click.option("--words", default=50_000_000, type=click.IntRange(40), help="In both texts.")
@click.pass_obj
def estimate(data: Path, words: int) -> None:
    """Time and peak memory of learning CED models."""
    for style, names in ("formal", FORMAL), ("informal", INFORMAL):
        if not (path := Path(f"{style}.{words}.words")).exists():
            save(path, _scrambled(english(data, *names), words // 2))
    _report(f"fsmt-ced learn --formal formal.{words}.words --informal {path} -o large")
    orders = range(1, json.loads(Path("large/model.json").read_bytes())["order"] + 1)
    grams = sum(len(np.load(f"large/{order}-gram.seen.npy", "r")) for order in orders)
    size = sum(file.stat().st_size for file in Path("large").iterdir())
    click.echo(f"{grams:,} n-grams in {size / 1e9:.1f} GB")


@main.command()
@click.option("--pairs", "count", default=2000, type=click.IntRange(20))
@click.pass_obj
def divergence(data: Path, count: int) -> None:
    """Misalign a fifth of some subtitles, and see how well the encoder finds them."""
    from sklearn.metrics import roc_auc_score

    from fsmt_tools.metrics.similarity import load_similarity

    pairs = [sides for pair in real_pairs(data, "subtitles") if all(sides := pair.split("\t"))]
    rng = random.Random(1)
    rows = rng.sample(range(len(pairs) - 1), count)
    planted = [number < count // 5 for number in range(count)]
    similarity = load_similarity()
    partners = {"any line": lambda _: rng.randrange(len(pairs)), "the next line": lambda n: n + 1}
    for kind, partner in partners.items():
        sources = [pairs[row][0] for row in rows]
        targets = [pairs[partner(n) if bad else n][1] for n, bad in zip(rows, planted, strict=True)]
        start = time.perf_counter()
        scores = similarity.compare(sources, targets)
        speed = count / (time.perf_counter() - start)
        ratios = [abs(len(s) - len(t)) / len(s + t) for s, t in zip(sources, targets, strict=True)]
        click.echo(
            f"target from {kind}: AUC {roc_auc_score(planted, -scores):.3f}"
            f" (length ratio alone {roc_auc_score(planted, ratios):.3f}), {speed:.0f} pairs/s"
        )
    lines = list(map("{}\t{}".format, sources, targets))
    write_lines(Path("planted.tsv"), rng.sample(lines, count))
    kept = run("fsmt-clean", "--least-divergent", planted.count(False), "planted.tsv")
    left = len(set(kept.stdout.split("\n")) & set(lines[: sum(planted)]))
    click.echo(f"{kept.stderr}{left} of the last {sum(planted)} planted pairs were kept")


if __name__ == "__main__":
    main()
