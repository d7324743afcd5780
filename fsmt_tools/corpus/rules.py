"""The reasons for dropping a pair, and the limits that decide them."""

from collections.abc import Callable
from dataclasses import dataclass

# A pair is counted under the first that applies.
REASONS = (
    "empty",
    "untranslated",
    "short",
    "long",
    "ratio",
    "overlap",
    "duplicate",
    "near-duplicate",
    "divergent",
    "leak",
)

# Is told a reason and the pairs dropped for it.
Drop = Callable[[str, list[str]], None]


@dataclass(frozen=True)
class Rules:
    min_length: int = 1
    max_length: int = 100
    max_ratio: float = 9.0
    unit: str = "words"
    duplicates: str = "normalized"
    keep_untranslated: bool = False
