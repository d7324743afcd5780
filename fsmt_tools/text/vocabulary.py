"""What training and search need of a model's pieces."""

from typing import Protocol


class Vocabulary(Protocol):
    """Ids 0, 1 and 3 are padding, the unknown piece and the end."""

    @property
    def pieces(self) -> list[str]: ...

    def encode(self, text: str, tag: str = "") -> list[int]:
        """A source, without its end."""

    def encode_target(self, text: str) -> list[int]: ...

    def decode(self, ids: list[int]) -> str: ...

    def unwritable(self) -> list[int]:
        """The ids that a translation may not contain, whatever its source."""
