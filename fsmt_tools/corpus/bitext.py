"""Pairs from a bitext that is kept as two files, one for each side."""

from collections.abc import Iterator
from itertools import islice

from fsmt_tools.errors import FsmtError
from fsmt_tools.streams import Batch, display_name, read_batches
from fsmt_tools.text.records import refuse_other_formats


def _texts(path: str, encoding: str) -> Iterator[Batch]:
    for batch in refuse_other_formats(read_batches([path], encoding)):
        texts = [line.rstrip("\t") for line in batch.lines]
        for index, text in enumerate(texts):
            if "\t" in text:
                remedy = "give one text a line, with spaces in place of tabs"
                raise batch.error(index, "a tab within one side of a pair", remedy)
        yield Batch(texts, batch.file, batch.first, batch.awaited)


def paste(left: str, right: str, encoding: str = "utf-8") -> Iterator[Batch]:
    """Batches of `left<TAB>right`. Files of unequal length are an error, once both are counted."""
    others = (text for batch in _texts(right, encoding) for text in batch.lines)
    ours = theirs = 0
    for batch in _texts(left, encoding):
        partners = list(islice(others, len(batch.lines)))
        ours, theirs = ours + len(batch.lines), theirs + len(partners)
        if ours == theirs:
            lines = list(map("{}\t{}".format, batch.lines, partners))
            yield Batch(lines, batch.file, batch.first, batch.awaited)
    theirs += sum(1 for _ in others)
    if ours != theirs:
        cause = f"{ours} lines, but {display_name(right)} has {theirs}"
        raise FsmtError(cause, "give files that match line for line", display_name(left))
