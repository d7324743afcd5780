"""Tab-separated records: choosing fields, and refusing input of the wrong kind."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from fsmt_tools.streams import Batch, display_name, read_batches
from fsmt_tools.text.tags import split_tag

_WITNESSES = 10
_NBEST = re.compile(r"\d+ ?\|\|\| .*\|\|\|")
_SEGMENTED = re.compile(r"▁[^▁-█ ]*(?: ▁?[^▁ ]*)*")


def choose_field(batch: Batch, number: int | None) -> list[str]:
    """Field `number` of each record: None is the last non-empty one and 0 the whole line."""
    if number is None and not batch.contains("\t"):
        return list(map(str.rstrip, batch.lines))
    if number is None:
        return [line.rstrip().rpartition("\t")[2] for line in batch.lines]
    if number == 0:
        return batch.lines
    chosen = []
    for index, line in enumerate(batch.lines):
        fields = line.split("\t", number)
        if len(fields) < number and line.strip():
            cause = f"no field {number} among {len(fields)}"
            raise batch.error(index, cause, "separate fields with tabs, or change -f")
        chosen.append(fields[number - 1] if len(fields) >= number else "")
    return chosen


def pairs(batch: Batch) -> Iterator[tuple[str, str]]:
    """Each record as source and target. A blank line is a pair of empty texts."""
    for index, line in enumerate(batch.lines):
        fields = line.split("\t")
        if not line.strip():
            yield "", ""
        elif len(fields) == 2 or len(fields) > 2 and not "".join(fields[2:]).strip():
            yield fields[0], fields[1]
        else:
            cause = f"{len(fields)} field{'s' * (len(fields) > 1)} where a pair has 2"
            raise batch.error(index, cause, "give source<TAB>target")


def join_pieces(batch: Batch, join: Callable[[str], str], flag: str = "--pieces") -> Batch:
    """Each field's pieces as text. Raw text is refused, since its words would run together."""
    for index, line in enumerate(batch.lines):
        if "▁" not in line and " " in split_tag(line)[1].strip():
            raise batch.error(index, "the text is not split into pieces", f"leave out {flag}")
    lines = ["\t".join(map(join, line.split("\t"))) for line in batch.lines]
    return Batch(lines, batch.file, batch.first, batch.awaited)


def looks_segmented(text: str) -> bool:
    return _SEGMENTED.fullmatch(text) is not None


def refuse_other_formats(
    batches: Iterable[Batch],
    if_segmented: str | None = "join them with fsmt-bpe --undo",
    is_segmented: Callable[[str], bool] = looks_segmented,
    if_nbest: str = "pass it through fsmt-rerank, or run the command that made it without --nbest",
) -> Iterator[Batch]:
    """Pass batches on, unless a file is an n-best list, or is segmented and has a remedy here.

    A file's first line of text accuses it and any of the next few acquits it, so that one odd line
    cannot stop a corpus, even at the start of a shard.
    """
    decided = False
    for batch in batches:
        decided = decided and batch.first > 1
        for index, line in enumerate(() if decided else batch.lines):
            texts = [split_tag(field)[1] for field in line.split("\t")]
            if _NBEST.match(line) and _goes_on_with("|||", batch, index):
                cause = "this is an n-best list, not one text a line"
                raise batch.error(index, cause, if_nbest)
            if if_segmented and any(map(is_segmented, texts)) and _goes_on_with("▁", batch, index):
                raise batch.error(index, "the text is already split into pieces", if_segmented)
            if decided := any(map(str.strip, texts)):
                break
        yield batch


def _goes_on_with(mark: str, batch: Batch, index: int) -> bool:
    texts = (line for line in batch.lines[index:] if split_tag(line)[1].strip())
    return all(mark in text for text in islice(texts, _WITNESSES))


def read_texts(path: str, encoding: str) -> tuple[str, Iterator[str]]:
    """A file's name for messages, and its lines, which must be plain text."""
    batches = refuse_other_formats(read_batches([path], encoding))
    return display_name(path), (line for batch in batches for line in batch.lines)
