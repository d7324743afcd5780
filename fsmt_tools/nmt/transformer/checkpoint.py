"""A Hugging Face folder: its settings, its tokeniser, and its weights under our names."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor

from fsmt_tools.errors import FsmtError
from fsmt_tools.manifest import reporting_damage
from fsmt_tools.nmt.transformer.adapter import Adapter
from fsmt_tools.nmt.transformer.shape import Shape
from fsmt_tools.text.tokenisers import Tokeniser

_EMBEDDINGS = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
_PICKLE = "pytorch_model.bin"


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / "config.json").exists():
            cause = "no model.json or config.json, so this is not a finished model"
            raise FsmtError(cause, "name a folder made by fsmt-train or by transformers", folder)
        with reporting_damage(folder):
            self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
            self.shape = Shape.of(self.config)
            own = folder / "generation_config.json"
            settings = json.loads(own.read_bytes()) if own.exists() else self.config
            self.generation = {key: value for key, value in settings.items() if value is not None}
            ids = self.config | self.generation
            self.tokeniser = Tokeniser(folder, self.shape.vocabulary, ids)
            self.files = sorted(folder.glob("model*.safetensors")) or [folder / _PICKLE]
            self._pickled: dict[str, Tensor] = {}
            self._places = self._find_tensors()

    def _find_tensors(self) -> dict[str, tuple[Path, str]]:
        """By name, less the `model.` that only some of BART's checkpoints have."""
        if self.files[0].name == _PICKLE:
            if not self.files[0].exists():
                raise FsmtError("no model.safetensors", "copy the model's weights too", self.folder)
            self._pickled = torch.load(self.files[0], "cpu", weights_only=True)
            return {key.removeprefix("model."): (self.files[0], key) for key in self._pickled}
        places = {}
        for path in self.files:
            with safe_open(path, "pt") as file:
                places |= {key.removeprefix("model."): (path, key) for key in file.keys()}  # noqa: SIM118
        return places

    def has(self, name: str) -> bool:
        return name.removeprefix("model.") in self._places

    def read(self, name: str) -> Tensor:
        if not self.has(name):
            raise FsmtError(f"damaged model (it lacks {name})", "copy it again", self.folder)
        path, key = self._places[name.removeprefix("model.")]
        if self._pickled:
            return self._pickled[key].to(torch.float32, copy=True)
        # Opened afresh, so that the pages of what was read before do not stay in memory.
        with safe_open(path, "pt") as file:
            return file.get_tensor(key).to(torch.float32, copy=True)

    def tensors(
        self, adapter: Adapter | None = None, level: float = 0
    ) -> Iterator[tuple[str, Tensor]]:
        """One at a time, in fp32, with the adapter merged in. Rows follow the tokeniser's ids."""
        with reporting_damage(self.folder):
            for name in "embedding", "output", "output_bias":
                if (table := self._table(name)) is not None:
                    yield name, table[self.tokeniser.rows]
            for ours, theirs in self.shape.names().items():
                parts = list(map(self.read, theirs))
                if adapter and ours.endswith(".weight"):
                    modules = (name.removesuffix(".weight") for name in theirs)
                    parts = [
                        adapter.apply(m, w, level) for m, w in zip(modules, parts, strict=True)
                    ]
                if (
                    not ours.endswith(("positions", "bias"))
                    and self.shape.size not in parts[0].shape
                ):
                    raise ValueError(f"{theirs[0]} does not have the size that config.json gives")
                yield ours, torch.cat(parts)

    def _table(self, name: str) -> Tensor | None:
        embedding = next(filter(self.has, _EMBEDDINGS), "lm_head.weight")
        if name == "embedding":
            return self.read(embedding).view(self.shape.vocabulary, self.shape.size)
        if name == "output":  # None if it is the embedding
            if not self.has("lm_head.weight"):
                return None
            output = self.read("lm_head.weight")
            return None if output.equal(self.read(embedding)) else output
        bias = self.has("final_logits_bias")
        return self.read("final_logits_bias")[0] if bias else torch.zeros(self.shape.vocabulary)
