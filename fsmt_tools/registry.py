"""Entry points, loaded one at a time by name, so that a broken plugin hurts only itself."""

from importlib.metadata import EntryPoint, entry_points
from typing import TypeVar

from fsmt_tools.errors import FsmtError

T = TypeVar("T")


def owner(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else "unknown"


def discover(group: str) -> dict[str, EntryPoint]:
    """The group's entries by name. A plugin cannot take the name of a built-in."""
    entries = sorted(entry_points(group=group), key=lambda e: (e.name, owner(e) == "fsmt-tools"))
    return {entry.name: entry for entry in entries}


def load(entry: EntryPoint, kind: type[T]) -> T:
    remedy = f"repair or uninstall {owner(entry)}"
    try:
        loaded = entry.load()
    except (Exception, SystemExit) as error:
        raise FsmtError(f"{entry.name} failed to load ({error!r})", remedy) from error
    if not isinstance(loaded, kind):
        raise FsmtError(f"{entry.value} is not a {kind.__name__}", remedy)
    return loaded
