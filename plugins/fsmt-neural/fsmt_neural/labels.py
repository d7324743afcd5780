"""What a classifier's labels say about formality."""

import re
from collections.abc import Sequence

_SIGNS = {
    **dict.fromkeys("formal formality formel formell formale".split(), 1.0),
    **dict.fromkeys("informal informality informel informell informale".split(), -1.0),
    **dict.fromkeys("casual colloquial nonformal".split(), -1.0),
    **dict.fromkeys("neutral mixed semiformal".split(), 0.0),
}
_DEGREES = {
    **dict.fromkeys("very highly extremely".split(), 2.0),
    **dict.fromkeys("somewhat slightly semi".split(), 0.5),
    **dict.fromkeys("not non".split(), -1.0),
}


def label_value(label: str) -> float | None:
    """Above 0 for a formal label and below for an informal one; None if it does not say."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", label).lower())
    signs = {_SIGNS[word] for word in words if word in _SIGNS}
    if len(signs) != 1:
        return None
    value = signs.pop()
    for word in words:
        value *= _DEGREES.get(word, 1.0)
    return value


def label_values(labels: Sequence[str]) -> list[float] | None:
    """Each class's score, from -1 to 1; None unless all are known and both ends are there."""
    values = [value for value in map(label_value, labels) if value is not None]
    if len(values) < len(labels) or not min(values) < 0 < max(values):
        return None
    return [value / (max(values) if value > 0 else -min(values)) for value in values]
