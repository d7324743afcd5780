"""Cut a stream into the lists of its sources, and see that every source has exactly one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from fsmt_tools.errors import FsmtError
from fsmt_tools.rerank.formats import MOSES, Format, Malformed, detect
from fsmt_tools.streams import Batch, display_name, read_batches

T = TypeVar("T")

# Of one source's list, which is held whole.
MOST_HYPOTHESES = 100_000
MOST_CHARACTERS = 100_000_000


@dataclass
class Lines:
    """A source's lines, left for a worker to parse."""

    source: int  # counted from 0 over all the files
    file: str
    format: Format
    opening: str  # the file's first line, whose features the others must have
    lines: list[str] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)


class Block(NamedTuple):
    lists: list[Lines]
    awaited: bool


def malformed(fault: Malformed, format: Format, file: str, line: int) -> FsmtError:
    return FsmtError(str(fault), f"give {format.shape}", file, line)


def check_size(hypotheses: int, characters: int, file: str, line: int) -> None:
    if hypotheses > MOST_HYPOTHESES or characters > MOST_CHARACTERS:
        cause = f"a list of over {MOST_HYPOTHESES:,} hypotheses or {MOST_CHARACTERS:,} characters"
        raise FsmtError(cause, "ask the decoder for fewer", file, line)


class _Cutter:
    """The lists of one file, which comes after `earlier` sources."""

    def __init__(self, file: str, earlier: int, size: int | None) -> None:
        self._file, self._earlier, self._size = file, earlier, size
        self._format: Format | None = None
        self._opening = ""
        self._shift = earlier  # from an id to its source
        self.missing = earlier  # the first source that has no list yet
        self._ahead: set[int] = set()  # later ones that have
        self._id: int | None = None
        self._open: Lines | None = None
        self._hypotheses = self._characters = 0
        self._done: list[Lines] = []

    def feed(self, batch: Batch, whole: bool) -> list[Lines]:
        for number, line in enumerate(batch.lines, batch.first):
            if line and not line.isspace():
                self._take(line, number)
            elif self._size:
                self._close()
        if not whole and self._format is MOSES and (part := self._open) and part.lines:
            self._done.append(part)
            self._open = Lines(part.source, part.file, MOSES, part.opening)
        done, self._done = self._done, []
        return done

    def finish(self) -> list[Lines]:
        if self._ahead:
            raise self._gap(None)
        if self._format and self._id is None:
            raise FsmtError("no hypotheses", f"give {self._format.shape}", self._file)
        self._close()
        return self._done

    def _take(self, line: str, number: int) -> None:
        if self._format is None:
            self._format, self._opening = detect(line), line
            if self._format is None:
                remedy = "give one from fsmt-decode --nbest, Moses, Marian, Sockeye or fairseq"
                raise FsmtError("this is not an n-best list", remedy, self._file, number)
        try:
            id_ = self._format.identify(line)
        except Malformed as fault:
            raise malformed(fault, self._format, self._file, number) from None
        if id_ is None:
            return
        if id_ != self._id or self._open is None:
            self._close()
            source = self._admit(id_, self._format, number)
            self._id, self._open = id_, Lines(source, self._file, self._format, self._opening)
        self._open.lines.append(line)
        self._open.numbers.append(number)
        self._hypotheses += line.startswith(self._format.last_line)
        self._characters += len(line)
        # fairseq gives a hypothesis a second line only if it detokenises.
        count = max(self._hypotheses, len(self._open.lines) // 3)
        check_size(count, self._characters, self._file, number)
        if self._format.one_line or self._hypotheses == self._size:
            self._close()

    def _admit(self, id_: int, format: Format, number: int) -> int:
        if self._id is None:
            # A later file may count afresh, or go on from the one before.
            goes_on = format.in_order and id_ - format.first_id == self._earlier
            self._shift = (0 if goes_on else self._earlier) - format.first_id
        source = id_ + self._shift
        if source < self._earlier:
            cause = f"id {id_}, where this format counts from {format.first_id}"
            raise FsmtError(cause, "give the list as the decoder wrote it", self._file, number)
        if source < self.missing or source in self._ahead:
            remedy = "keep a source's lines together, and give separate lists as separate files"
            if self._size and id_ == self._id:
                remedy = "raise --size, and put no blank line inside a list"
            raise FsmtError(f"id {id_} comes again after its list", remedy, self._file, number)
        if format.in_order and source > self.missing:
            raise self._gap(number)
        self._ahead.add(source)
        while self.missing in self._ahead:
            self._ahead.remove(self.missing)
            self.missing += 1
        return source

    def _gap(self, number: int | None) -> FsmtError:
        cause = f"a gap in the ids: no hypothesis for id {self.missing - self._shift}"
        return FsmtError(cause, "give a list for every source", self._file, number)

    def _close(self) -> None:
        if self._open and self._open.lines:
            self._done.append(self._open)
        self._open, self._hypotheses, self._characters = None, 0, 0


def read_blocks(
    paths: Iterable[str], encoding: str = "utf-8", size: int | None = None, whole: bool = True
) -> Iterator[Block]:
    """Each list as soon as it is complete, which `size` hypotheses or then a blank line also show.

    Unless `whole`, a list in Moses's format may come in parts, and no line waits for the next.
    """
    sources = 0
    for path in paths:
        cutter = _Cutter(display_name(path), sources, size)
        for batch in read_batches([path], encoding):
            # Even an empty block tells the workers that their earlier results are awaited.
            if (lists := cutter.feed(batch, whole)) or batch.awaited:
                yield Block(lists, batch.awaited)
        if lists := cutter.finish():
            yield Block(lists, True)
        sources = cutter.missing


def in_order(blocks: Iterable[list[tuple[int, T]]]) -> Iterator[list[T]]:
    """Results by their sources' numbers. fairseq sorts by length, so some must wait."""
    waiting: dict[int, T] = {}
    due = 0
    for block in blocks:
        ready = []
        for source, result in block:
            if source < due:  # a further part of a list
                ready.append(result)
            else:
                waiting[source] = result
            while due in waiting:
                ready.append(waiting.pop(due))
                due += 1
        yield ready
