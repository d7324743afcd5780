"""What the driver asks of a translation system."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from workload import Pair, count_pieces, split_lines

BEAM_SIZE = 5


@dataclass(frozen=True)
class Pass:
    """One pass over the training sample, as the system's own log reports it."""

    tokens: float
    seconds: float


@dataclass(frozen=True)
class Decoded:
    """The number of pieces in each translation, and the wall time of the whole command."""

    lengths: list[int]
    seconds: float

    @classmethod
    def from_pieces(cls, output: str, seconds: float) -> "Decoded":
        """Count the pieces in each line of a system's output."""
        return cls([count_pieces(line) for line in split_lines(output)], seconds)


class System(Protocol):
    """A toolkit, set up with the common network. A setting is a line of its own options."""

    name: str
    train_settings: Sequence[str]
    decode_settings: Sequence[str]

    def versions(self) -> str:
        """Name the toolkit's release and its torch."""

    def train(self, pairs: Sequence[Pair], passes: int, setting: str) -> Pass:
        """Train a new model and report the last pass."""

    def build(self, pairs: Sequence[Pair]) -> None:
        """Save a model to decode with, after one update on the whole corpus."""

    def decode(self, sources: Sequence[str], length: int, setting: str) -> Decoded:
        """Write `length` pieces for each source with the model from `build`."""
