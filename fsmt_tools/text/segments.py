"""A real line as the segments that a model can translate, and the text that goes around them."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fsmt_tools.text.alphabet import Alphabet
from fsmt_tools.text.sentences import split_sentences
from fsmt_tools.text.spans import Masked, find_spans, merge
from fsmt_tools.text.subwords import SLOTS

_LETTER = re.compile(r"[^\W\d_]")
_MARK = SLOTS[0]  # holds the place of every protected span until a segment numbers its own
# Tabs and line separators part texts as surely as a full stop does.
_HARD_BREAK = re.compile(r"((?<!\s)\s*?[\t\v\f\r\x85\u2028\u2029]\s*)")
_DECORATION = re.compile(r"(?:\s|</?[a-zA-Z][^<>]*>|\\[nrt]|[^\x00-\u218f\w])++")
# T5 has no Ä, and writes the German words that start with one without it.
_BEHEADED = re.compile(
    r"(?<![\w'’])(?:nder(?:ung|n\b|e\b)|hnlich|rzt|rger|gypt|thiop|ußer|lte(?:re|st)|quator|quival"
    r"|sthet|pfel|ngst|mter)"
)
_RUN_OF_MARKS = re.compile(r"[!?]{2,64}\Z")


@dataclass(frozen=True)
class Segment:
    masked: Masked
    shouted: bool
    final_marks: str
    spellings: dict[str, str]  # of the words that the model reads in simpler letters

    @classmethod
    def of(cls, masked: Masked, alphabet: Alphabet) -> "Segment":
        """Models have seen few capitals and few `!!!!!!`, and loop on them; both are put back."""
        text, marks = masked.text, _RUN_OF_MARKS.search(masked.text[-64:])
        if marks:
            text = text[: len(text) - len(marks[0]) + 1]
        shouted = text.isupper() and sum(map(str.isalpha, text)) > 3
        text, spellings = alphabet.respell(text.capitalize() if shouted else text)
        return cls(Masked(text, masked.contents), shouted, marks[0] if marks else "", spellings)

    def restore(self, translation: str, calm: bool = False) -> str:
        """A `calm` one does not get its capitals and marks back."""
        text = translation.replace("\ufffd", "").strip() or self.masked.text
        text = _BEHEADED.sub(lambda m: m[0] if m[0] in self.masked.text else f"Ä{m[0]}", text)
        if self.spellings:
            text = re.sub(r"\w+", lambda word: self.spellings.get(word[0], word[0]), text)
        # A model that lacks a capital, as T5 lacks Ç, can only start with the small letter.
        if self.masked.text[0].isupper() and not text[0].isascii():
            text = text[0].upper() + text[1:]
        if self.final_marks and not calm:
            text = text.rstrip("!?.") + self.final_marks
        return self.masked.restore(text.upper() if self.shouted and not calm else text)


class Segmenter:
    def __init__(
        self, alphabet: Alphabet, count_pieces: Callable[[str], int], longest: int, split: bool
    ) -> None:
        """For a model that knows these characters and sources of up to `longest` pieces."""
        self._alphabet = alphabet
        self._count_pieces, self._longest, self._split = count_pieces, longest, split

    def __call__(self, line: str) -> list[Segment | str]:
        """Strings are to be copied. Joined with the restored segments they make up the line."""
        parts: list[Segment | str] = []
        for place, text in enumerate(_HARD_BREAK.split(unicodedata.normalize("NFC", line))):
            parts += [text] if place % 2 else self._segments(text)
        return [part for part in parts if part]

    def _segments(self, text: str) -> Iterator[Segment | str]:
        spans = merge(text, find_spans(text) + self._alphabet.unreadable(text))
        contents = iter([text[start:end] for start, end in spans])
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        marked = _MARK.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        for sentence in split_sentences(marked) if self._split else [marked]:
            for part in self._fit(sentence):
                yield from self._dress(part, [next(contents) for _ in range(part.count(_MARK))])

    def _fit(self, text: str) -> Iterator[str]:
        """Halve a text, at a clause if one is near, until its parts are short enough."""
        marks = text.count(_MARK)
        if len(text) < 2 or marks <= len(SLOTS) and self._is_short(text):
            yield text
            return
        low, middle, high = len(text) // 4, len(text) // 2, len(text) * 3 // 4
        cut = middle
        for gap in (r"(?<=[.!?…]) ", r"(?<=[,;:]) |(?<=[，、；])", " "):
            if places := [m.start() for m in re.compile(gap).finditer(text, max(1, low), high)]:
                cut = min(places, key=lambda place: abs(place - middle))
                break
        yield from self._fit(text[:cut])
        yield from self._fit(text[cut:])

    def _is_short(self, text: str) -> bool:
        text = text.lower() if text.isupper() else text  # as the model will get it
        # No piece is longer than 16 characters, which spares counting those of a huge line.
        return len(text) <= 16 * self._longest and self._count_pieces(text) <= self._longest

    def _dress(self, text: str, contents: list[str]) -> Iterator[Segment | str]:
        """A segment, between the space, markup and emoji at its edges, which need no model."""
        if not _LETTER.search(text):
            fillings = iter(contents)
            yield re.sub(_MARK, lambda _: next(fillings), text)
            return
        core = text.strip()
        before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
        if core[0] == _MARK and _DECORATION.fullmatch(contents[0]):
            yield before + contents[0]
            yield from self._dress(core[1:] + after, contents[1:])
        elif core[-1] == _MARK and _DECORATION.fullmatch(contents[-1]):
            yield from self._dress(before + core[:-1], contents[:-1])
            yield contents[-1] + after
        else:
            slots = iter(SLOTS)
            core = re.sub(_MARK, lambda _: next(slots), core)
            masked = Masked(re.sub("  +", " ", core), dict(zip(SLOTS, contents, strict=False)))
            yield from (before, Segment.of(masked, self._alphabet), after)
