"""`fsmt-mix`."""

from contextlib import closing
from itertools import chain

import click

from fsmt_tools.commands.base import FILE, check_stdin, command, filter_options, note, tune_for_text
from fsmt_tools.corpus.bitext import paste
from fsmt_tools.streams import read_batches, writing
from fsmt_tools.text.records import refuse_other_formats


@command
@click.option("--transfer", multiple=True, type=FILE, help="informal<TAB>formal; may repeat.")
@click.option("--informal", multiple=True, type=FILE, help="Or one side of such pairs, and...")
@click.option("--formal", multiple=True, type=FILE, help="...the other; both may repeat.")
@click.option(
    "--scheme",
    default="tag-style",
    type=click.Choice(["tag-style", "style", "random"], case_sensitive=False),
    help="Bilingual pairs from fsmt-tag with their tags, the same without, or any at random.",
)
@click.option(
    "-k",
    type=click.IntRange(0),
    metavar="K",
    help="Bilingual pairs for each transfer pair; 0 writes the transfer data alone."
    "  [default: as many as the input allows]",
)
@click.option("--seed", default=1, type=click.IntRange(0), help="Of the sample and the order.")
@click.option("-q", "--quiet", is_flag=True, help="Leave out the counts.")
@filter_options
def mix(
    transfer: tuple[str, ...],
    informal: tuple[str, ...],
    formal: tuple[str, ...],
    scheme: str,
    k: int | None,
    seed: int,
    quiet: bool,
    files: tuple[str, ...],
    encoding: str,
    output: str,
) -> None:
    """Mix bilingual pairs with formality transfer data, for multi-task training.

    Each rewrite is used in both directions, which gives n tagged pairs. The output is K copies of
    those and K times n bilingual pairs, shuffled.
    """
    if len(informal) != len(formal) or not transfer + informal:
        raise click.UsageError("give --transfer, or --informal and --formal equally often")
    if k == 0 and files != ("-",):
        raise click.UsageError("-k 0 takes no bilingual pairs")
    check_stdin(*transfer, *informal, *formal, *(() if k == 0 else set(files)))
    tune_for_text()

    from fsmt_tools.corpus.mixing import Mixture

    rewrites = chain(
        refuse_other_formats(read_batches(transfer, encoding)),
        *(paste(*sides, encoding) for sides in zip(informal, formal, strict=True)),
    )
    with writing(output) as write, closing(Mixture(scheme)) as mixture:
        mixture.add_rewrites(rewrites)
        if k != 0:
            mixture.add_bilingual(refuse_other_formats(read_batches(files, encoding)))
        k = mixture.choose_k(k)
        for block in mixture.mixed(k, seed):
            write(block)

    if k and scheme == "style" and not mixture.saw_tags:
        note("the bilingual pairs have no tags, so they were taken as selected by style already")
    if k and scheme == "random" and mixture.saw_tags:
        note("the bilingual pairs had tags; the paper draws from the pool before any selection")
    if not quiet:
        n = mixture.transfer.count
        counts = f"{n} transfer pairs"
        if k:
            counts = f"k = {k}: {k} x {counts}, {k * n} of {mixture.offered} bilingual pairs"
        blank = f"; left out {mixture.incomplete} with a blank side" * (mixture.incomplete > 0)
        note(counts + blank)
