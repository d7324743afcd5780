"""`fsmt-ced`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fsmt_tools.commands.base import (
    FILE,
    F,
    check_stdin,
    command,
    encoding_option,
    filter_options,
    output_option,
    run_filter,
    tune_for_text,
)
from fsmt_tools.commands.scoring import field_option, language_option
from fsmt_tools.streams import Batch, read_batches, writing
from fsmt_tools.text.records import choose_field, refuse_other_formats

if TYPE_CHECKING:
    from fsmt_tools.formality.ced import CedModel

_PATH = click.Path(path_type=Path)


def _learning_options(function: F) -> F:
    for option in (
        click.option(
            "--tokenized",
            is_flag=True,
            help="Split only at spaces and keep case, for text that you tokenised.",
        ),
        click.option("--order", default=5, type=click.IntRange(2, 6), help="Of the n-grams."),
        click.option("--informal", multiple=True, type=FILE, help="Informal text; may repeat."),
        click.option("--formal", multiple=True, type=FILE, help="Formal text; may repeat."),
    ):
        function = option(function)
    return function


def _read(files: tuple[str, ...], encoding: str, tokenized: bool) -> Iterator[Batch]:
    remedy = "join them with fsmt-bpe --undo, or use models of pieces with --tokenized"
    return refuse_other_formats(read_batches(files, encoding), None if tokenized else remedy)


def _learn(
    formal: tuple[str, ...],
    informal: tuple[str, ...],
    order: int,
    tokenized: bool,
    encoding: str,
    language: str | None = None,
) -> "CedModel":
    from fsmt_tools.formality.ced import CedModel

    if not formal or not informal:
        raise click.UsageError("give both --formal and --informal")
    texts = _read(formal, encoding, tokenized), _read(informal, encoding, tokenized)
    return CedModel.learn(*texts, order, "given" if tokenized else "folded", language or "en")


@command
@click.option("-m", "--model", type=_PATH, help="A folder made by `fsmt-ced learn`.")
@_learning_options
@click.option("--formal-lm", type=_PATH, help="Your own ARPA or KenLM binary model.")
@click.option("--informal-lm", type=_PATH, help="The same, of informal text.")
@field_option
@filter_options
def ced(
    model: Path | None,
    formal: tuple[str, ...],
    informal: tuple[str, ...],
    order: int,
    tokenized: bool,
    formal_lm: Path | None,
    informal_lm: Path | None,
    field: int | None,
    files: tuple[str, ...],
    encoding: str,
    output: str,
) -> None:
    """Score records by cross-entropy difference; lower is more formal.

    Writes ced<TAB>record, in bits a word. The two language models are learnt from --formal and
    --informal, opened with -m, or read by KenLM from --formal-lm and --informal-lm.
    """
    tune_for_text()

    from fsmt_tools.formality.ced import CedModel
    from fsmt_tools.formality.kenlm_ced import KenlmCed
    from fsmt_tools.text.decimals import with_scores

    if bool(model) + bool(formal or informal) + bool(formal_lm or informal_lm) != 1:
        raise click.UsageError("give -m, or --formal and --informal, or both --*-lm options")
    if bool(formal_lm) != bool(informal_lm):
        raise click.UsageError("give both --formal-lm and --informal-lm")
    check_stdin(*formal, *informal, *files)

    scorer: CedModel | KenlmCed
    if formal_lm and informal_lm:
        scorer = KenlmCed(formal_lm, informal_lm, tokenized)
    elif model:
        if tokenized:
            raise click.UsageError("--tokenized goes with `learn`; the model remembers it")
        scorer = CedModel.load(model)
        tokenized = scorer.tokenizer == "given"
    else:
        scorer = _learn(formal, informal, order, tokenized, encoding)

    def convert(batch: Batch) -> list[str]:
        return with_scores(scorer.score(choose_field(batch, field)), batch.lines, 6)

    run_filter(convert, _read(files, encoding, tokenized), output)


@ced.verb
@_learning_options
@language_option
@click.option("-o", "--output", required=True, type=_PATH, help="The model folder to write.")
@encoding_option
def learn(
    formal: tuple[str, ...],
    informal: tuple[str, ...],
    order: int,
    tokenized: bool,
    language: str | None,
    output: Path,
    encoding: str,
) -> None:
    """Estimate both models and store them for -m and for the scorer ced:DIR."""
    tune_for_text()
    _learn(formal, informal, order, tokenized, encoding, language).save(output)


@ced.verb
@click.argument("style", type=click.Choice(["formal", "informal"]))
@click.option("-m", "--model", required=True, type=_PATH, help="A folder made by `learn`.")
@output_option
def export(style: str, model: Path, output: str) -> None:
    """Write one of the two models in ARPA format."""
    tune_for_text()

    from fsmt_tools.formality.ced import CedModel

    with writing(output) as write:
        for block in CedModel.load(model).arpa(style):
            write(block)
