"""A system's informal and formal outputs, and the files that match them line for line."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from fsmt_tools.errors import FsmtError
from fsmt_tools.streams import Batch
from fsmt_tools.text.records import pairs
from fsmt_tools.text.tags import split_tag

T = TypeVar("T")


class Outputs(NamedTuple):
    """The two translations of one source."""

    informal: str
    formal: str
    file: str = "<text>"
    line: int = 0
    source: str = ""

    @property
    def blank(self) -> bool:
        return not (self.informal or self.formal)


def bare(field: str) -> str:
    """Without what is no part of a translation: a tag, space at the edges, the Unicode form."""
    return unicodedata.normalize("NFC", split_tag(field)[1].strip())


def read_outputs(batches: Iterable[Batch]) -> Iterator[Outputs]:
    for batch in batches:
        try:
            for line, (informal, formal) in enumerate(pairs(batch), batch.first):
                yield Outputs(bare(informal), bare(formal), batch.file, line)
        except FsmtError as error:
            remedy = "give informal output<TAB>formal output, as `paste` joins two files"
            raise FsmtError(error.cause, remedy, error.file, error.line) from None


def alongside(
    rows: Iterable[Outputs], others: Iterable[T], file: str, blank: Callable[[T], bool]
) -> Iterator[tuple[Outputs, T]]:
    """Each row with its line of another file. Either may have spare blank lines at its end."""
    ours = theirs = 0
    uneven = False
    for row, other in zip_longest(rows, others):
        ours, theirs = ours + (row is not None), theirs + (other is not None)
        if row is None or other is None:
            uneven = uneven or not (blank(other) if row is None else row.blank)
        else:
            yield row, other
    if uneven:
        cause = f"{theirs} lines, but the outputs have {ours}"
        raise FsmtError(cause, "give files that match line for line", file)


def with_sources(rows: Iterable[Outputs], sources: Iterable[str], file: str) -> Iterator[Outputs]:
    """A source is the first field of its line, so a test set of pairs will do."""
    texts = (bare(line.partition("\t")[0]) for line in sources)
    for row, source in alongside(rows, texts, file, lambda text: not text):
        yield row._replace(source=source)
