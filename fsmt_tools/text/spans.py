"""Spans that a translation must carry over unchanged, and the slots that stand in for them."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from fsmt_tools.text.subwords import SLOTS

_PROTECTED = r"""
    (?:\b[a-zA-Z][a-zA-Z0-9+]{1,15}://|\bwww\.)                                  # a link, which
    (?:\([^\s()]*\)|[^\s<>"()])+(?<![.,;:!?\]»”'])                               # pairs brackets
  | (?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+                                # address
  | </?[a-zA-Z0-9][\w:.-]*(?:\s[^<>]{0,500})?/?> | &\#?\w{1,10};                 # markup
  | \{\{[^{}]{0,100}\}\} | [$%]?\{[^{}]{0,100}\} | \$[A-Z_]\w+                   # {x}, $HOME
  | %(?:\d+\$|\(\w+\))?[-+\#0]*\d*(?:\.\d+)?l{0,2}[sdifuxXeEgGcpr@] | %\d\b | %% # printf
  | \\[nrt]                                                                      # an escape
  | (?<!\S)(?:[:;=]-?[()DPp/]+|<3+|[<>|=^~*\#@\\_+]+)(?![^\s.,!?])               # :-) and a < b
  | (?<!\w)[@\#][^\W\d]\w+                                                       # @name, #topic
  | [\u2190-\u2bff\ue000-\uf8ff\ufffd\U0001f000-\U0001faff\ufe0f\u200d\u20e3]+   # emoji
"""
_SPAN = re.compile(_PROTECTED, re.VERBOSE)
# Nearly all sentences lack these, and this test is many times faster than the pattern above.
_MAY_HOLD_SPAN = re.compile(r"[<>|=^~*#@\\_+&{$%\u200d\u20e3\u2190-\U0001faff]|[:;]\S|www\.")
_SLOT = re.compile(f"[{SLOTS}]")
_WORD = re.compile(r"(?<![\w'’-])\w{3,}(?![\w'’-])")

Span = tuple[int, int]


def find_spans(text: str) -> list[Span]:
    """Links, addresses, markup, placeholders, emoticons, emoji and lone symbols."""
    return [m.span() for m in _SPAN.finditer(text)] if _MAY_HOLD_SPAN.search(text) else []


def merge(text: str, spans: list[Span]) -> list[Span]:
    """Join spans that overlap or have only spaces between them, so that they move as one."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and not text[merged[-1][1] : start].strip(" "):
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


@dataclass(frozen=True)
class Masked:
    """A text with slots, and what each slot stands for."""

    text: str
    contents: dict[str, str]

    def restore(self, translation: str) -> str:
        """Fill each slot exactly once, whatever the model made of them."""
        waiting = dict(self.contents)
        kept = _SLOT.sub(lambda slot: slot[0] if waiting.pop(slot[0], None) else "", translation)
        if kept != translation:
            kept = re.sub(" +", " ", kept).strip()
        for slot in waiting:
            kept = self._insert(slot, kept)
        for slot, content in self.contents.items():
            kept = self._close_up(slot, kept) if content[0] + content[-1] == "<>" else kept
        return _SLOT.sub(self._fill, kept)

    def _close_up(self, slot: str, translation: str) -> str:
        """Models set slots off like words, but markup that touched its text should again."""
        before, _, after = self.text.partition(slot)
        if after[:1].isalnum() and not before[-1:].isalnum():
            return translation.replace(f"{slot} ", slot)
        if before[-1:].isalnum() and not after[:1].isalnum():
            return translation.replace(f" {slot}", slot)
        return translation

    def _insert(self, slot: str, translation: str) -> str:
        """Put a dropped slot between the words that are as far along as it was in the source."""
        body = translation if self.text.endswith(slot) else translation.rstrip(".!?…")
        words = body.split()
        place = round(len(words) * self.text.index(slot) / max(1, len(self.text) - 1))
        return " ".join([*words[:place], slot, *words[place:]]) + translation[len(body) :]

    def _fill(self, match: re.Match[str]) -> str:
        """The slot's content, spaced off from a word or slot that the model ran into it."""
        at, text = self.text.index(match[0]), match.string
        before, after = text[: match.start()][-1:], text[match.end() :][:1]
        left = before.isalnum() and not self.text[:at][-1:].isalnum()
        right = (after.isalnum() or after in self.contents) and not self.text[at + 1 :][
            :1
        ].isalnum()
        return " " * left + self.contents[match[0]] + " " * right


def mask_pair(
    source: str, target: str, more: Sequence[Span] = (), names_only: bool = False
) -> tuple[str, str]:
    """A training pair with slots, from which a model learns to carry slots across.

    Few corpora have enough links and placeholders for that, so in one pair in eight, words that
    both sides share (names and numbers, mostly) become slots as well.
    """
    dice = zlib.crc32(source.encode())
    shared = [source[start:end] for start, end in merge(source, [*find_spans(source), *more])]
    if dice % 8 == 0:
        words = set(_WORD.findall(target))
        words = {word for word in words if not names_only or _is_name(word, source)}
        shared += [word for word in _WORD.findall(source) if word in words][:3]
    # Starting anywhere gives the later slots as much practice as the first.
    slots = iter((SLOTS * 2)[dice // 8 % len(SLOTS) :][: len(SLOTS)])
    for text in shared:
        if source.count(text) == target.count(text) == 1 and (slot := next(slots, None)):
            source, target = source.replace(text, slot), target.replace(text, slot)
    return source, target


def _is_name(word: str, source: str) -> bool:
    return word.istitle() and not source.startswith(word)
