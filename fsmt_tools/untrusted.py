"""Checks on a model from a stranger: that it stays in its folder, and that its numbers are sane."""

import os
import stat
from pathlib import Path
from typing import Any

from fsmt_tools.errors import FsmtError

_PACKAGE = Path(__file__).parent
# The names that models use. Whatever else is in a folder is its owner's, and is never opened.
_ARRAYS = (".safetensors", ".npy", ".bin", ".ids")
_TEXTS = (".json", ".jsonl", ".jinja", ".model", ".spm", "merges.txt", "vocab.txt", ".lock")
PARTS = ("formal", "informal", "base")
_FOLDERS = (*PARTS, ".training", ".incoming", ".previous")
_MOST_TEXT = 500_000_000  # bytes of a file that is parsed whole


def check_folder(folder: Path) -> None:
    """Refuse links that lead out of the folder, devices, pipes and endless files."""
    home = Path(os.path.realpath(folder))
    # Some installers link every file of a package to a store of their own.
    if not Path(os.path.normpath(folder)).is_relative_to(_PACKAGE):
        _check_entries(folder, [home, *_hub_stores(home)], 2)


def is_models(path: Path) -> bool:
    """Whether a model could have a file of this name."""
    return path.name.endswith(_ARRAYS + _TEXTS) and not path.name.startswith(".")


def _hub_stores(folder: Path) -> list[Path]:
    """The Hugging Face cache links each `models--NAME/snapshots/COMMIT` to files kept in these."""
    for parent in folder.parents:
        if parent.name == "snapshots" and parent.parent.name.startswith("models--"):
            return [parent.parent / "blobs", parent.parent.parent / "blobs"]
    return []


def _check_entries(folder: Path, allowed: list[Path], depth: int) -> None:
    for path in folder.iterdir():
        if not (path.name.endswith(_ARRAYS + _TEXTS) or path.name in _FOLDERS and path.is_dir()):
            continue
        if not any(map(Path(os.path.realpath(path)).is_relative_to, allowed)):
            remedy = "if you trust it, copy the folder with cp -rL"
            raise FsmtError("is a link that leads out of the model's folder", remedy, path)
        if not path.exists():  # a broken link, or another process's file that has just gone
            continue
        status = path.stat()
        if path.name in _FOLDERS:
            if depth:
                _check_entries(path, allowed, depth - 1)
        elif not stat.S_ISREG(status.st_mode):
            raise FsmtError("is not an ordinary file", "copy the model again", path)
        elif status.st_size > _MOST_TEXT and not path.name.endswith((*_ARRAYS, ".jsonl")):
            raise FsmtError(f"has over {_MOST_TEXT:,} bytes", "copy the model again", path)


def count(name: str, value: Any, most: int, least: int = 1) -> int:
    """Like the two below, it raises the ValueError that `manifest` reports as damage."""
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"{name} is not a whole number from {least} to {most:,}")
    return value


def number(name: str, value: Any, least: float, most: float) -> float:
    if not isinstance(value, int | float) or not least <= value <= most:
        raise ValueError(f"{name} is not a number from {least} to {most}")
    return value


def text(name: str, value: Any, longest: int) -> str:
    if not isinstance(value, str) or len(value) > longest:
        raise ValueError(f"{name} is not a text of at most {longest:,} characters")
    value.encode()  # JSON can spell half a surrogate pair
    return value
