"""Tables in Markdown."""

import re
from collections.abc import Iterable, Sequence
from statistics import mean

ABSENT = "-"


def plain(text: str) -> str:
    """Text that no renderer takes for markup, a link or the end of a cell."""
    return re.sub(r"[\\`*_\[\]<>|&~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(map(plain, line))} |" for line in lines)


def spread(values: Sequence[float]) -> float:
    return max(values) - min(values)


def summary(values: Sequence[float], digits: int = 2) -> str:
    """The mean over seeds, and in brackets their spread."""
    if not values:
        return ABSENT
    return f"{mean(values):z.{digits}f}" + f" ({spread(values):.{digits}f})" * (len(values) > 1)
