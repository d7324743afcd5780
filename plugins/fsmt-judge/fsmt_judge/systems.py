"""The outputs to be judged: a file of pairs for each system, matched line for line."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fsmt_judge.study import TRANSLATION
from fsmt_tools.errors import FsmtError
from fsmt_tools.metrics.outputs import bare
from fsmt_tools.streams import display_name, read_batches
from fsmt_tools.text.records import choose_field, pairs, refuse_other_formats

MAX_TEXT = 10_000  # characters; a spreadsheet's cell is cut at 32,767


class System(NamedTuple):
    task: str
    name: str
    pairs: list[tuple[str, str]]  # informal and formal output, or source and rewrite


def check_length(texts: Iterable[str], file: str, line: int) -> None:
    if any(len(text) > MAX_TEXT for text in texts):
        raise FsmtError(f"a text of over {MAX_TEXT:,} characters", "shorten it", file, line)


def read_systems(task: str, files: Sequence[tuple[str, str]], encoding: str) -> list[System]:
    """`files` are names and paths."""
    systems: list[System] = []
    for name, path in files:
        file = display_name(path)
        if any(name == system.name for system in systems):
            raise FsmtError(f"two systems are called {name}", "name them, as NAME=FILE", file)
        systems.append(System(task, name, _read_pairs(task, path, encoding)))
        _check_aligned(systems[0], systems[-1], file)
    return systems


def read_references(path: str, encoding: str, count: int) -> list[str]:
    """Each line's last field, so a test set of pairs will do."""
    batches = refuse_other_formats(read_batches([path], encoding))
    texts = [bare(text) for batch in batches for text in choose_field(batch, None)]
    if len(texts) < count or any(texts[count:]):
        cause = f"{len(texts)} lines, but the outputs have {count}"
        raise FsmtError(cause, "give files that match line for line", display_name(path))
    for line, text in enumerate(texts, 1):
        check_length([text], display_name(path), line)
    return texts


def _read_pairs(task: str, path: str, encoding: str) -> list[tuple[str, str]]:
    layout = "informal output<TAB>formal output" if task == TRANSLATION else "source<TAB>output"
    remedy = f"give {layout}, as `paste` joins two files"
    found = []
    for batch in refuse_other_formats(read_batches([path], encoding)):
        try:
            found += [(bare(left), bare(right)) for left, right in pairs(batch)]
        except FsmtError as error:
            raise FsmtError(error.cause, remedy, error.file, error.line) from None
    if not any(map(any, found)):
        raise FsmtError("no text here", remedy, display_name(path))
    for line, pair in enumerate(found, 1):
        check_length(pair, display_name(path), line)
    return found


def _check_aligned(model: System, system: System, file: str) -> None:
    """Either may have spare blank lines at its end."""
    shared = min(len(model.pairs), len(system.pairs))
    if any(map(any, model.pairs[shared:] + system.pairs[shared:])):
        cause = f"{len(system.pairs)} lines, but {model.name} has {len(model.pairs)}"
        raise FsmtError(cause, "give files that match line for line", file)
    if system.task != TRANSLATION:
        for line, (ours, theirs) in enumerate(zip(system.pairs, model.pairs, strict=False), 1):
            if ours[0] != theirs[0]:
                cause = f"the source is not that of {model.name}"
                raise FsmtError(cause, "give source<TAB>output on one test set", file, line)
