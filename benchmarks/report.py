"""Results, and their table."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Result:
    """One system at one setting: named figures with the speed first, or why there are none."""

    system: str
    setting: str
    figures: dict[str, float] = field(default_factory=dict)
    error: str = ""

    @property
    def label(self) -> str:
        """The name of the row."""
        return f"{self.system} {self.setting}".strip()

    @property
    def speed(self) -> float:
        """The first figure."""
        return next(iter(self.figures.values()))


def format_table(results: Sequence[Result], ours: str) -> str:
    """Lay out the figures, with each speed as a multiple of each peer's best."""
    failures = [f"{result.label}: FAILED" for result in results if result.error]
    timed = [result for result in results if not result.error]
    if not timed:
        return "\n".join(failures)
    peers = dict.fromkeys(result.system for result in timed if result.system != ours)
    best = {peer: max(r.speed for r in timed if r.system == peer) for peer in peers}
    rows = [["", *timed[0].figures, *(f"x best {peer}" for peer in best)]]
    for result in timed:
        figures = [f"{figure:.1f}" for figure in result.figures.values()]
        ratios = [f"{result.speed / speed:.2f}" for speed in best.values()]
        rows.append([result.label, *figures, *ratios])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, row, widths)]) for name, *row in rows]
    return "\n".join(lines + failures)
