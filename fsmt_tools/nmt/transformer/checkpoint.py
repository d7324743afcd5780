"""A Hugging Face folder: its settings, its tokeniser, and its weights under our names."""

import json
import pickle
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor

from fsmt_tools import untrusted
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
            untrusted.check_folder(folder)
            self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
            self.shape = Shape.of(self.config)
            own = folder / "generation_config.json"
            settings = json.loads(own.read_bytes()) if own.exists() else self.config
            self.generation = {key: value for key, value in settings.items() if value is not None}
            _check_generation(self.generation)
            ids = self.config | self.generation
            self.tokeniser = Tokeniser(folder, self.shape.vocabulary, ids)
            own_ids = (
                *self.tokeniser.start,
                *self.tokeniser.unwritable(),
                *self.tokeniser.encode(""),
            )
            for id_ in own_ids:
                untrusted.count("a special piece's id", id_, self.shape.vocabulary - 1, 0)
            # The index of a sharded model is not read, so it cannot name a file elsewhere.
            self.files = sorted(folder.glob("model*.safetensors")) or [folder / _PICKLE]
            self._pickled: dict[str, Tensor] = {}
            self._places = self._find_tensors()

    def _find_tensors(self) -> dict[str, tuple[Path, str]]:
        """By name, less the `model.` that only some of BART's checkpoints have."""
        if self.files[0].name == _PICKLE:
            if not self.files[0].exists():
                raise FsmtError("no model.safetensors", "copy the model's weights too", self.folder)
            self._pickled = _unpickle(self.files[0])
            return {key.removeprefix("model."): (self.files[0], key) for key in self._pickled}
        places: dict[str, tuple[Path, str]] = {}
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
            tables = ((name, self._table(name)) for name in ("embedding", "output", "output_bias"))
            for name, table in self.shape.check((n, t) for n, t in tables if t is not None):
                yield name, table[self.tokeniser.rows]
            yield from self.shape.check(self._layers(adapter, level))

    def _layers(self, adapter: Adapter | None, level: float) -> Iterator[tuple[str, Tensor]]:
        for ours, theirs in self.shape.names().items():
            parts = list(map(self.read, theirs))
            if adapter and ours.endswith(".weight"):
                modules = (name.removesuffix(".weight") for name in theirs)
                parts = [adapter.apply(m, w, level) for m, w in zip(modules, parts, strict=True)]
            yield ours, torch.cat(parts)

    def _table(self, name: str) -> Tensor | None:
        embedding = next(filter(self.has, _EMBEDDINGS), "lm_head.weight")
        if name == "embedding":
            return self.read(embedding)
        if name == "output":  # None if it is the embedding
            if not self.has("lm_head.weight"):
                return None
            output = self.read("lm_head.weight")
            return None if output.equal(self.read(embedding)) else output
        bias = self.has("final_logits_bias")
        return self.read("final_logits_bias")[0] if bias else torch.zeros(self.shape.vocabulary)


def _check_generation(settings: dict[str, Any]) -> None:
    """Those that the search takes up."""
    untrusted.count("num_beams", settings.get("num_beams", 1), 100)
    untrusted.number("length_penalty", settings.get("length_penalty", 1), -10, 10)
    shortest = untrusted.count("min_length", settings.get("min_length", 0), 1000, 0)
    if shortest > 1 and "max_length" in settings:
        untrusted.count("max_length", settings["max_length"], 10_000, shortest + 1)
    untrusted.count("no_repeat_ngram_size", settings.get("no_repeat_ngram_size", 0), 1000, 0)


def _unpickle(path: Path) -> dict[str, Tensor]:
    """Tensors alone, and none that claims more memory than the file has bytes."""
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > size:
                raise ValueError(f"{path.name} is compressed, as torch never leaves it")
    try:
        tensors = torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError:  # whose own message advises running the code
        cause = "is damaged, or holds code, which is never run"
        raise FsmtError(cause, "get the model as safetensors", path) from None
    if any(tensor.nbytes > size for tensor in tensors.values()):
        raise ValueError(f"{path.name} has a tensor larger than itself")
    return tensors
