"""Writing tensors to a file, whole or not at all."""

from pathlib import Path

from safetensors.torch import save
from torch import Tensor

from fsmt_tools.streams import replacing


def write_tensors(
    path: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    # safetensors refuses views, but copying a whole checkpoint would double its memory.
    whole = {name: t.detach().to("cpu", copy=_is_view(t)) for name, t in tensors.items()}
    # Through Python's own writing, so that a full disk is reported as it is everywhere else.
    data = save(whole, metadata)
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def _is_view(tensor: Tensor) -> bool:
    return tensor.untyped_storage().nbytes() != tensor.nbytes
