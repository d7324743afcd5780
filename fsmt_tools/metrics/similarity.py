"""What a measure of likeness in meaning offers, and finding one among the plugins."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from fsmt_tools import registry
from fsmt_tools.errors import FsmtError

_USUAL = "neural"


class Similarity(Protocol):
    """It is never forked, so it may use all cores or a GPU by itself."""

    @property
    def name(self) -> str:
        """The model, as reports should name it."""

    def compare(self, firsts: Sequence[str], seconds: Sequence[str]) -> NDArray[np.float64]:
        """For each pair, up to 1 (the same meaning). Texts are untagged; a blank one gives 0."""


@runtime_checkable
class Factory(Protocol):
    """What an entry point in the group `fsmt.similarities` names."""

    def __call__(self, model: str | None) -> Similarity: ...


def load_similarity(name: str | None = None) -> Similarity:
    """`NAME[:MODEL]` for an entry point of that name; anything else is a model for fsmt-neural."""
    entries = registry.discover("fsmt.similarities")
    kind, _, model = (name or "").partition(":")
    if kind not in entries:
        kind, model = _USUAL, name or ""
    if kind not in entries:
        remedy = "install the plugin fsmt-neural: pip install ./plugins/fsmt-neural"
        raise FsmtError("comparing meanings needs a sentence encoder", remedy)
    return registry.load(entries[kind], Factory)(model or None)  # type: ignore[type-abstract]
