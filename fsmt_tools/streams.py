"""The stream contract: how every command reads lines and writes its output."""

import codecs
import io
import os
import select
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, cast

from fsmt_tools.errors import FsmtError

MAX_LINE = 10_000_000  # characters
_BATCH_BYTES = 1 << 19
_COMPRESSED = (".gz", ".xz", ".bz2", ".zst")

Write = Callable[[Sequence[str]], None]


@dataclass(frozen=True)
class Batch:
    """Consecutive lines of one file, without their line ends."""

    lines: list[str]
    file: str = "<text>"
    first: int = 1
    # Nothing more has arrived, so whoever wrote these lines may be waiting for the answers.
    awaited: bool = False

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
    number, rest, started = 1, "", False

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
        if text and not started:
            text, started = text.removeprefix("\ufeff"), True
        *lines, rest = text.replace("\r\n", "\n").split("\n")
        # Only a line begun in an earlier chunk can be this long.
        if len(lines[0] if lines else rest) > MAX_LINE:
            raise FsmtError(f"line of over {MAX_LINE:,} characters", "split it", file, number)
        if lines or awaited:
            yield Batch(lines, file, number, awaited)
        number += len(lines)
    if rest := rest + decode(b"", True):
        yield Batch([rest.removesuffix("\r")], file, number)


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
            shutil.copymode(target, temporary)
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

        def write(lines: Sequence[str]) -> None:
            data = memoryview("\n".join([*lines, ""]).encode())
            while data:  # an unbuffered stdout may take only a part
                data = data[stream.write(data) :]
            if not name.endswith(_COMPRESSED):
                stream.flush()

        yield write
