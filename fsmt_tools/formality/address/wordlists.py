"""The word lists in `data/address`: words under `[name]` headings, with `#` comments."""

import re
from pathlib import Path

_FOLDER = Path(__file__).parents[2] / "data" / "address"


def read_lists(language: str) -> dict[str, frozenset[str]]:
    text = re.sub("#.*", "", (_FOLDER / f"{language}.txt").read_text("utf-8"))
    sections = (section.partition("]") for section in text.split("[")[1:])
    return {name: frozenset(words.split()) for name, _, words in sections}
