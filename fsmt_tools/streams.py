"""The stream contract: how every command reads lines and writes its output."""

import codecs
import errno
import io
import os
import select
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Literal, cast

from fsmt_tools.errors import FsmtError

MAX_LINE = 10_000_000  # characters
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_BATCH_BYTES = 1 << 19
_BOM = "\ufeff"
_COMPRESSED = (".gz", ".xz", ".bz2", ".zst")

# Takes lines, or what `encode_lines` made of them.
Write = Callable[[Sequence[str] | bytes], None]


class Batch:
    """Consecutive lines of one file.

    They may be given as one text with a LF after each, which crosses to a worker far faster.
    """

    def __init__(
        self, lines: list[str] | str, file: str = "<text>", first: int = 1, awaited: bool = False
    ) -> None:
        self._given, self.file, self.first = lines, file, first
        # Nothing more has arrived, so whoever wrote these lines may be waiting for the answers.
        self.awaited = awaited

    def __reduce__(self) -> tuple[type["Batch"], tuple[object, ...]]:
        return Batch, (self._given, self.file, self.first, self.awaited)

    @cached_property
    def lines(self) -> list[str]:
        """Without their line ends."""
        return self._given.split("\n")[:-1] if isinstance(self._given, str) else self._given

    def contains(self, character: str) -> bool:
        return character in (self._given if isinstance(self._given, str) else "".join(self._given))

    def error(self, index: int, cause: str, remedy: str) -> FsmtError:
        return FsmtError(cause, remedy, self.file, self.first + index)

    def divided(self, size: int) -> Iterator["Batch"]:
        for start in range(0, len(self.lines), size):
            yield Batch(self.lines[start : start + size], self.file, self.first + start)


def display_name(path: str) -> str:
    return "<stdin>" if path == "-" else path


def read_batches(paths: Iterable[str], encoding: str = "utf-8") -> Iterator[Batch]:
    """Read each file once, in batches as large as can be had without waiting. `-` is stdin."""
    for path in paths:
        yield from _split(_chunks(path), display_name(path), encoding)


def read_lines(paths: Iterable[str], encoding: str = "utf-8") -> Iterator[str]:
    for batch in read_batches(paths, encoding):
        yield from batch.lines


def _open(path: str, mode: Literal["rb", "wb"]) -> AbstractContextManager[BinaryIO]:
    if path == "-":
        return nullcontext(sys.stdin.buffer if mode == "rb" else sys.stdout.buffer)
    if path.endswith(_COMPRESSED):
        from xopen import xopen

        return xopen(path, mode, threads=0)
    return Path(path).open(mode)


def _chunks(path: str) -> Iterator[tuple[bytes, bool]]:
    """Yield bytes, and whether the next read would block."""
    with _open(path, "rb") as stream:
        if path.endswith(_COMPRESSED):
            try:
                # gzip takes this for an archive of nothing, yet it is what a failed copy leaves.
                if Path(path).is_file() and not Path(path).stat().st_size:
                    raise EOFError("the file is empty")
                while data := stream.read(_BATCH_BYTES):
                    yield data, False
            except Exception as error:  # each codec has exception classes of its own
                raise FsmtError(f"cannot decompress ({error})", "get a whole copy", path) from None
            return
        read = cast(io.BufferedReader, stream).read1
        data = b""
        while part := read(_BATCH_BYTES):
            data += part
            # A writer of whole blocks is about to send another; a writer of single lines is not.
            patience = 0.005 if len(part) >= 4096 else 0
            blocked = not select.select([stream], [], [], patience)[0]
            if blocked or len(data) >= _BATCH_BYTES:
                yield data, blocked
                data = b""
        yield data, False


def _split(chunks: Iterator[tuple[bytes, bool]], file: str, encoding: str) -> Iterator[Batch]:
    decoder = codecs.getincrementaldecoder(encoding)()
    number, rest = 1, ""

    def decode(data: bytes, final: bool) -> str:
        try:
            return decoder.decode(data, final)
        except UnicodeError as error:
            line = number
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
            remedy = "name the file's encoding with --encoding"
            raise FsmtError(f"not valid {encoding}", remedy, file, line) from None

    for data, awaited in chunks:
        text = rest + decode(data, False)
        end = text.rfind("\n") + 1
        # Only a line begun in an earlier chunk can be this long.
        if (text.find("\n") if end else len(text)) > MAX_LINE:
            remedy = "split it, or check that lines end with LF"
            raise FsmtError(f"line of over {MAX_LINE:,} characters", remedy, file, number)
        whole, rest = text[:end], text[end:]
        if whole or awaited:
            yield Batch(_tidied(whole), file, number, awaited)
        number += whole.count("\n")
    if (rest := rest + decode(b"", True)) not in ("", _BOM):
        yield Batch(_tidied(rest + "\n"), file, number)


def _tidied(text: str) -> str:
    """Any line may open with a BOM, so files that were joined or cut read as their parts do."""
    # Looking for one character is many times faster than looking for two.
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    return text.removeprefix(_BOM).replace(f"\n{_BOM}", "\n") if _BOM in text else text


def encode_lines(lines: Sequence[str]) -> bytes:
    return "\n".join([*lines, ""]).encode()


@contextmanager
def filling(place: str | Path) -> Iterator[None]:
    """Say where a write ran out of room, which the system does not."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM and not error.filename:
            error.filename = str(place)
        raise


def filling_scratch() -> AbstractContextManager[None]:
    from tempfile import gettempdir

    return filling(f"{gettempdir()} (TMPDIR)")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a path to write to; the file takes the place of `path` whole, or not at all."""
    if Path(path).exists() and not Path(path).is_file() or str(path).startswith("/dev/std"):
        yield Path(path)  # a device or a pipe can only be written in place
        return
    target = Path(path).resolve()
    # The name keeps its ending, which selects the compression.
    temporary = target.with_name(f".{os.getpid()}.{Path(path).name}")
    try:
        temporary.touch()
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        with filling(path):
            yield temporary
            with temporary.open("rb") as written:
                os.fsync(written.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.filename == str(temporary):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def writing(path: str | Path) -> Iterator[Write]:
    """Yield a function that writes lines in UTF-8 and flushes them. `-` is stdout."""
    with ExitStack() as stack:
        name = "-" if path == "-" else str(stack.enter_context(replacing(path)))
        stream = stack.enter_context(_open(name, "wb"))

        def write(lines: Sequence[str] | bytes) -> None:
            data = memoryview(lines if isinstance(lines, bytes) else encode_lines(lines))
            with filling("<stdout>" if path == "-" else path):
                while data:  # an unbuffered stdout may take only a part
                    data = data[stream.write(data) :]
                if not name.endswith(_COMPRESSED):
                    stream.flush()

        yield write
