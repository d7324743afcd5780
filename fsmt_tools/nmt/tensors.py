"""Writing tensors to a file, whole or not at all."""

from pathlib import Path

from safetensors.torch import save
from torch import Tensor

from fsmt_tools.streams import replacing


def write_tensors(
    path: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    # Through Python's own writing, so that a full disk is reported as it is everywhere else.
    data = save({name: t.detach().to("cpu", copy=True) for name, t in tensors.items()}, metadata)
    with replacing(path) as temporary:
        temporary.write_bytes(data)
