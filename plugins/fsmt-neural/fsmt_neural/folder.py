"""Writing a model folder whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fsmt_tools.errors import FsmtError
from fsmt_tools.manifest import MANIFEST, opening, write_json

_KIND, _FORMAT = "neural", 1


def _check_replaceable(folder: Path) -> None:
    """Only an earlier model of ours is replaced, and only if nothing else would go with it."""
    names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if MANIFEST in names:
        with opening(folder, _KIND, None) as details:
            names -= {MANIFEST, *details["files"]}
    if names:
        cause = f"holds {min(names)}, which `fsmt-neural learn` did not write"
        raise FsmtError(cause, "name a new folder", folder)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of `folder` if the block ends well."""
    _check_replaceable(folder)
    target = folder.resolve()
    new, old = (target.with_name(f".{os.getpid()}.{age}.{target.name}") for age in ("new", "old"))
    new.mkdir(parents=True)
    try:
        yield new
        files = sorted(path.name for path in new.iterdir())
        write_json(new / MANIFEST, {"kind": _KIND, "format": _FORMAT, "files": files})
        _check_replaceable(folder)  # training is long enough for someone to have used it
        if target.exists():
            target.rename(old)
        new.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for leftover in new, old:
            shutil.rmtree(leftover, ignore_errors=True)
