"""`fsmt-decode`."""

import math
import sys
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from fsmt_tools.commands.base import collect_rarely, command, filter_options, note
from fsmt_tools.commands.neural import hardware_options, language_pair, prefix_option
from fsmt_tools.commands.settings import given, setting
from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt.built_in import PAIRS, built_in
from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.rerank.formats import own_line
from fsmt_tools.streams import read_batches, writing
from fsmt_tools.text.records import join_pieces, refuse_other_formats
from fsmt_tools.text.tags import BY_NAME

if TYPE_CHECKING:
    from fsmt_tools.nmt.decoder import Decoder

_WIDTH = click.IntRange(1, 10_000)


@command
@click.option(
    "-m",
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    help="A folder or a Hugging Face name; repeat for an ensemble.",
)
@click.option(
    "-l",
    "--languages",
    metavar="PAIR",
    callback=language_pair,
    help=f"A built-in model: {', '.join(PAIRS)}. With -m, that model's languages.",
)
@prefix_option
@click.option(
    "--formality",
    type=click.Choice(list(BY_NAME), case_sensitive=False),
    help="Of the output, for lines that have no tag.",
)
@click.option(
    "--level",
    type=click.FloatRange(-1, 1),
    help="A degree of formality, from -1 to 1, for any model.",
)
@click.option(
    "--scorer",
    metavar="NAME[:PATH]",
    help="Steers --level and --diverse.  [default: the target language's built-in]",
)
@click.option(
    "--strength",
    default=1.0,
    type=click.FloatRange(0, 100),
    help="Of the steering; at 0, --level only blends the model's own registers.",
)
@setting(SearchSettings, "--beam", _WIDTH, "Hypotheses kept at each step; at least --nbest.")
@click.option("--nbest", type=_WIDTH, metavar="K", help="Write a Moses n-best list.")
@click.option("--diverse", is_flag=True, help="Draw the list from three levels of formality.")
@setting(SearchSettings, "--length-penalty", click.FloatRange(0, 4), "Scores are over length ** X.")
@setting(SearchSettings, "--min-length", click.IntRange(1, 1000), "Pieces in a sentence's output.")
@setting(SearchSettings, "--max-length", click.IntRange(1, 1000), "[default: 2 x source + 10]")
@setting(SearchSettings, "--stop-loops/--allow-loops", bool, "Forbid endless repetition.")
@setting(
    SearchSettings,
    "--prune",
    click.FloatRange(0),
    "Drop hypotheses this many nats behind; 0 keeps all.  [default: 1.5 if pretrained, on a CPU]",
)
@click.option("--split/--no-split", default=True, help="Translate a line sentence by sentence.")
@click.option(
    "--two-pass/--one-pass",
    default=None,
    help="Translate neutrally, then rewrite in the register.  [default: for the built-in fr-en]",
)
@click.option("--pieces", is_flag=True, help="Read and write what fsmt-bpe writes.")
@click.option(
    "--precision",
    default="auto",
    type=click.Choice(["auto", "int8", "bf16", "fp32"]),
    help="auto is the fastest that the hardware has; fp32 is exact.",
)
@click.option(
    "--shortlist/--no-shortlist",
    default=None,
    help="Score only a sentence's likely pieces.  [default: on a CPU, unless --precision fp32]",
)
@click.option("--batch-size", type=click.IntRange(1), help="Sentences searched together.")
@hardware_options
@filter_options
def decode(
    models: tuple[str, ...],
    formality: str | None,
    nbest: int | None,
    pieces: bool,
    files: tuple[str, ...],
    encoding: str,
    output: str,
    **options: Any,
) -> None:
    """Translate raw lines at a chosen formality.

    A line's own leading <F> or <I> chooses, or else --formality. Links, placeholders and
    characters that the model does not know come through unchanged. A pretrained model brings its
    own defaults for the beam and the lengths.
    """
    _check(options, models, formality, nbest)
    collect_rarely()

    from tqdm import tqdm

    from fsmt_tools.text.subwords import Subwords

    decoder = _decoder(options, models, nbest)
    # What cannot be done is refused before any input is read.
    decoder.translator(options["level"] is not None or options["diverse"])
    decoder.tag(formality)
    subwords = decoder.vocabulary if pieces and isinstance(decoder.vocabulary, Subwords) else None
    if pieces and not subwords:
        raise FsmtError("a pretrained model has pieces of its own", "leave out --pieces")
    dial = {"level": options["level"], "diverse": options["diverse"]}
    batches = refuse_other_formats(
        read_batches(files, encoding), None if pieces else "pass --pieces"
    )
    # A bar would be drawn over translations that go to the same terminal.
    hidden = True if output == "-" and sys.stdout.isatty() else None
    count = 0
    with (
        writing(output) as write,
        tqdm(unit=" lines", unit_scale=True, disable=hidden, leave=False) as bar,
    ):
        for whole in batches:
            # Enough lines to batch by length, yet few enough for output to flow.
            for batch in whole.divided(max(64, 10_000 // max(options["beam"], nbest or 1))):
                lines = join_pieces(batch, subwords.join).lines if subwords else batch.lines
                try:
                    results = decoder.nbest(lines, formality, advance=bar.update, **dial)
                except FsmtError as error:
                    raise batch.error((error.line or 1) - 1, error.cause, error.remedy) from None
                written = []
                for number, translations in enumerate(results, count):
                    for translation in translations:
                        text = (
                            subwords.split_record(translation.text)
                            if subwords
                            else translation.text
                        )
                        written.append(own_line(number, text, *translation[1:]) if nbest else text)
                write(written)
                count += len(results)


def _check(
    options: dict[str, Any], models: tuple[str, ...], formality: str | None, nbest: int | None
) -> None:
    level, diverse = options["level"], options["diverse"]
    faults = {
        "name a model with -m, or a built-in one with -l": not (models or options["languages"]),
        "--max-length is less than --min-length": (options["max_length"] or math.inf)
        < options["min_length"],
        "give only one of --formality, --level and --diverse": (
            bool(formality) + (level is not None) + diverse > 1
        ),
        "--diverse needs --nbest": diverse and not nbest,
        "--scorer needs --level or --diverse": options["scorer"] and level is None and not diverse,
        "--level and --strength must be numbers": math.isnan((level or 0) + options["strength"]),
    }
    if fault := next(filter(faults.get, faults), None):
        raise click.UsageError(fault)


def _decoder(options: dict[str, Any], models: tuple[str, ...], nbest: int | None) -> "Decoder":
    languages = options["languages"] and "-".join(options["languages"])
    if not models:
        built_in(languages)  # an unknown pair is refused before torch is imported

    from fsmt_tools.nmt.decoder import Decoder
    from fsmt_tools.nmt.hardware import tune_process

    tune_process(options["threads"])
    passed = {"prefix", "scorer", "strength", "device", "precision", "shortlist", "split"}
    passed |= {"two_pass", "batch_size", *(field.name for field in fields(SearchSettings))}
    chosen = {name: v for name, v in given(options | {"nbest": nbest}).items() if name in passed}
    return Decoder(models, languages, tell=note, **chosen)
