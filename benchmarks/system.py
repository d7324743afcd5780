"""What the driver asks of a translation system."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from programs import Finished
from workload import Pair

BEAM_SIZE = 5


@dataclass(frozen=True)
class Pass:
    """One pass over the training sample, as the system's own log reports it."""

    tokens: float
    seconds: float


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
        """Save a barely trained model to decode with."""

    def decode(self, sources: Sequence[str], length: int, setting: str) -> Finished:
        """Write `length` pieces for each source with the model from `build`."""
