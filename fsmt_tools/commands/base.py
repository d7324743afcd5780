"""What commands share, plugins' included: error reporting, verbs and the usual options."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NoReturn, TypeVar

import click

from fsmt_tools.errors import FsmtError
from fsmt_tools.parallel import ordered_map
from fsmt_tools.streams import NO_ROOM, Batch, encode_lines, writing

F = TypeVar("F", bound=Callable[..., Any])

SETTINGS = {"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 100}
# Opening the file reports what is wrong with it, as bad data and not as bad usage.
FILE = click.Path(allow_dash=True, readable=False)


class Command(click.Command):
    """A command that keeps the contract on errors and signals, and may have verbs like `learn`."""

    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__(name, context_settings=dict(SETTINGS), **settings)
        self.program = f"fsmt-{name}"
        self.verbs: dict[str, Command] = {}

    def verb(self, function: Callable[..., None]) -> "Command":
        verb = self.verbs[function.__name__] = command(function)
        verb.program = self.program
        return verb

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **extra: Any,
    ) -> click.Context:
        if args and args[0] in self.verbs:
            name = f"{info_name} {args[0]}"
            return self.verbs[args[0]].make_context(name, args[1:], parent, **extra)
        return super().make_context(info_name, args, parent, **extra)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.verbs:
            with formatter.section("Verbs"):
                formatter.write_dl([(n, v.get_short_help_str(80)) for n, v in self.verbs.items()])
        super().format_epilog(ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        with reporting(self.program):
            return click.Command.invoke(ctx.command, ctx)


def command(function: Callable[..., None]) -> Command:
    return click.command(function.__name__.replace("_", "-"), cls=Command)(function)


@contextmanager
def reporting(program: str) -> Iterator[None]:
    """Turn faults into one line and status 1, and signals into a tidy, silent death."""

    def interrupt(number: int, _: FrameType | None) -> None:
        raise KeyboardInterrupt(number)

    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # nohup has it ignored
        signal.signal(signal.SIGHUP, interrupt)
    try:
        yield
    except BrokenPipeError:
        _die_of(signal.SIGPIPE)
    except KeyboardInterrupt as interruption:
        _die_of(interruption.args[0] if interruption.args else signal.SIGINT)
    except FsmtError as error:
        _fail(program, error)
    except MemoryError:
        _fail(program, FsmtError("out of memory", "use less input or smaller settings"))
    except OSError as error:
        remedy = "check the path" if error.filename else "check the disk and the output"
        if error.errno in NO_ROOM:
            remedy = "make room, or write elsewhere"
        # Output still in the buffer would fail again, noisily, when Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _fail(program, FsmtError(error.strerror or str(error), remedy, error.filename))


def _die_of(number: int) -> NoReturn:
    """Shells and Make stop their own work only when a child died of the signal itself."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)


def _fail(program: str, error: FsmtError) -> NoReturn:
    _tell(f"{program}: {' '.join(str(error).splitlines())}")
    sys.exit(1)


def collect_rarely() -> None:
    """Imports and batches make many objects but few cycles, none worth finding at the exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def tune_for_text() -> None:
    """Settings for a process that only filters text. They must come before numpy is imported."""
    # Work is spread over processes, so these threads would only be slow to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_rarely()
    # Once a block this large has been freed, glibc keeps smaller ones for the next batch.
    bytes(30_000_000)


def note(message: str) -> None:
    """Tell the user something on stderr, under the running command's name."""
    running = click.get_current_context().command
    _tell(f"{getattr(running, 'program', running.name)}: {message}")


def _tell(line: str) -> None:
    click.echo(line.encode(errors="backslashreplace"), err=True)  # bytes ignore the locale


def _known_encoding(_context: click.Context, _parameter: click.Parameter, name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name} is not a text encoding") from None
    return name


encoding_option = click.option(
    "--encoding",
    default="utf-8",
    metavar="NAME",
    callback=_known_encoding,
    help="Of the input. Output is always UTF-8.",
)
output_option = click.option(
    "-o", "--output", default="-", type=FILE, help="Write this file, whole or not at all."
)


def input_options(function: F) -> F:
    """FILE arguments, standard input if there are none, and their encoding."""
    files = click.argument("files", nargs=-1, type=FILE, callback=lambda _c, _p, v: v or ("-",))
    return files(encoding_option(function))


def filter_options(function: F) -> F:
    return input_options(output_option(function))


def check_stdin(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise click.UsageError("standard input can be read only once")


def run_filter(
    convert: Callable[[Batch], list[str]], batches: Iterable[Batch], output: str
) -> None:
    """Write what `convert` makes of each batch, on all cores when the input is large."""

    def as_block(batch: Batch) -> bytes:
        # Bytes cross between processes far faster than lines would.
        return encode_lines(convert(batch) if batch.lines else [])

    with writing(output) as write:
        for block in ordered_map(as_block, batches, lambda batch: batch.awaited):
            write(block)
