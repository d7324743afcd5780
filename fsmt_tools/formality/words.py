"""The words that n-gram models count, and lines as one stream of word numbers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import count, repeat

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.text.runs import RunCache
from fsmt_tools.text.tags import split_tag

SPECIALS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(3)
# Spelt as no word can be, so that a literal `<s>` is just an unknown word.
_LINE_BREAK = {" </s>": END, " <s>": START}

# Python's \w leaves out combining marks, without which Indic and Thai words fall apart.
_LETTER = r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0eff]"
_WORD = re.compile(rf"{_LETTER}+(?:'{_LETTER}+)*|\.\.+|[^\s\x00-\x1f\x7f]")
_AS_GIVEN = re.compile(r"[^\x00\t-\r ]+")
_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "…": "..."})


def cased_words(text: str) -> list[str]:
    """Words and punctuation marks. Contractions stay whole: they are the commonest cue."""
    if text.isascii():
        return [text] if text.isalpha() else _WORD.findall(text)
    return _WORD.findall(unicodedata.normalize("NFC", text).translate(_PLAIN))


def folded_words(text: str) -> list[str]:
    """Without case, so that a line in capitals is not a line of unknown words."""
    return cased_words(text.casefold())


def given_words(text: str) -> list[str]:
    """Text that is tokenised already, split as KenLM splits it."""
    return _AS_GIVEN.findall(unicodedata.normalize("NFC", text))


TOKENIZERS = {"folded": folded_words, "given": given_words}


class Numberer:
    """Turns lines into `<s> words </s> <s> words </s> ...`."""

    def __init__(self, tokenizer: str, vocabulary: Sequence[str] | None = None) -> None:
        """Without a vocabulary, one is collected and no word is unknown."""
        tokenize = TOKENIZERS[tokenizer]
        self._numbers = numbers = dict(_LINE_BREAK)
        numbers.update(zip((vocabulary or ())[END + 1 :], count(END + 1)))

        def number(words: Iterable[str]) -> Iterable[int]:
            if vocabulary is None:
                return (numbers.setdefault(word, len(numbers) + 1) for word in words)
            return map(numbers.get, words, repeat(UNKNOWN))

        def split(run: str) -> list[str]:
            if run.isalpha() and run.isascii():  # most are, and the cache has folded those
                return [run]
            if run == "\n":
                return [*_LINE_BREAK]
            if vocabulary is None:
                return [word for word in tokenize(run) if word not in SPECIALS]
            return tokenize(run)

        self._runs = RunCache(split, number, folds=tokenize is folded_words)

    def vocabulary(self) -> list[str]:
        return [*SPECIALS, *list(self._numbers)[len(_LINE_BREAK) :]]

    def __call__(self, lines: Sequence[str]) -> NDArray[np.int32]:
        text = " \n ".join(["", *lines, ""])
        if "<" in text:
            untagged = [split_tag(line)[1] if line[:1] == "<" else line for line in lines]
            text = " \n ".join(["", *untagged, ""])
        return self._runs(text)[1:-1]
