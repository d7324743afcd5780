"""Read the corpora that a shipped model may learn from, as clean sentences and pairs."""

import random
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from paraphrases import TOKEN, entries
from registers import NUMBERS, WORD_CLASSES, Registers, learn_classes

from fsmt_tools.streams import read_lines
from fsmt_tools.text.sentences import split_sentences

NAMES = {entry.split(":")[0]: entry.split()[1:] for entry in entries("names")}
_PLAIN = str.maketrans("’‘“”\u202f\xa0\u2009", "''\"\"   ", "\u200b\xad")
_NEGATION = re.compile(r"n't\b|\b(not|no|nope|nah|never|cannot|nothing|nobody|none|dunno)\b", re.I)
_WELL_FORMED = re.compile(r"[A-Z](?:[A-Za-z0-9'$%-]|,? (?![ ,])|(?<=\d)[.,:](?=\d))*\w[.?!]")
# Words of the dictionary that in chat are nearly always slips.
_SLIPS = set("i im cant wont ill id its lets u r n s t d m e o k y da lol ya em".split())


def tidy(text: str) -> str:
    return " ".join(text.translate(_PLAIN).split())


def rows(path: Path) -> list[list[str]]:
    return [[tidy(field) for field in line.split("\t")] for line in read_lines([str(path)])]


def is_rude(text: str) -> bool:
    return not WORD_CLASSES["RUDE"].isdisjoint(TOKEN.findall(text.lower()))


def digits(text: str) -> list[str]:
    return sorted(re.findall(r"\d", text))


def same_facts(one: str, other: str) -> bool:
    """Whether two English sentences have the same names, numbers and negation."""

    def names(text: str) -> set[str]:
        return set(re.findall(r"(?<=[\w,] )(?!I\b|OK|TV)[A-Z][a-z]+", text.lower()[:1] + text[1:]))

    def numbers(text: str) -> set[str]:
        return set(NUMBERS.split()).intersection(TOKEN.findall(text.lower()))

    return (
        all(name.lower() in b.lower() for a, b in ((one, other), (other, one)) for name in names(a))
        and (digits(one), numbers(one)) == (digits(other), numbers(other))
        and bool(_NEGATION.search(one)) == bool(_NEGATION.search(other))
    )


class Corpora:
    def __init__(self, data: Path, loose: bool = True) -> None:
        self.data = data
        self.tatoeba = rows(data / "fr-en/tatoeba.train.tsv.xz")
        english = [english for _, english in self.tatoeba]
        self.registers = Registers(learn_classes(english), loose)
        self.europarl = rows(data / "fr-en/europarl.train.tsv.xz")
        edited = " ".join(english + [english for _, english in self.europarl[:40_000]])
        self._known = (set(TOKEN.findall(edited)) - _SLIPS) | {"its", "gonna", "wanna", "kinda"}
        self.sentences = cache(self._sentences)

    def is_clean(self, text: str) -> bool:
        """Whether it is spelt and punctuated as an editor would leave it."""
        if not _WELL_FORMED.fullmatch(text) or re.search(
            r"\b[A-Z]{4}|\b[Ii]ts (a|not|the)\b", text
        ):
            return False
        first, *rest = TOKEN.findall(text)
        return (
            (first.lower() in self._known or first in self._known)
            and first not in ("Its", "Im", "Lets", "Ill", "Cant", "Lol")
            and all(word in self._known or not word[0].islower() for word in rest)
            and not is_rude(text)
        )

    def _sentences(self, name: str) -> list[list[str]]:
        """Each text's runs of clean sentences."""
        chance, runs = random.Random(1), []
        path = self.data / (f"{name}.tsv" if "/" in name else f"english/{name}.tsv.xz")
        everyone = [name for names in NAMES.values() for name in names]
        for *_, text in rows(path):
            run: list[str] = []
            named = re.sub(r"\[NAME\]", lambda _: chance.choice(everyone), text)
            for sentence in [*split_sentences(named)[::2], ""]:
                if self.is_clean(sentence):
                    run.append(sentence)
                elif run:
                    runs.append(run)
                    run = []
        return runs


def of_length(texts: Iterable[str], least: int, most: int) -> list[str]:
    return [text for text in dict.fromkeys(texts) if least <= len(text.split()) <= most]
