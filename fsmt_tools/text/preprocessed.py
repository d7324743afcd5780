"""Subwords of text that has been through Moses's steps, as in the 2018 paper."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from fsmt_tools.text.moses import Moses, Truecaser, load_truecasers, save_truecasers
from fsmt_tools.text.subwords import Subwords

_TRUECASERS = "truecasers.json"


class Steps:
    """For the source's language and the target's."""

    def __init__(self, languages: Sequence[str], truecasers: dict[str, Truecaser]) -> None:
        self.languages, self._truecasers = list(languages), truecasers
        self.source, self.target = (Moses(code, truecasers[code]) for code in languages)

    @classmethod
    def learn(cls, languages: Sequence[str], pairs: Iterable[tuple[str, str]]) -> "Steps":
        counts, rest = {code: Counter[str]() for code in languages}, iter(pairs)
        counters = [Moses(code) for code in languages]
        while block := list(islice(rest, 5000)):
            for moses, texts in zip(counters, zip(*block, strict=True), strict=True):
                counts[moses.language].update(moses.count_forms(texts))
        return cls(languages, {code: Truecaser.learn(counts[code]) for code in counts})

    @classmethod
    def load(cls, folder: Path, languages: Sequence[str]) -> "Steps":
        return cls(languages, load_truecasers(folder / _TRUECASERS, languages))

    def save(self, folder: Path) -> None:
        save_truecasers(folder / _TRUECASERS, self._truecasers)

    def digest(self) -> str:
        forms = [(code, self._truecasers[code].forms) for code in self.languages]
        return hashlib.sha256(repr(forms).encode()).hexdigest()


class Preprocessed(Subwords):
    """It takes and gives raw text, as its base class does."""

    def __init__(self, model: bytes, steps: Steps) -> None:
        super().__init__(model)
        self.steps, self.languages = steps, tuple(steps.languages)

    def __eq__(self, other: object) -> bool:
        same_steps = isinstance(other, Preprocessed) and self.steps.digest() == other.steps.digest()
        return same_steps and super().__eq__(other)

    def encode(self, text: str, tag: str = "") -> list[int]:
        return super().encode(self.steps.source.apply(text), tag)

    def encode_target(self, text: str) -> list[int]:
        return super().encode(self.steps.target.apply(text))

    def decode(self, ids: list[int]) -> str:
        return self.steps.target.undo(super().decode(ids))

    def store(self, folder: Path) -> dict[str, object]:
        self.steps.save(folder)
        return super().store(folder) | {"moses": self.steps.languages}
