"""64-bit hashes of texts, and sets of them in arrays."""

import re
import string
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.text.memo import Memo

Hashes = NDArray[np.int64]
Mask = NDArray[np.bool_]

# The hash of an empty text, which therefore is in no set. It marks a free cell.
NOTHING = 0

# Not written with +, as `re` searches faster for a pattern that starts with a plain class.
_BEYOND_ASCII = re.compile(r"([^\x00-\x7f][^\x00-\x7f]*)")
_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_IGNORED = bytes(code for code in range(128) if not chr(code).isalnum() and chr(code) != "\n")
_FULLEST = 0.7
_MOVED_AT_ONCE = 1 << 18


def _fold(run: str) -> str:
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", run).casefold())
    # Marks are accents and vowel signs, but for the one that only asks for a coloured emoji.
    return "".join(c for c in plain if unicodedata.category(c)[0] in "LMN" and c != "\ufe0f")


_FOLDED = Memo(_fold)


def exact_hashes(texts: Sequence[str] | Sequence[bytes]) -> Hashes:
    """Python's SipHash, whose key holds for this process and its forks: never store these."""
    return np.fromiter(map(hash, texts), np.int64, len(texts))


def normalized_hashes(texts: Sequence[str]) -> Hashes:
    """Hashes of the letters and digits alone, whatever their case and Unicode form."""
    # Most characters are ASCII, which one call on the bytes of all the texts deals with.
    parts = _BEYOND_ASCII.split("\n".join([*texts, ""]))
    parts[1::2] = map(_FOLDED.__getitem__, parts[1::2])
    return exact_hashes("".join(parts).encode().translate(_LOWER, _IGNORED).split(b"\n")[:-1])


class HashSet:
    """An open-addressed table: 11 to 23 bytes a member, where a Python set takes about 80."""

    def __init__(self) -> None:
        self._cells = np.zeros(1 << 10, np.int64)
        self._count = 0

    def has(self, hashes: Hashes) -> Mask:
        return self._probe(hashes, insert=False)

    def add(self, hashes: Hashes) -> Mask:
        """Which of them were members already, or came earlier among these."""
        distinct, firsts = np.unique(hashes, return_index=True)
        self._make_room(self._count + len(distinct))
        known = hashes != NOTHING
        known[firsts] = self._probe(distinct, insert=True)
        self._count += len(hashes) - int(known.sum())
        return known

    def _make_room(self, count: int) -> None:
        old, size = self._cells, len(self._cells)
        while count > size * _FULLEST:
            size *= 2
        if size > len(old):
            self._cells = np.zeros(size, np.int64)
            for start in range(0, len(old), _MOVED_AT_ONCE):
                self._probe(old[start : start + _MOVED_AT_ONCE], insert=True)

    def _probe(self, hashes: Hashes, insert: bool) -> Mask:
        """Whether each was there. All walk the table together, each with a stride of its own."""
        cells, known = self._cells, np.zeros(len(hashes), np.bool_)
        rows = np.flatnonzero(hashes)
        keys = places = hashes[rows]
        while len(rows):
            places = places & (len(cells) - 1)
            found = cells[places]
            known[rows[found == keys]] = True
            free = found == NOTHING
            if insert:
                # Of several that want one cell, one gets it and the others walk on.
                cells[places[free]] = keys[free]
                walking = cells[places] != keys
            else:
                walking = ~free & (found != keys)
            rows, keys = rows[walking], keys[walking]
            places = places[walking] + (keys >> 32 | 1)
        return known
