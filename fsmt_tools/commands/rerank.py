"""`fsmt-rerank`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fsmt_tools.commands.base import (
    FILE,
    check_stdin,
    command,
    encoding_option,
    filter_options,
    note,
    output_option,
    tune_for_text,
)
from fsmt_tools.commands.scoring import scorer_options
from fsmt_tools.streams import display_name, writing
from fsmt_tools.text.records import read_texts

if TYPE_CHECKING:
    from fsmt_tools.rerank.weights import Weights


def _finite(_context: click.Context, _parameter: click.Parameter, value: float) -> float:
    if math.isnan(value):  # which a range lets through
        raise click.BadParameter("give a number")
    return value


def _load(path: str | None) -> "Weights":
    tune_for_text()

    from fsmt_tools.rerank.weights import Weights, read_weights

    return read_weights(path) if path else Weights()


@command
@click.option(
    "--level",
    required=True,
    metavar="X",
    help="From -1 to 1; informal, neutral, formal or none; or a file with one for each source.",
)
@click.option("--weights", "path", type=FILE, help="From learn or calibrate, or a moses.ini.")
@click.option(
    "--strength",
    default=1.0,
    type=click.FloatRange(0, 1e6),
    callback=_finite,
    help="Multiplies the weight of formality.",
)
@scorer_options
@click.option("--nbest", is_flag=True, help="Write the whole list, re-sorted, in Moses's format.")
@click.option("--detokenize", is_flag=True, help="Write the best hypothesis as it was scored.")
@click.option(
    "--size",
    type=click.IntRange(1),
    metavar="K",
    help="For a co-process: answer after K hypotheses or a blank line, not at the next id.",
)
@filter_options
def rerank(
    level: str,
    path: str | None,
    strength: float,
    language: str | None,
    scorer: str | None,
    nbest: bool,
    detokenize: bool,
    size: int | None,
    files: tuple[str, ...],
    encoding: str,
    output: str,
) -> None:
    """Choose from n-best lists the translations nearest to a formality level.

    Reads the lists of fsmt-decode, Moses, Marian, Sockeye and fairseq, and writes one line for
    each source. Closeness to the level is weighed against the decoder's own scores.
    """
    if nbest and detokenize:
        raise click.UsageError("give --nbest or --detokenize, not both")
    check_stdin(level, path, *files)
    stored = _load(path)

    from fsmt_tools.rerank.levels import LevelFile, parse_level
    from fsmt_tools.rerank.reading import read_blocks
    from fsmt_tools.rerank.request import Request

    request = Request(stored, scorer, language, strength)
    named, per_source = request.levels, None
    try:
        fixed = parse_level(level, named)
    except ValueError:
        if level != "-" and not (level and Path(level).exists()):
            message = f"{level} is not from -1 to 1, informal, neutral, formal, none or a file"
            raise click.BadParameter(message, param_hint="--level") from None
        per_source = LevelFile(level, encoding, named)

    answers = request.answers(
        read_blocks(files, encoding, size),
        per_source or (lambda _: fixed),
        level.lower() in named._fields,
        "list" if nbest else "detokenised" if detokenize else "best",
    )
    with writing(output) as write:
        for some in answers:
            write(some)
        if per_source:
            per_source.finish()


@rerank.verb
@click.option(
    "--ref", "references", required=True, multiple=True, type=FILE, help="References; may repeat."
)
@scorer_options
@click.option("--lowercase", is_flag=True, help="Ignore case in BLEU.")
@click.option("--restarts", default=5, type=click.IntRange(1, 1000), help="Runs to average.")
@click.option("--seed", default=1, type=click.IntRange(0), help="Of the first run.")
@click.option("--epochs", default=60, type=click.IntRange(1, 10_000), help="In each run.")
@click.option(
    "--step",
    default=0.01,
    type=click.FloatRange(0, 100, min_open=True),
    callback=_finite,
    help="MIRA's C, the cap on a step's size.",
)
@filter_options
def learn(
    references: tuple[str, ...],
    language: str | None,
    scorer: str | None,
    lowercase: bool,
    restarts: int,
    seed: int,
    epochs: int,
    step: float,
    files: tuple[str, ...],
    encoding: str,
    output: str,
) -> None:
    """Tune weights for BLEU by batch MIRA.

    Each source's level is the formality of its own references. Writes a file for --weights, which
    remembers the scorer, and which Moses's rescorer also reads.
    """
    check_stdin(*references, *files)
    weights, chosen = _load(None).with_scorer(scorer, language)

    from fsmt_tools.metrics.bleu import aligned
    from fsmt_tools.rerank.mira import Settings
    from fsmt_tools.rerank.nbest import DISTANCE
    from fsmt_tools.rerank.reading import read_blocks
    from fsmt_tools.rerank.scoring import vetted
    from fsmt_tools.rerank.tuning import collect, tune

    rows = list(aligned([read_texts(path, encoding) for path in references]))
    with writing(output) as write:
        blocks = vetted(read_blocks(files, encoding), chosen)
        data = collect(blocks, rows, display_name(references[0]), chosen, lowercase)
        tuned = tune(data, Settings(epochs, step), range(seed, seed + restarts))
        write(replace(weights, features=tuned.features).lines())
    runs = ", ".join(f"{score:.2f}" for score in tuned.restarts)
    note(f"BLEU on the tuning set went from {tuned.before:.2f} to {tuned.after:.2f} (runs: {runs})")
    if tuned.features[DISTANCE][0] >= 0:
        note("nearness to the level did not help, so these weights will not follow --level")


@rerank.verb
@click.option("--formal", required=True, multiple=True, type=FILE, help="Formal text.")
@click.option(
    "--informal", required=True, multiple=True, type=FILE, help="Informal text; both may repeat."
)
@click.option("--weights", "path", type=FILE, help="Keep this file's weights and scorer.")
@scorer_options
@encoding_option
@output_option
def calibrate(
    formal: tuple[str, ...],
    informal: tuple[str, ...],
    path: str | None,
    language: str | None,
    scorer: str | None,
    encoding: str,
    output: str,
) -> None:
    """Set the levels formal and informal to the medians of two texts.

    Writes a file for --weights.
    """
    check_stdin(*formal, *informal, path)
    weights, chosen = _load(path).with_scorer(scorer, language)

    from fsmt_tools.rerank import levels

    found = levels.calibrate(chosen, informal, formal, encoding)
    with writing(output) as write:
        write(replace(weights, levels=found).lines())
    note(", ".join(f"{name} is {value}" for name, value in found._asdict().items()))
