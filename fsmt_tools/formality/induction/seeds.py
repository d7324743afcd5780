"""Words of known formality."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import fsmt_tools
from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.terms import fold
from fsmt_tools.streams import display_name, read_batches

_SHIPPED = Path(fsmt_tools.__file__).parent / "data" / "seeds"


@dataclass(frozen=True)
class Seeds:
    style: str
    file: str
    lines: dict[str, int]  # of each word

    @classmethod
    def read(cls, style: str, path: str | None, encoding: str = "utf-8") -> "Seeds":
        """A word a line, or with no path the English list in the package."""
        if path is None:
            path, encoding = str(_SHIPPED / f"{style}.txt"), "utf-8"
        lines: dict[str, int] = {}
        for batch in read_batches([path], encoding):
            for index, line in enumerate(batch.lines):
                words = [] if line.lstrip().startswith("#") else fold(line).split()
                if len(words) > 1:
                    raise batch.error(index, f"{len(words)} words", "give one seed word a line")
                if words:
                    lines.setdefault(words[0], batch.first + index)
        if not lines:
            raise FsmtError("no seed words", "give one word a line", display_name(path))
        return cls(style, display_name(path), lines)

    def refuse_overlap(self, other: "Seeds") -> None:
        for word, line in self.lines.items():
            if word in other.lines:
                cause = f'"{word}" is among the {other.style} seeds too'
                raise FsmtError(cause, "keep it in one list", self.file, line)

    def find(self, vocabulary: Sequence[str]) -> dict[str, int]:
        """The row of each seed that is in the vocabulary."""
        rows = {word: row for row, word in enumerate(vocabulary) if word in self.lines}
        if not rows:
            remedy = (
                f"give --{self.style}-seeds in the corpus's language, lower --min-count,"
                " or put the text after the tab"
            )
            raise FsmtError(f"none of the {self.style} seeds has a vector", remedy, self.file)
        return rows
