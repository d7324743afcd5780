"""Storing arrays, so that a full disk is reported as one and costs nothing already saved."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fsmt_tools import manifest
from fsmt_tools.streams import replacing


def write_array(file: BinaryIO, array: NDArray[Any]) -> None:
    """As `np.save`, whose own way with a real file fails without saying why."""
    np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)


def store_model(
    folder: Path,
    kind: str,
    version: int,
    details: dict[str, Any],
    files: Mapping[str, NDArray[Any] | bytes],
) -> None:
    """An earlier model in the folder stays whole until every new file has been written."""
    folder.mkdir(parents=True, exist_ok=True)
    manifest.check_kind(folder, kind)
    with ExitStack() as staged:
        for name, content in files.items():
            with staged.enter_context(replacing(folder / name)).open("wb") as file:
                if isinstance(content, bytes):
                    file.write(content)
                else:
                    write_array(file, content)
        with manifest.publishing(folder, kind, version, details):
            staged.close()
