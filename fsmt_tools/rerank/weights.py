"""Weight files: Moses's `[weight]` section, after one of ours that Moses's rescorer passes over."""

import math
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.scorer import Levels, Scorer, built_in, load_scorer
from fsmt_tools.streams import display_name, read_lines

_FORMAT = 1
_OURS, _MOSES = "[formality]", "[weight]"


@dataclass(frozen=True)
class Weights:
    """With nothing set, the defaults."""

    features: dict[str, list[float]] = field(default_factory=dict)
    scorer: str | None = None
    language: str | None = None
    levels: Levels | None = None  # calibrated ones, in place of the scorer's own
    file: str | None = None

    def lines(self) -> list[str]:
        settings = {"format": _FORMAT, "scorer": self.scorer, "language": self.language}
        lines = [_OURS, *(f"{key}= {value}" for key, value in settings.items() if value)]
        if self.levels:
            lines.append(f"levels= {' '.join(map(str, self.levels))}")
        if self.features:
            lines += ["", _MOSES]
        for name, values in self.features.items():
            lines.append(f"{name}= {' '.join(f'{value:z.9g}' for value in values)}")
        return lines

    def with_scorer(self, name: str | None, language: str | None) -> tuple["Weights", Scorer]:
        """The scorer that these weights remember, or else the one asked for."""
        asked = name and _absolute(name)
        for wanted, kept in (asked, self.scorer), (language, self.language):
            if wanted and kept and wanted != kept:
                remedy = "leave out --scorer and -l, or learn again; if it moved, edit this file"
                raise FsmtError(f"made for the scorer of {kept}, not {wanted}", remedy, self.file)
        language = language or self.language
        name = asked or self.scorer or built_in(language)
        # A built-in loads faster when it is not looked up by name.
        scorer = load_scorer(None if name == built_in(language) else name, language)
        return replace(self, scorer=name, language=scorer.language), scorer


def _absolute(name: str) -> str:
    """So that the weights work from any folder. What is not a path here may be a hub's name."""
    kind, _, path = name.partition(":")
    # Unlike pathlib's, these take an unknown user and an endless name for no path at all.
    place = os.path.expanduser(path)  # noqa: PTH111
    if os.path.exists(place):  # noqa: PTH110
        return f"{kind}:{Path(place).resolve()}"
    return name.removesuffix(":")


def _numbers(text: str) -> list[float]:
    numbers = list(map(float, text.split()))
    if not numbers or not all(math.isfinite(n) and abs(n) < 1e100 for n in numbers):
        raise ValueError(text)
    return numbers


def read_weights(path: str) -> Weights:
    """One of our files, or any with a `[weight]` section, such as a whole moses.ini."""
    features: dict[str, list[float]] = {}
    weights, section = Weights(features, file=display_name(path)), ""
    for number, line in enumerate(map(str.strip, read_lines([path])), 1):
        if line.startswith("["):
            section = line
        elif line and not line.startswith("#") and section in (_OURS, _MOSES):
            try:
                label, value = line.split(maxsplit=1)
                if not label.endswith(("=", ":")) or section == _MOSES and label[:-1] in features:
                    raise ValueError(label)
                if section == _MOSES:
                    features[label[:-1]] = _numbers(value)
                else:
                    weights = _with_setting(weights, label[:-1], value)
            except ValueError:
                remedy = "give each name once, as in LM0= 0.5 -0.25"
                raise FsmtError(
                    f'cannot read "{line[:60]}"', remedy, weights.file, number
                ) from None
    if not features and not weights.levels:
        raise FsmtError(f"no weights under {_MOSES}", "make some with learn", weights.file)
    return weights


def _with_setting(weights: Weights, key: str, value: str) -> Weights:
    match key:
        case "format" if int(value) > _FORMAT:
            cause = f"weights of format {value:.20}, which is newer than this program's {_FORMAT}"
            raise FsmtError(cause, "upgrade fsmt-tools", weights.file)
        case "format":
            return weights
        case "scorer" if "\0" not in value:
            return replace(weights, scorer=_absolute(value))
        case "language" if re.fullmatch("[a-z]{2,3}", value):
            return replace(weights, language=value)
        case "levels":
            informal, neutral, formal = _numbers(value)
            if -1 <= min(informal, neutral, formal) <= max(informal, neutral, formal) <= 1:
                return replace(weights, levels=Levels(informal, neutral, formal))
    raise ValueError(key)
