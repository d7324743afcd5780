"""`fsmt-bpe`."""

from pathlib import Path

import click

from fsmt_tools.commands.base import (
    command,
    filter_options,
    input_options,
    note,
    run_filter,
    tune_for_text,
)
from fsmt_tools.streams import Batch, read_batches, replacing
from fsmt_tools.text.records import join_pieces, refuse_other_formats


@command
@click.option(
    "-m",
    "--model",
    required=True,
    type=click.Path(path_type=Path),
    help="A subword model, or a folder made by fsmt-train.",
)
@click.option("--undo", is_flag=True, help="Join pieces into text.")
@filter_options
def bpe(model: Path, undo: bool, files: tuple[str, ...], encoding: str, output: str) -> None:
    """Split each field into subword pieces, or join them again.

    Nothing is lost on the way there and back, and a leading tag stays whole.
    """
    tune_for_text()

    from fsmt_tools.text.subwords import Subwords

    subwords = Subwords.load(model)

    def convert(batch: Batch) -> list[str]:
        if undo:
            return join_pieces(batch, subwords.join, "--undo").lines
        return list(map(subwords.split_record, batch.lines))

    remedy = None if undo else "pass --undo to join them"
    batches = refuse_other_formats(read_batches(files, encoding), remedy, subwords.is_split)
    run_filter(convert, batches, output)


@bpe.verb
@click.option("-o", "--output", required=True, type=click.Path(), help="The model to write.")
@click.option("--size", default=32000, type=click.IntRange(1, 1_000_000), help="Pieces to learn.")
@input_options
def learn(output: str, size: int, files: tuple[str, ...], encoding: str) -> None:
    """Learn one set of pieces from all fields."""
    from fsmt_tools.text.subwords import Subwords

    batches = refuse_other_formats(read_batches(files, encoding))
    fields = (field for batch in batches for line in batch.lines for field in line.split("\t"))
    with replacing(output) as temporary:
        subwords = Subwords.learn(fields, size)
        temporary.write_bytes(subwords.model)
    if len(subwords.pieces) < size:
        note(f"the text has only {len(subwords.pieces)} of the {size} pieces asked for")
