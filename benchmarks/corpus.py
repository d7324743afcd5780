"""Measure fsmt-prep, fsmt-clean and fsmt-mix, as whole commands.

Run this with the Python that has fsmt-tools installed, and fsmt-neural for `divergence`.
"""

import os
import random
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import click
import processor
from programs import run
from sacremoses import MosesDetokenizer
from workload import write_lines

from fsmt_tools.parallel import cores
from fsmt_tools.streams import read_lines, writing

CORPORA = ("tatoeba", "subtitles", "europarl", "ted")


def _pairs(data: Path, *names: str) -> list[list[str]]:
    """The distinct pairs of these training sets."""
    lines = read_lines(str(data / f"fr-en/{name}.train.tsv.xz") for name in names)
    return [line.split("\t") for line in dict.fromkeys(lines)]


def _seconds(script: str) -> float:
    return run("bash", "-eo", "pipefail", "-c", script).seconds


def _family_memory(pid: int) -> int:
    """Kilobytes of a process and its descendants, with shared pages counted once (Linux's PSS)."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(rollup.split("Pss:")[1].split()[0]) + sum(
            map(_family_memory, map(int, children))
        )
    except (OSError, IndexError):  # it has just ended
        return 0


def _watch(command: str) -> None:
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(shlex.split(command), stdout=subprocess.DEVNULL) as process:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, _family_memory(process.pid))
            time.sleep(0.2)
    if ended[1]:
        raise click.ClickException(f"{command} failed")
    click.echo(
        f"{command}: {time.perf_counter() - start:.0f} s, {sum(ended[2][:2]):.0f} s of CPU,"
        f" {peak * 1024 / 1e6:.0f} MB at most in all its processes"
    )


def _spliced(pairs: list[list[str]], count: int) -> Iterator[list[str]]:
    """Two real pairs end to end, with no combination twice."""
    random.Random(1).shuffle(pairs)
    for turn, done in enumerate(range(0, count, len(pairs)), 1):
        both = zip(pairs[: count - done], pairs[turn:] + pairs[:turn], strict=False)
        yield [f"{a} {c}\t{b} {d}" for (a, b), (c, d) in both]


@click.group(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--work", required=True, type=click.Path(path_type=Path), help="A scratch folder.")
@click.pass_context
def main(context: click.Context, data: Path, work: Path) -> None:
    context.obj = data.resolve()
    work.mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    click.echo(processor.describe())


@main.command()
@click.option("--lines", default=100_000, type=click.IntRange(1))
@click.option("--repeats", default=3, type=click.IntRange(1), help="The fastest run counts.")
@click.option("--only", multiple=True, help="Repeat this job, on the files of a whole run.")
@click.pass_obj
def prep(data: Path, lines: int, repeats: int, only: tuple[str, ...]) -> None:
    """Time fsmt-prep beside sacremoses, on one process and on all cores, on distinct lines."""
    texts = list(dict.fromkeys(target for _, target in _pairs(data, *CORPORA)))
    write_lines(Path("text"), random.Random(1).sample(texts, lines))
    write_lines(Path("one"), texts[:1])
    steps = "normalize tokenize"
    jobs = {
        "one line": ("< one", f"{steps} < one"),
        "tokenise": ("< text > ours", f"{steps} < text > theirs"),
        "learn": ("learn -o cases < text", f"{steps} train-truecase -m moses-cases < text"),
        "truecase": ("-m cases < text", f"{steps} truecase -m moses-cases < text"),
        "undo": ("--undo < ours", "detokenize < ours"),
    }
    for job, (ours, theirs) in jobs.items():
        if only and job not in only:
            continue
        # With a truecaser of this size, sacremoses takes many times longer on several processes.
        counts = [1] if job == "truecase" else [1, cores()]
        commands = [f"fsmt-prep {ours} -l en"]
        commands += [f"sacremoses -q -l en -j {count} {theirs}" for count in counts]
        times = [list(map(_seconds, commands)) for _ in range(repeats)]
        own, *others = map(min, zip(*times, strict=True))
        peers = ", ".join(f"-j {n} {t:.2f} s" for n, t in zip(counts, others, strict=True))
        click.echo(f"{job:10}{own:6.2f} s   {min(others) / own:5.2f}x   sacremoses {peers}")
    # The sacremoses command escapes, even with -x.
    unescaped = map(MosesDetokenizer().unescape_xml, read_lines(["theirs"]))
    outputs = zip(read_lines(["ours"]), unescaped, strict=True)
    click.echo(f"{sum(a.split() != b.split() for a, b in outputs)} of {lines} lines differ")


@main.command()
@click.option("--pairs", "count", default=20_000_000, type=click.IntRange(1))
@click.option("--only", type=click.Choice(["clean", "split", "mix"]), multiple=True)
@click.pass_obj
def scale(data: Path, count: int, only: tuple[str, ...]) -> None:
    """Time and peak memory on pairs spliced from Tatoeba and the subtitles."""
    pool = Path(f"{count}.tsv")
    if not pool.exists():
        with writing(pool) as write:
            for block in _spliced(_pairs(data, "tatoeba", "subtitles"), count):
                write(block)
    click.echo(f"{pool} has {pool.stat().st_size / 1e9:.1f} GB")
    rewrites = shlex.quote(str(data / "rewrites/paradetox.tsv.xz"))
    commands = {
        "clean": f"fsmt-clean {pool}",
        "split": f"fsmt-clean --dev dev.tsv --test test.tsv {pool}",
        "mix": f"fsmt-mix --scheme random --transfer {rewrites} {pool}",
    }
    for name in only or commands:
        _watch(commands[name])


@main.command()
@click.option("--pairs", "count", default=2000, type=click.IntRange(20))
@click.pass_obj
def divergence(data: Path, count: int) -> None:
    """Misalign a fifth of some subtitles, and see how well the encoder finds them."""
    from sklearn.metrics import roc_auc_score

    from fsmt_tools.metrics.similarity import load_similarity

    pairs = [(source, target) for source, target in _pairs(data, "subtitles") if source and target]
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
