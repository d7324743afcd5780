"""Writing weights back as a folder that transformers and CTranslate2's converter load."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import torch
from torch import Tensor

from fsmt_tools.manifest import write_json
from fsmt_tools.nmt.hub import SETTINGS
from fsmt_tools.nmt.tensors import write_tensors
from fsmt_tools.nmt.transformer.checkpoint import Checkpoint


def write(folder: Path, like: Checkpoint, tensors: Iterable[tuple[str, Tensor]]) -> None:
    """`tensors` have our names, and `like` gives the rest. `config.json` is written last."""
    t5, names = like.shape.family == "t5", like.shape.names()
    theirs: dict[str, Tensor] = {}
    rows = torch.tensor(like.tokeniser.rows).argsort()
    for name, tensor in tensors:
        if name in names:
            theirs |= dict(zip(names[name], tensor.chunk(len(names[name])), strict=True))
        elif name == "embedding":
            theirs["shared.weight" if t5 else "model.shared.weight"] = tensor[rows]
        elif name == "output":
            theirs["lm_head.weight"] = tensor[rows]
        elif not t5:
            theirs["final_logits_bias"] = tensor[rows][None]
    folder.mkdir(parents=True, exist_ok=True)
    for name in SETTINGS:
        (folder / name).unlink(missing_ok=True)
    for name in set(SETTINGS) - {"config.json"}:
        if (like.folder / name).exists():
            shutil.copyfile(like.folder / name, folder / name)
    write_tensors(folder / "model.safetensors", theirs, {"format": "pt"})
    types = {key: "float32" for key in ("dtype", "torch_dtype") if key in like.config}
    write_json(folder / "config.json", like.config | types)
