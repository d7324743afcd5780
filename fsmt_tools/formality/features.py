"""Hashed features of words, for whole batches of text at once and for any language.

A word counts once in a text however often it occurs, and a text's length is its number of distinct
words, so repeating a sentence changes next to nothing. Stored weights depend on every detail
here: a change needs a new model format.
"""

import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

BITS = 21
TYPE_VALUE = 0.5  # a spelling has many features, so each has less say than the others

Ints = NDArray[Any]

_SPACE, _BREAK, _MARK, _LOWER, _UPPER, _DIGIT, _IDEOGRAPH = range(7)
_APOSTROPHE = ord("'")
_PLAIN = {"’": "'", "‘": "'", "`": "'", "“": '"', "”": '"', "„": '"', "–": "-", "—": "-"}
_MIX = np.uint64(0x9E3779B97F4A7C15)
_PLACES = np.cumprod(np.full(64, 0x2545F4914F6CDD1D, np.uint64))
POOLING = 0.75  # words are summed and divided by their number to this power
_LENGTH_KNOTS = np.log([1, 2, 4, 7, 11, 16, 24, 36, 60])


class Features(NamedTuple):
    """A text's score is the sum over its words of `shares` times their features' weights, plus
    the weights of its own features. Each array of features holds indices into the weights."""

    texts: Ints  # [words], the text that each is in
    spans: tuple[Ints, Ints]  # [words] each, in the texts joined by newlines, after one more
    shares: NDArray[np.float32]  # [words]
    types: Ints  # [words], numbering the distinct spellings
    of_types: tuple[Ints, Ints]  # a type and a feature, for each feature of each type
    of_words: Ints  # [kinds, words], features that depend on the neighbours
    of_texts: Ints  # [kinds, texts]
    text_values: NDArray[np.float32]  # [kinds, texts]


def _mix(first: Any, second: Any) -> NDArray[np.uint64]:
    mixed = (first ^ (first >> np.uint64(29))) * _MIX
    return (mixed + np.asarray(second).astype(np.uint64)) * _MIX


def _index(kind: int, keys: Ints) -> Ints:
    return (_mix(keys.astype(np.uint64), kind) >> np.uint64(64 - BITS)).view(np.int64)


def _describe(character: str) -> tuple[int, int]:
    """Its class, and the code of its plain lower-case form."""
    category = unicodedata.category(character)
    if character.isspace() or category in ("Cc", "Cf") or character == "\ufe0f":
        return _BREAK if character == "\n" else _SPACE, 32
    if category == "Nd":
        return _DIGIT, ord("0")
    if category[0] not in "LM":
        return _MARK, ord(_PLAIN.get(character, character))
    if "\u3040" <= character <= "\u9fff":  # written without spaces, so each is a word
        return _IDEOGRAPH, ord(character)
    return _UPPER if character.isupper() else _LOWER, ord(character.lower()[0])


def _characters(texts: Sequence[str]) -> tuple[Ints, Ints]:
    joined = "\n".join(["", *(text.replace("\n", " ") for text in texts), ""])
    codes = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32)
    present = np.array([*range(128), *sorted(set(codes[codes > 127].tolist()))])
    table = np.zeros((2, present[-1] + 1), np.uint32)
    table[:, present] = np.array([_describe(chr(code)) for code in present.tolist()]).T
    places = codes.astype(np.intp)
    return table[0].astype(np.uint8).take(places), table[1].take(places)


def _find_words(classes: Ints, folded: Ints) -> tuple[Ints, Ints]:
    """Runs of letters and digits, with apostrophes inside them, and runs of one mark."""
    letter = (classes >= _LOWER) & (classes <= _DIGIT)
    letter[1:-1] |= (folded[1:-1] == _APOSTROPHE) & letter[:-2] & letter[2:]
    joined = letter[:-1] & letter[1:] | (folded[:-1] == folded[1:]) & (classes[1:] == _MARK)
    solid = classes > _BREAK
    return np.flatnonzero(solid[1:] & ~joined) + 1, np.flatnonzero(solid[:-1] & ~joined) + 1


def _ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints, Ints]:
    """For these ranges laid end to end: where each begins, and each item's offset and place."""
    firsts = np.cumsum(lengths) - lengths
    offsets = np.arange(lengths.sum()) - np.repeat(firsts, lengths)
    return firsts, offsets, offsets + np.repeat(starts, lengths)


def extract(texts: Sequence[str]) -> Features:
    classes, folded = _characters(texts)
    starts, ends = _find_words(classes, folded)
    lengths = ends - starts
    counts = np.diff(np.searchsorted(starts, np.flatnonzero(classes == _BREAK)))  # [texts]
    owners = np.repeat(np.arange(len(texts)), counts)

    firsts, offsets, places = _ranges(starts, lengths)
    spellings = np.add.reduceat(folded.take(places) * _PLACES.take(offsets & 63), firsts)
    capitals = np.add.reduceat(classes.take(places) == _UPPER, firsts, dtype=np.int32)
    # The first character's class, and whether there are no capitals, one, several or only capitals.
    shapes = classes.take(starts) * 4 + np.where(capitals < 2, capitals, 2 + (capitals == lengths))
    distinct, types = np.unique(spellings, return_inverse=True)
    examples = np.empty(len(distinct), np.intp)
    examples[types] = np.arange(len(types))

    _, pairs, repeats = np.unique(
        owners * len(distinct) + types, return_inverse=True, return_counts=True
    )
    once = 1 / repeats.take(pairs)
    sizes = np.maximum(1, np.bincount(owners, once, len(texts)))  # distinct words in each text
    shares = (once * (sizes**-POOLING).take(owners)).astype(np.float32)

    # A text's first word follows its last, as it would if the text were repeated.
    last = np.cumsum(counts) - 1
    first, spoken = last - counts + 1, counts > 0
    previous = np.arange(-1, len(types) - 1)
    previous[first[spoken]] = last[spoken]
    of_words = [
        _index(1, _mix(spellings.take(previous), spellings)),
        _index(2, _mix(spellings, shapes)),
        _index(3, shapes.take(previous) * 64 + shapes),
    ]

    def at(edge: Ints, values: Ints) -> Ints:
        return np.append(values, values.dtype.type(0)).take(np.where(spoken, edge, -1))

    size = np.interp(np.log(sizes), _LENGTH_KNOTS, np.arange(len(_LENGTH_KNOTS)))
    knot, beyond = size.astype(np.intp), size % 1
    of_texts: list[tuple[Ints, Any]] = [
        (_index(4, at(first, spellings)), 0.3),
        (_index(5, at(first, shapes)), 1),
        (_index(6, at(last, spellings)), 0.3),
        (_index(7, at(last, shapes)), 1),
        (_index(8, knot), 3 * (1 - beyond)),
        (_index(8, knot + 1), 3 * beyond),
    ]
    return Features(
        owners,
        (starts, ends),
        shares,
        types,
        _of_types(folded, starts[examples], lengths[examples], distinct),
        np.array(of_words),
        np.array([features for features, _ in of_texts]),
        np.array([spoken * value for _, value in of_texts], np.float32),
    )


def _of_types(folded: Ints, starts: Ints, lengths: Ints, spellings: Ints) -> tuple[Ints, Ints]:
    """Each spelling itself, its length, and its character n-grams, which place unseen words."""
    numbers = np.arange(len(starts))
    types, features = [numbers] * 2, [_index(9, spellings), _index(10, np.minimum(lengths, 14))]
    padded = np.minimum(lengths, 24) + 2
    _, offsets, places = _ranges(starts - 1, padded)
    room = np.repeat(padded, padded) - offsets  # characters from here to the word's end
    letters = np.where((offsets == 0) | (room == 1), 32, folded.take(places)).astype(np.uint64)
    owners, grams = np.repeat(numbers, padded), letters
    for size in 2, 3, 4:
        grams = _mix(grams[:-1], letters[size - 1 :])
        inside = np.flatnonzero(room[: len(grams)] >= size)
        types.append(owners.take(inside))
        features.append(_index(11, grams.take(inside)))
    return np.concatenate(types), np.concatenate(features)
