"""Low-rank updates: one for all text and one for each register, stored as PEFT stores them.

At a formality level x, a layer's weight is W + shared + max(x, 0) formal + max(-x, 0) informal.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from fsmt_tools import untrusted
from fsmt_tools.manifest import write_json
from fsmt_tools.nmt.tensors import write_tensors

BLOCKS = ("shared", "formal", "informal")
_FOLDERS = {"shared": ".", "formal": "formal", "informal": "informal"}
_CONFIG, _WEIGHTS = "adapter_config.json", "adapter_model.safetensors"

Factors = tuple[Tensor, Tensor]  # down [rank, inputs] and up [outputs, rank]


def gates(levels: Tensor) -> Tensor:
    """How much of each block applies: [...] to [..., blocks]."""
    return torch.stack([torch.ones_like(levels), levels.clamp(min=0), (-levels).clamp(min=0)], -1)


@dataclass(frozen=True)
class Adapter:
    blocks: dict[str, dict[str, Factors]]  # by block, then by the checkpoint's module

    def apply(self, module: str, weight: Tensor, level: float) -> Tensor:
        for name, gate in zip(BLOCKS, gates(torch.tensor(level)).tolist(), strict=True):
            if gate and module in self.blocks.get(name, ()):
                down, up = self.blocks[name][module]
                weight = torch.addmm(weight, up.float(), down.float(), alpha=gate)
        return weight

    def rank(self, block: str) -> int:
        return max((len(down) for down, _ in self.blocks.get(block, {}).values()), default=0)

    def save(self, folder: Path, base: str, revision: str | None) -> None:
        for name, modules in self.blocks.items():
            place = folder / _FOLDERS[name]
            place.mkdir(exist_ok=True)
            tensors = {
                _key(module, letter): factor.half().contiguous()
                for module, factors in modules.items()
                for letter, factor in zip("AB", factors, strict=True)
            }
            write_tensors(place / _WEIGHTS, tensors)
            config = {
                "peft_type": "LORA",
                "task_type": "SEQ_2_SEQ_LM",
                "base_model_name_or_path": base,
                "revision": revision,
                "r": self.rank(name),
                "lora_alpha": self.rank(name),
                "target_modules": sorted({module.rpartition(".")[2] for module in modules}),
            }
            write_json(place / _CONFIG, config)

    @classmethod
    def load(cls, folder: Path, names: list[str], modules: list[str]) -> "Adapter":
        blocks = {}
        for name in names:
            config = json.loads((folder / _FOLDERS[name] / _CONFIG).read_bytes())
            rank = untrusted.count("r", config["r"], 1 << 12)
            scale = untrusted.number("lora_alpha", config["lora_alpha"], 0, 1e6) / rank
            tensors = load_file(folder / _FOLDERS[name] / _WEIGHTS)
            blocks[name] = {
                module: (tensors[_key(module, "A")], tensors[_key(module, "B")] * scale)
                for module in modules
            }
            if any((len(down), up.shape[1]) != (rank, rank) for down, up in blocks[name].values()):
                raise ValueError(f"the {name} weights are not of rank {rank}")
        return cls(blocks)


def files(folder: Path, names: list[str]) -> list[Path]:
    return [folder / _FOLDERS[name] / file for name in names for file in (_CONFIG, _WEIGHTS)]


def _key(module: str, letter: str) -> str:
    return f"base_model.model.{module}.lora_{letter}.weight"
