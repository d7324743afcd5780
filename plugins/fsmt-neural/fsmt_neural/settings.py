"""The settings of fine-tuning, apart from torch so that `--help` can show their defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    epochs: int = 4
    learning_rate: float = 2e-5
    batch_size: int = 32
    warmup: float = 0.1
    weight_decay: float = 0.01
    seed: int = 1
    device: str = "auto"
    precision: str = "auto"
