"""Fitting real text to the characters that a model knows."""

import re

from fsmt_tools.text.spans import Span

# Typographic forms, to be read as the plain ones by a model that never saw them.
_PLAIN = {"’": "'", "‘": "'", "“": '"', "”": '"', "„": '"', "«": '"', "»": '"', "…": "..."}
_PLAIN |= {"–": "-", "—": "-", "\xa0": " ", "\u202f": " ", "\u2009": " "}
# Letters of ordinary words that are often typed without, so that a model knows that spelling.
_SIMPLE = {"œ": "oe", "Œ": "Oe", "æ": "ae", "ï": "i", "ë": "e", "ÿ": "y"}
# Of a script that puts spaces between words.
_SPACED_LETTER = r"(?:(?=\w)[\x00-\u07ff\u1e00-\u1fff])"
_SPACED_WORD = re.compile(rf"{_SPACED_LETTER}+|\S")
_ENDLESS_WORD = re.compile(rf"{_SPACED_LETTER}{{80,}}")


class Alphabet:
    def __init__(self, characters: str | None, risky: re.Pattern[str]) -> None:
        """None stands for all characters. `risky` matches other text that is better copied."""
        self._all, self._risky = characters is None, risky
        self._known = known = frozenset((characters or "") + " .!?")

        def table(forms: dict[str, str]) -> dict[int, str]:
            usable = (old for old, new in forms.items() if known.issuperset(new))
            return {ord(old): forms[old] for old in usable if old not in known and not self._all}

        capitals = {c.upper(): c for c in known if len(c.upper()) == 1}
        self._plain, self._simple = table(_PLAIN), table(capitals | _SIMPLE)
        self._readable = known | set(map(chr, self._plain | self._simple))

    def unreadable(self, text: str) -> list[Span]:
        """What the model would garble: unknown characters, endless words and risky text."""
        spans = [m.span() for kind in (self._risky, _ENDLESS_WORD) for m in kind.finditer(text)]
        if not self._all and not self._readable.issuperset(text):
            words = _SPACED_WORD.finditer(text)
            spans += [word.span() for word in words if not self._readable.issuperset(word[0])]
        return spans

    def respell(self, text: str) -> tuple[str, dict[str, str]]:
        """The text in known characters, and how each respelt word was written."""
        if self._known.issuperset(text):
            return text, {}
        words = {word.translate(self._simple): word for word in _SPACED_WORD.findall(text)}
        text = text.translate(self._plain | self._simple)
        return text, {simple: word for simple, word in words.items() if simple != word}
