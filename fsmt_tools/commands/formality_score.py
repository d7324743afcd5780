"""`fsmt-formality-score`."""

import json
import math
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fsmt_tools.commands.base import (
    FILE,
    command,
    encoding_option,
    filter_options,
    note,
    output_option,
    tune_for_text,
)
from fsmt_tools.commands.scoring import field_option, language_option, scale_option, scorer_options
from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.language import check_language
from fsmt_tools.parallel import ordered_map
from fsmt_tools.streams import Batch, encode_lines, read_batches, read_lines, writing
from fsmt_tools.text.records import choose_field, pairs, refuse_other_formats

if TYPE_CHECKING:
    from fsmt_tools.formality.verdicts import Tally


@command
@scorer_options
@field_option
@click.option(
    "-t", "--text", "texts", multiple=True, help="Score this and read nothing; may repeat."
)
@click.option("--nbest", is_flag=True, help="Add the feature Formality0= to an n-best list.")
@click.option("--sentences", is_flag=True, help="Write a record for each sentence of a line.")
@click.option("--explain", is_flag=True, help="Show the words that moved the score.")
@click.option("--summary", is_flag=True, help="Draw a histogram in place of the records.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON lines.")
@click.option(
    "--min", "low", type=float, help="List only lines below this, and exit with 3 if any."
)
@click.option("--max", "high", type=float, help="The same for lines above this.")
@filter_options
def formality_score(
    language: str | None,
    scorer: str | None,
    field: int | None,
    texts: tuple[str, ...],
    nbest: bool,
    sentences: bool,
    explain: bool,
    summary: bool,
    as_json: bool,
    low: float | None,
    high: float | None,
    files: tuple[str, ...],
    encoding: str,
    output: str,
) -> None:
    """Score records from -1 (informal) to 1 (formal).

    Writes score<TAB>record. English is scored by a built-in model; -l de, -l fr and -l es score
    the form of address, such as du or Sie.
    """
    if texts and files != ("-",):
        raise click.UsageError("give -t or files, not both")
    checking = low is not None or high is not None
    if nbest and any((texts, field is not None, sentences, explain, summary, as_json, checking)):
        raise click.UsageError("--nbest goes only with -l, --scorer, --encoding and -o")
    limits = -math.inf if low is None else low, math.inf if high is None else high
    if not limits[0] <= limits[1]:
        raise click.UsageError("--min is above --max")

    if scorer is None:  # a plugin's may multiply matrices
        tune_for_text()

    from fsmt_tools.formality.scorer import load_scorer
    from fsmt_tools.formality.verdicts import Judge, Tally

    chosen = load_scorer(scorer, language)
    if nbest:
        from fsmt_tools.rerank.reading import read_blocks
        from fsmt_tools.rerank.scoring import annotate

        with writing(output) as write:
            for lists in annotate(read_blocks(files, encoding, whole=False), chosen):
                write(lists)
        return
    colour = output == "-" and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    judge = Judge(chosen, field, sentences, explain, limits if checking else None)
    typing = not texts and files == ("-",) and sys.stdin.isatty()
    if typing:
        note("type a line to score it; Ctrl-D ends")

    def convert(batch: Batch) -> tuple[bytes, "Tally"]:
        verdicts = judge(batch)
        if summary and not checking:
            return b"", verdicts.tally()
        lines = verdicts.as_json() if as_json else verdicts.as_text(colour)
        return encode_lines(lines), verdicts.tally()

    given = [
        line for text in texts for line in os.fsencode(text).decode(errors="replace").split("\n")
    ]
    read = [Batch(given)] if texts else read_batches(files, encoding)
    batches = refuse_other_formats(read, if_nbest="pass --nbest")
    batches = (_typed if typing else _in_language)(batches, field, chosen.language)
    if typing or getattr(chosen, "parallel", False):
        results: Iterator[tuple[bytes, Tally]] = map(convert, batches)
    else:
        results = ordered_map(convert, batches, lambda batch: batch.awaited)
    total = Tally()
    with writing(output) as write:
        for block, tally in results:
            write(block)
            total.add(tally)
        if summary:
            write([json.dumps(total.as_json())] if as_json else total.as_text())
    if total.offences:
        unit = "sentences" if sentences else "lines"
        note(f"{total.offences} of {total.count} {unit} out of range")
        sys.exit(3)


def _in_language(batches: Iterable[Batch], field: int | None, language: str) -> Iterator[Batch]:
    """A file's first lines decide, so that one foreign line cannot stop a corpus."""
    decided = False
    for batch in batches:
        if batch.first == 1 or not decided:
            sample = choose_field(batch, field)
            decided = any(sample)
            try:
                check_language(sample, language)
            except FsmtError as error:
                raise FsmtError(error.cause, error.remedy, batch.file) from None
        yield batch


def _typed(batches: Iterable[Batch], field: int | None, language: str) -> Iterator[Batch]:
    """At a prompt, a slip costs only that line."""
    for line in (line for batch in batches for line in batch.divided(1)):
        try:
            check_language(choose_field(line, field), language)
        except FsmtError as error:
            note(str(error))
        else:
            yield line


@formality_score.verb
@click.argument("ratings", nargs=-1, type=FILE)
@click.option("--formal", multiple=True, type=FILE, help="Formal text, in place of ratings.")
@click.option("--informal", multiple=True, type=FILE, help="Informal text; both may repeat.")
@click.option(
    "--rewrites",
    multiple=True,
    type=FILE,
    help="Pairs of informal<TAB>formal that the model should also put in order.",
)
@language_option
@scale_option
@click.option(
    "--init",
    metavar="DIR",
    help="Start from this model, or from `builtin`, and learn only corrections to it.",
)
@click.option(
    "--penalty",
    type=click.FloatRange(0, min_open=True),
    help="The ridge penalty.  [default: the best on a held-out fifth]",
)
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The model folder."
)
@encoding_option
def learn(
    ratings: tuple[str, ...],
    formal: tuple[str, ...],
    informal: tuple[str, ...],
    rewrites: tuple[str, ...],
    language: str | None,
    scale: tuple[float, float] | None,
    init: str | None,
    penalty: float | None,
    output: Path,
    encoding: str,
) -> None:
    """Fit a scorer to rated sentences, or to a formal and an informal text.

    RATINGS are tables of genre (optional), rating and sentence. Use the model with
    --scorer ratings:DIR.
    """
    if bool(formal) != bool(informal) or (formal and ratings):
        raise click.UsageError("give tables of ratings, or both --formal and --informal")

    from fsmt_tools.formality import ratings as model
    from fsmt_tools.formality.regression import fit, two_styles
    from fsmt_tools.formality.tables import read_ratings

    start = model.load(None if init == "builtin" else init, language) if init else None
    if formal:
        rated = two_styles(read_lines(informal, encoding), read_lines(formal, encoding))
    else:
        rated = read_ratings(ratings or ["-"], encoding, scale)
    both = (pair for batch in read_batches(rewrites, encoding) for pair in pairs(batch))
    differing = [(low, high) for low, high in both if low != high and low.strip() and high.strip()]
    language = language or (start.language if start else "en")
    scorer, held_out = fit(rated, language, start, penalty, differing)
    scorer.save(output)
    quality = "" if held_out is None else f", Spearman {held_out:.3f} on a held-out fifth"
    note(f"learnt from {len(rated.texts)} texts{quality}; use --scorer ratings:{output}")


@formality_score.verb
@click.argument("ratings", nargs=-1, type=FILE)
@scorer_options
@scale_option
@click.option("--json", "as_json", is_flag=True, help="Write one JSON object.")
@encoding_option
@output_option
def eval(
    ratings: tuple[str, ...],
    language: str | None,
    scorer: str | None,
    scale: tuple[float, float] | None,
    as_json: bool,
    encoding: str,
    output: str,
) -> None:
    """Compare a scorer with human ratings, by genre, beside sentence length alone."""
    from fsmt_tools.formality.scorer import load_scorer
    from fsmt_tools.formality.tables import read_ratings
    from fsmt_tools.metrics.agreement import agreement, as_table

    report = agreement(
        load_scorer(scorer, language), read_ratings(ratings or ["-"], encoding, scale)
    )
    with writing(output) as write:
        write([json.dumps(report)] if as_json else as_table(report))
