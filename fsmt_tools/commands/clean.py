"""`fsmt-clean`."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from fsmt_tools.commands.base import FILE, check_stdin, command, filter_options, note, tune_for_text
from fsmt_tools.commands.settings import collect, setting
from fsmt_tools.corpus.bitext import paste
from fsmt_tools.corpus.rules import REASONS, Drop, Rules
from fsmt_tools.streams import Write, read_batches, writing
from fsmt_tools.text.records import refuse_other_formats

_COUNT = click.IntRange(1)
_PARTS = ("dev", "test")


@command
@click.option("--source", type=FILE, help="Read the sources from this file, and...")
@click.option("--target", type=FILE, help="...the targets from this one, in place of pairs.")
@setting(
    Rules,
    "--duplicates",
    click.Choice(["normalized", "exact", "keep"]),
    "Which to drop; normalized ignores case, spaces and punctuation.",
)
@click.option("--keep-untranslated", is_flag=True, help="Keep pairs with one text on both sides.")
@setting(Rules, "--min-length", _COUNT, "Of each side.")
@setting(Rules, "--max-length", _COUNT, "Of each side.")
@setting(Rules, "--max-ratio", click.FloatRange(1), "Of the longer side to the shorter.")
@setting(Rules, "--unit", click.Choice(["words", "characters"]), "Of lengths.")
@click.option(
    "--exclude",
    multiple=True,
    type=FILE,
    help="Drop pairs that share a text with this test set; may repeat.",
)
@click.option(
    "--least-divergent",
    type=_COUNT,
    metavar="N",
    help="Keep the N pairs whose sides are closest in meaning. Needs fsmt-neural.",
)
@click.option("--min-similarity", type=click.FloatRange(-1, 1), help="Or those at least so close.")
@click.option("--encoder", metavar="MODEL", help="For those two.  [default: fsmt-neural's]")
@click.option("--dev", type=FILE, help="Hold a dev set out, and write it to this file.")
@click.option("--dev-size", default=2500, type=_COUNT, help="In pairs.")
@click.option("--test", type=FILE, help="Hold a test set out, and write it to this file.")
@click.option("--test-size", default=2500, type=_COUNT, help="In pairs.")
@click.option("--seed", default=1, type=click.IntRange(0), help="Of the held-out sets.")
@click.option("--dropped", type=FILE, help="Write reason<TAB>pair here for each dropped pair.")
@click.option("-q", "--quiet", is_flag=True, help="Leave out the counts.")
@filter_options
def clean(files: tuple[str, ...], encoding: str, **options: Any) -> None:
    """Drop bad and repeated source<TAB>target pairs, and count them by reason.

    The others keep their order and their text. With --dev or --test, the output is the training
    set, and shares no source or target with those.
    """
    _check_usage(files, options)
    if not _by_meaning(options):
        tune_for_text()

    from fsmt_tools.corpus.cleaning import cleaned, texts_of
    from fsmt_tools.corpus.splitting import held_out

    if options["source"]:
        batches = paste(options["source"], options["target"], encoding)
    else:
        batches = refuse_other_formats(read_batches(files, encoding))
    sizes = {part: options[f"{part}_size"] for part in _PARTS if options[part]}
    counts: Counter[str] = Counter()
    waiting: list[str] = []

    with ExitStack() as stack:
        write: dict[str, Write] = {
            name: stack.enter_context(writing(path)) for name, path in _outputs(options).items()
        }

        def drop(reason: str, lines: list[str]) -> None:
            counts[reason] += len(lines)
            if "dropped" in write:
                waiting.extend(f"{reason}\t{line}" for line in lines)
                if len(waiting) > 1000:
                    write["dropped"](waiting)
                    waiting.clear()

        def hold(lines: list[str]) -> None:
            for part, size in sizes.items():
                write[part](lines[:size])
                lines = lines[size:]

        excluded = texts_of(refuse_other_formats(read_batches(options["exclude"], encoding)))
        blocks = cleaned(batches, collect(Rules(), options), excluded, drop)
        if _by_meaning(options):
            blocks = _closest(blocks, options, drop)
        if sizes:
            blocks = held_out(blocks, sum(sizes.values()), options["seed"], hold, drop)
        kept = 0
        for block in blocks:
            write["output"](block)
            kept += len(block)
        if waiting:
            write["dropped"](waiting)

    if not options["quiet"]:
        held = "".join(f", {size} for {part}" for part, size in sizes.items())
        reasons = ", ".join(f"{counts[reason]} {reason}" for reason in REASONS if counts[reason])
        total = kept + sum(sizes.values()) + counts.total()
        note(f"kept {kept} of {total} pairs{held}; dropped {reasons or 'none'}")


def _outputs(options: dict[str, Any]) -> dict[str, str]:
    return {name: options[name] for name in ("output", "dropped", *_PARTS) if options[name]}


def _by_meaning(options: dict[str, Any]) -> bool:
    return options["least_divergent"] is not None or options["min_similarity"] is not None


def _check_usage(files: tuple[str, ...], options: dict[str, Any]) -> None:
    source, target = options["source"], options["target"]
    if bool(source) != bool(target) or source and files != ("-",):
        raise click.UsageError("give pairs, or both --source and --target")
    check_stdin(*((source, target) if source else set(files)), *options["exclude"])
    if options["min_length"] > options["max_length"]:
        raise click.UsageError("--min-length is above --max-length")
    if math.isnan(options["max_ratio"] + (options["min_similarity"] or 0)):
        raise click.UsageError("nan is not a limit")
    if options["encoder"] and not _by_meaning(options):
        raise click.UsageError("--encoder goes with --least-divergent or --min-similarity")
    for part in _PARTS:
        origin = click.get_current_context().get_parameter_source(f"{part}_size")
        if not options[part] and origin is not click.core.ParameterSource.DEFAULT:
            raise click.UsageError(f"--{part}-size needs a file to write, with --{part}")
    paths = [Path(path).resolve() for path in _outputs(options).values() if path != "/dev/null"]
    if len(set(paths)) < len(paths):
        raise click.UsageError("-o, --dev, --test and --dropped must name different files")
    for part in _PARTS:
        # In fsmt-train these options name files to read, so the slip is an easy one.
        inputs = {*files, source, target, *options["exclude"]} - {None, "-"}
        if options[part] and Path(options[part]).resolve() in {Path(p).resolve() for p in inputs}:
            raise click.UsageError(f"--{part} names a file to write, and this one is an input")


def _closest(
    blocks: Iterator[list[str]], options: dict[str, Any], drop: Drop
) -> Iterator[list[str]]:
    from tqdm import tqdm

    from fsmt_tools.corpus.divergence import least_divergent
    from fsmt_tools.metrics.similarity import load_similarity

    similarity = load_similarity(options["encoder"])
    limits = options["least_divergent"], options["min_similarity"]
    with tqdm(unit=" pairs", disable=options["quiet"] or None, leave=False, delay=1) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield from least_divergent(blocks, similarity, *limits, drop, progress)
