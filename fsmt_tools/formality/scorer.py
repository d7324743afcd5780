"""What a formality scorer offers, and finding one by name."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.errors import FsmtError

DEFAULT_LANGUAGE = "en"


class Levels(NamedTuple):
    """A scorer's typical scores for text of each kind."""

    informal: float
    neutral: float
    formal: float


class Cue(NamedTuple):
    """A stretch of a text, and how far it moved the score towards formal."""

    start: int
    end: int
    weight: float


class Scorer(Protocol):
    """One that runs on all cores by itself, or cannot be forked, also sets `parallel = True`."""

    @property
    def language(self) -> str:
        """A lower-case ISO 639 code."""

    @property
    def levels(self) -> Levels: ...

    def score(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """From -1 (informal) to 1 (formal). Texts are untagged and NFC; a blank one scores 0."""


@runtime_checkable
class Explaining(Protocol):
    def explain(self, text: str) -> list[Cue]:
        """The cues in the text, in order and not overlapping."""


@runtime_checkable
class Categorical(Explaining, Protocol):
    """A scorer of marked forms, such as du and Sie, of which one wrong one is a fault."""

    def extremes(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """[texts, 2]: the scores of each text's least and most formal form, or 0 with none."""


@runtime_checkable
class Factory(Protocol):
    """What an entry point in the group `fsmt.scorers` names."""

    def __call__(self, path: str | None, language: str | None) -> Scorer:
        """`path` follows the colon in `NAME:PATH`, and `language` is the one asked for, if any."""


def built_in(language: str | None) -> str:
    """The name of the scorer that a language has by default."""
    return "ratings" if language in (None, DEFAULT_LANGUAGE) else "address"


def load_scorer(name: str | None = None, language: str | None = None) -> Scorer:
    """The scorer `NAME[:PATH]`, or else the built-in one for the language."""
    if name is None:
        # Scanning the entry points would be a fifth of the time that one line takes.
        return import_module(f"fsmt_tools.formality.{built_in(language)}").load(None, language)
    from fsmt_tools import registry, untrusted
    from fsmt_tools.manifest import reporting_damage

    kind, _, path = name.partition(":")
    entries = registry.discover("fsmt.scorers")
    if kind not in entries:
        remedy = f"choose among {', '.join(entries)}, or install the plugin that has it"
        raise FsmtError(f"there is no scorer called {kind}", remedy)
    try:
        # The shell leaves a tilde after the colon alone.
        path = str(Path(path).expanduser()) if path.startswith("~") else path
    except RuntimeError:
        raise FsmtError("there is no such user", "check the path", path) from None
    scorer = registry.load(entries[kind], Factory)(path or None, language)  # type: ignore[type-abstract]
    with reporting_damage(Path(path or kind)):  # these two may come from a stranger's file
        untrusted.text("language", scorer.language, 20)
        for level in scorer.levels:
            untrusted.number("a level", level, -10, 10)
    if language and scorer.language != language:
        cause = f"the scorer {name} is for {scorer.language}, not {language}"
        raise FsmtError(cause, "change -l or --scorer")
    return scorer
