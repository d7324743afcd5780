"""`fsmt-tag`."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import compress

import click

from fsmt_tools.commands.base import command, filter_options, note, tune_for_text
from fsmt_tools.corpus import selection
from fsmt_tools.streams import read_batches, writing
from fsmt_tools.text.records import refuse_other_formats
from fsmt_tools.text.tags import BY_NAME, FORMAL, INFORMAL, UNTAGGED, all_with_tag, with_tag


@command
@click.option(
    "--formality",
    type=click.Choice(list(BY_NAME), case_sensitive=False),
    help="Give every record this tag.",
)
@click.option("--top", type=click.IntRange(1), metavar="N", help="Tag N records at each end.")
@click.option("--formal-from", type=float, help="Tag scores at least this formal with <F>.")
@click.option("--informal-from", type=float, help="Tag scores at least this informal with <I>.")
@click.option(
    "--by",
    type=click.Choice(list(selection.DIRECTIONS), case_sensitive=False),
    help="What the scores are: a lower ced is more formal, and so is a higher formality.",
)
@click.option("--keep-middle", is_flag=True, help="Keep the other records, untagged.")
@click.option(
    "--shard",
    is_flag=True,
    help="Write what --top could select from this part of a corpus, still scored and untagged.",
)
@click.option("-q", "--quiet", is_flag=True, help="Leave out the counts and samples.")
@filter_options
def tag(
    formality: str | None,
    top: int | None,
    formal_from: float | None,
    informal_from: float | None,
    by: str | None,
    keep_middle: bool,
    shard: bool,
    quiet: bool,
    files: tuple[str, ...],
    encoding: str,
    output: str,
) -> None:
    """Put <F> or <I> before records, all alike or by their scores.

    With --top or thresholds, the input is score<TAB>record and the score is taken off.
    Records keep their order, and a tag that they already have is replaced.
    """
    thresholds = formal_from is not None or informal_from is not None
    if (formality is not None) + (top is not None) + thresholds != 1:
        raise click.UsageError("give one of --formality, --top, or --formal-from/--informal-from")
    if formality and (by or keep_middle):
        raise click.UsageError("--by and --keep-middle go with --top or thresholds")
    if not formality and not by:
        raise click.UsageError("--by is required: ced and formality run in opposite directions")
    if shard and (keep_middle or not top):
        raise click.UsageError("--shard goes with --top, and not with --keep-middle")

    tune_for_text()
    batches = refuse_other_formats(read_batches(files, encoding), None)
    written: Iterable[tuple[list[str], list[str]]]  # tags, and the lines that have them
    if formality:
        mark = BY_NAME[formality]
        written = (([mark] * len(b.lines), all_with_tag(mark, b.lines)) for b in batches)
    else:
        direction = selection.DIRECTIONS[str(by)]
        scored = (selection.read_scored(batch, direction) for batch in batches)
        if top:
            from fsmt_tools.corpus import extremes

            if shard:
                with writing(output) as write:
                    for some in extremes.candidates(scored, top):
                        write([f"{score * direction!r}\t{record}" for score, record in some])
                return
            blocks = extremes.by_rank(scored, top, keep_middle)
        else:
            formal = math.inf if formal_from is None else formal_from * direction
            informal = -math.inf if informal_from is None else informal_from * direction
            if not informal < formal:
                side = "below" if direction < 0 else "above"
                raise click.UsageError(f"by {by}, --formal-from must be {side} --informal-from")
            blocks = (selection.by_thresholds(some, informal, formal) for some in scored)
        written = (_tagged(block, keep_middle) for block in blocks)

    counts: Counter[str] = Counter()
    samples: dict[str, str] = {}
    with writing(output) as write:
        for marks, lines in written:
            write(lines)
            counts.update(compress(marks, map(str.strip, lines)))
            if len(samples) < len(counts):
                marked = compress(zip(marks, lines, strict=True), map(str.strip, lines))
                samples = dict(reversed(list(marked))) | samples
    if top and counts[FORMAL] < top:
        note(f"too few distinct records for {top} under each tag, so they were split in half")
    if not quiet:
        marks = [BY_NAME[formality]] if formality else [FORMAL, INFORMAL] + [UNTAGGED] * keep_middle
        for mark in marks:
            sample = f", such as: {_printable(samples[mark])}" if mark in samples else ""
            note(f"{counts[mark]} {mark or 'untagged'}{sample}")


def _tagged(block: list[selection.Tagged], keep_middle: bool) -> tuple[list[str], list[str]]:
    marks = [mark for mark, _ in block if mark or keep_middle]
    return marks, [with_tag(mark, record) for mark, record in block if mark or keep_middle]


def _printable(line: str) -> str:
    """One short line that cannot drive the terminal."""
    shown = line[:200].replace("\t", " | ")
    return "".join(character if character.isprintable() else " " for character in shown)
