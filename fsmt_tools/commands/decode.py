"""`fsmt-decode`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from fsmt_tools.commands.base import command, filter_options, note
from fsmt_tools.commands.neural import collect, hardware_options, prefix_option, setting
from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.streams import read_batches, writing
from fsmt_tools.text.records import join_pieces, refuse_other_formats
from fsmt_tools.text.tags import BY_NAME, UNTAGGED

if TYPE_CHECKING:
    from fsmt_tools.nmt.translator import Translation

_WIDTH = click.IntRange(1, 10_000)


@command
@click.option(
    "-m",
    "--model",
    "models",
    required=True,
    multiple=True,
    metavar="MODEL",
    help="A folder or a Hugging Face name; repeat for an ensemble.",
)
@prefix_option
@click.option(
    "--formality",
    type=click.Choice(list(BY_NAME), case_sensitive=False),
    help="Of the output, for lines that have no tag.",
)
@setting(SearchSettings, "--beam", _WIDTH, "Hypotheses kept at each step; at least --nbest.")
@click.option("--nbest", type=_WIDTH, metavar="K", help="Write a Moses n-best list.")
@setting(SearchSettings, "--length-penalty", click.FloatRange(0, 4), "Scores are over length ** X.")
@setting(SearchSettings, "--min-length", click.IntRange(1, 1000), "Pieces in a sentence's output.")
@setting(SearchSettings, "--max-length", click.IntRange(1, 1000), "[default: 2 x source + 10]")
@setting(SearchSettings, "--stop-loops/--allow-loops", bool, "Forbid endless repetition.")
@setting(SearchSettings, "--prune", click.FloatRange(0), "Drop hypotheses this far behind.")
@click.option("--split/--no-split", default=True, help="Translate a line sentence by sentence.")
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
    characters that the model does not know come through unchanged.
    """
    if options["max_length"] is not None and options["max_length"] < options["min_length"]:
        raise click.UsageError("--max-length is less than --min-length")

    from tqdm import tqdm

    from fsmt_tools.nmt.hardware import tune_process
    from fsmt_tools.nmt.model import load_model
    from fsmt_tools.nmt.translator import Translator

    tune_process(options["threads"])
    chosen = ("device", "precision", "shortlist", "split", "batch_size")
    loaded = [load_model(name, options["prefix"], note) for name in models]
    search = collect(loaded[0].search, options | {"nbest": nbest})
    translator = Translator(loaded, search, **{name: options[name] for name in chosen})
    tag = BY_NAME[formality] if formality else UNTAGGED
    if tag:
        translator.check_tag(tag)
    subwords = translator.vocabulary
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
            for batch in whole.divided(max(64, 10_000 // max(search.beam, search.nbest))):
                lines = join_pieces(batch, subwords.join).lines if pieces else batch.lines
                try:
                    results = translator.translate(lines, tag, bar.update)
                except FsmtError as error:
                    raise batch.error((error.line or 1) - 1, error.cause, error.remedy) from None
                written = []
                for number, translations in enumerate(results, count):
                    for translation in translations:
                        text = (
                            subwords.split_record(translation.text) if pieces else translation.text
                        )
                        written.append(_entry(number, text, translation) if nbest else text)
                write(written)
                count += len(results)


def _entry(number: int, text: str, translation: "Translation") -> str:
    features = f"NMT0= {translation.log_probability:z.4f} WordPenalty0= {-translation.length}"
    return f"{number} ||| {text.replace('|', '&#124;')} ||| {features} ||| {translation.score:z.4f}"
