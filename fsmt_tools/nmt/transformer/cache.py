"""Pretrained weights in int8, kept on disk so that only a model's first use pays for them."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt import hardware, linear
from fsmt_tools.streams import replacing

_VERSION = 1  # of what `_quantised` makes
_MOST_BYTES = 4 << 30


def int8_weights(
    sources: Iterable[Path], variant: str, make: Callable[[], Iterable[tuple[str, Tensor]]]
) -> Mapping[str, Tensor]:
    """`make`'s tensors with their matrices quantised. They depend on `sources` and `variant`."""
    # Not the time of modification, which an archive can give two models alike.
    stats = [
        (str(path.resolve()), path.stat().st_size, path.stat().st_ctime_ns) for path in sources
    ]
    key = repr((_VERSION, hardware.has_int8_products(), stats, variant)).encode()
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fsmt-tools", "int8")
    path = folder / f"{hashlib.sha256(key).hexdigest()[:32]}.safetensors"
    with suppress(OSError, SafetensorError):
        stored = _Stored(path)
        with suppress(OSError):
            path.touch()  # recently used
        return stored
    tensors = dict(_quantised(make()))
    # With no room or no right to write, it is only slower.
    with suppress(OSError, SafetensorError, FsmtError):
        folder.mkdir(parents=True, exist_ok=True)
        _make_room(folder)
        with replacing(path) as temporary:
            save_file(tensors, temporary)
        return _Stored(path)
    return tensors


def _quantised(tensors: Iterable[tuple[str, Tensor]]) -> Iterator[tuple[str, Tensor]]:
    for name, tensor in tensors:
        if name.endswith(".weight") and tensor.dim() == 2:
            parts = name, name.removesuffix("weight") + "scales"
            yield from zip(parts, linear.quantise(tensor), strict=True)
        else:
            yield name, tensor.to(torch.bfloat16) if name == "embedding" else tensor


def _make_room(folder: Path) -> None:
    total = 0
    for path in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime):
        total += path.stat().st_size
        if total > _MOST_BYTES:
            path.unlink()


class _Stored(Mapping[str, Tensor]):
    """Matrices are read through a mapping of their own, which goes when they have been packed."""

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, safe_open(path, "pt")
        self._names = self._file.keys()

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._names:
            raise KeyError(name)
        if self._file.get_slice(name).get_dtype() != "I8":
            return self._file.get_tensor(name)
        with safe_open(self._path, "pt") as file:
            return file.get_tensor(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
