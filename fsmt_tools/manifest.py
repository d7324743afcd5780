"""`model.json`: the file that describes a model folder, and whose presence says it is complete."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fsmt_tools import untrusted
from fsmt_tools.errors import FsmtError
from fsmt_tools.streams import replacing

MANIFEST = "model.json"
_PREVIOUS = ".previous"


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content, indent=1) + "\n", "utf-8")


def check_kind(folder: Path, kind: str) -> None:
    """Refuse to write a model over one of another kind, which no user means to do."""
    if (folder / MANIFEST).exists():
        with opening(folder, kind, None):
            pass
    else:
        untrusted.check_folder(folder)


@contextmanager
def publishing(folder: Path, kind: str, version: int, details: dict[str, Any]) -> Iterator[None]:
    """Mark the folder as incomplete while the block replaces its files, and as complete after.

    If the block fails, the model that the folder held comes back.
    """
    import shutil  # slow to import, and most commands only open models

    folder.mkdir(parents=True, exist_ok=True)
    check_kind(folder, kind)
    previous = folder / _PREVIOUS
    if (folder / MANIFEST).exists():
        shutil.rmtree(previous, ignore_errors=True)
        with suppress(OSError):  # a file system without hard links goes without this safeguard
            for name in _files(folder):
                (previous / name).parent.mkdir(parents=True, exist_ok=True)
                (previous / name).hardlink_to(folder / name)
    try:
        (folder / MANIFEST).unlink(missing_ok=True)
        yield
        write_json(folder / MANIFEST, {"kind": kind, "format": version, **details})
    except BaseException:
        for name in _files(previous) if (previous / MANIFEST).exists() else ():
            (previous / name).replace(folder / name)
        shutil.rmtree(previous, ignore_errors=True)
        raise
    shutil.rmtree(previous, ignore_errors=True)


def _files(folder: Path) -> list[Path]:
    """Those that a model may have, relative to its folder, with the manifest last."""
    paths = (path for part in ("", *untrusted.PARTS) for path in (folder / part).glob("*"))
    names = [path.relative_to(folder) for path in paths if untrusted.is_models(path)]
    return sorted(names, key=lambda name: name == Path(MANIFEST))


def unfinished(folder: Path) -> FsmtError:
    remedy = "run the command that makes it to its end"
    if (folder / _PREVIOUS / MANIFEST).exists():
        remedy += f", or use the model that it was replacing, {folder / _PREVIOUS}"
    return FsmtError(f"no {MANIFEST}, so this is not a finished model", remedy, folder)


@contextmanager
def opening(folder: Path, kind: str, newest: int | None) -> Iterator[dict[str, Any]]:
    """Yield the manifest. Whatever fails in the block is reported as damage to the model."""
    if not folder.is_dir():
        raise FsmtError("no such model folder", "check the path", folder)
    if not (folder / MANIFEST).exists():
        raise unfinished(folder)
    with reporting_damage(folder):
        untrusted.check_folder(folder)
        details = json.loads((folder / MANIFEST).read_bytes())
        if details["kind"] != kind:
            cause = (
                f"holds a {untrusted.text('kind', details['kind'], 40)} model, not a {kind} model"
            )
            raise FsmtError(cause, "name another folder", folder)
        if newest is not None and untrusted.count("format", details["format"], 10**9) > newest:
            cause = f"model format {details['format']} is newer than this program's {newest}"
            raise FsmtError(cause, "upgrade fsmt-tools", folder)
        yield details


@contextmanager
def reporting_damage(folder: Path, remedy: str = "copy it or make it again") -> Iterator[None]:
    try:
        yield
    except FsmtError as error:
        raise FsmtError(error.cause, error.remedy, error.file or folder, error.line) from None
    except MemoryError:
        raise
    except Exception as error:  # json, numpy, safetensors and torch each raise their own
        cause = f"damaged model ({type(error).__name__}: {str(error)[:200]})"
        raise FsmtError(cause, remedy, folder) from error
