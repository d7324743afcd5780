"""What can be set about a network, its training and its search. Imports nothing heavy."""

from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass(frozen=True)
class TrainingSettings:
    """Everything that decides the weights after a given number of updates."""

    bpe_size: int = 32000
    max_length: int = 100
    batch_size: int = 64
    optimizer: str = "adam"
    learning_rate: float = 0.001
    warmup: int = 0  # updates over which the rate rises from 0
    epochs: float | None = None  # passes over which it falls to 0, and after which the run ends
    decay: float = 0.5
    decay_patience: int = 3
    clip_norm: float = 5.0
    softmax_samples: int | None = None  # None: 2048 on a CPU, and the full softmax on a GPU
    checkpoint_every: int = 1000
    seed: int = 1


@dataclass(frozen=True)
class LstmSettings:
    """The defaults are the network of Niu, Rao and Carpuat (2018), section 4."""

    arch: ClassVar[str] = "lstm"
    training: ClassVar[TrainingSettings] = TrainingSettings()

    embedding_size: int = 512
    hidden_size: int = 512
    layers: int = 1
    bidirectional: bool = True
    attention: str = "mlp"
    attention_size: int = 512
    layer_norm: bool = True
    tie_embeddings: bool = True
    dropout: float = 0.2


@dataclass(frozen=True)
class TransformerSettings:
    """The defaults are the sizes of the base model of Vaswani et al. (2017)."""

    arch: ClassVar[str] = "transformer"
    training: ClassVar[TrainingSettings] = TrainingSettings(learning_rate=0.0005, warmup=500)

    hidden_size: int = 512
    layers: int = 6
    heads: int = 8
    feed_size: int = 2048
    dropout: float = 0.1


@dataclass(frozen=True)
class AdapterSettings:
    """Fine-tuning a pretrained model."""

    lora: bool = True  # False: train all of its weights
    rank: int = 4
    register_rank: int = 2
    registers_only: bool = False  # what untagged lines get stays as it is
    dropout: float = 0.0

    @property
    def training(self) -> TrainingSettings:
        return TrainingSettings(
            max_length=128,
            batch_size=16,
            learning_rate=0.001 if self.lora else 0.0001,
            warmup=20,
            epochs=2,
            clip_norm=1.0,
            softmax_samples=0,
            checkpoint_every=200,
        )


ARCHITECTURES: dict[str, Any] = {kind.arch: kind for kind in (LstmSettings, TransformerSettings)}


@dataclass(frozen=True)
class Stopping:
    """When training ends. Unlike the settings, these may change when a run is resumed."""

    patience: int = 8
    max_updates: int | None = None
    max_minutes: float | None = None


@dataclass(frozen=True)
class SearchSettings:
    beam: int = 5
    nbest: int = 1
    length_penalty: float = 1.0
    min_length: int = 1
    max_length: int | None = None  # None: twice the source's pieces, and 10 more
    stop_loops: bool = True
    no_repeat: int = 0  # no run of this many pieces comes twice; 0 for no such rule
    prune: float | None = None  # drop hypotheses this far below the best log probability
    positions: int = 1 << 20  # the most that the network has
