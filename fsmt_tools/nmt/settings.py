"""What can be set about a network, its training and its search. Imports nothing heavy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LstmSettings:
    """The defaults are the network of Niu, Rao and Carpuat (2018), section 4."""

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
class TrainingSettings:
    """Everything that decides the weights after a given number of updates."""

    bpe_size: int = 32000
    max_length: int = 100
    batch_size: int = 64
    optimizer: str = "adam"
    learning_rate: float = 0.001
    decay: float = 0.5
    decay_patience: int = 3
    clip_norm: float = 5.0
    softmax_samples: int | None = None  # None: 2048 on a CPU, and the full softmax on a GPU
    checkpoint_every: int = 1000
    seed: int = 1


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
