"""`model.json`: the file that describes a model folder, and whose presence says it is complete."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fsmt_tools.errors import FsmtError
from fsmt_tools.streams import replacing

MANIFEST = "model.json"


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content, indent=1) + "\n", "utf-8")


def check_kind(folder: Path, kind: str) -> None:
    """Refuse to write a model over one of another kind, which no user means to do."""
    if (folder / MANIFEST).exists():
        with opening(folder, kind, None):
            pass


@contextmanager
def publishing(folder: Path, kind: str, version: int, details: dict[str, Any]) -> Iterator[None]:
    """Mark the folder as incomplete while the block writes its files, and as complete after."""
    folder.mkdir(parents=True, exist_ok=True)
    check_kind(folder, kind)
    (folder / MANIFEST).unlink(missing_ok=True)
    yield
    write_json(folder / MANIFEST, {"kind": kind, "format": version, **details})


@contextmanager
def opening(folder: Path, kind: str, newest: int | None) -> Iterator[dict[str, Any]]:
    """Yield the manifest. Whatever fails in the block is reported as damage to the model."""
    if not folder.is_dir():
        raise FsmtError("no such model folder", "check the path", folder)
    if not (folder / MANIFEST).exists():
        cause = f"no {MANIFEST}, so this is not a finished model"
        raise FsmtError(cause, "run the command that makes it to its end", folder)
    with reporting_damage(folder):
        details = json.loads((folder / MANIFEST).read_bytes())
        if details["kind"] != kind:
            cause = f"holds a {details['kind']} model, not a {kind} model"
            raise FsmtError(cause, "name another folder", folder)
        if newest is not None and details["format"] > newest:
            cause = f"model format {details['format']} is newer than this program's {newest}"
            raise FsmtError(cause, "upgrade fsmt-tools", folder)
        yield details


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except FsmtError as error:
        raise FsmtError(error.cause, error.remedy, error.file or folder, error.line) from None
    except MemoryError:
        raise
    except Exception as error:  # json, numpy, safetensors and torch each raise their own
        cause = f"damaged model ({type(error).__name__}: {str(error)[:200]})"
        raise FsmtError(cause, "copy it or make it again", folder) from error
