"""BLEU's counts for all the hypotheses of a source at once, as tuning needs them."""

from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from fsmt_tools.text.memo import Memo

ORDER = 4
# The rows, in sacrebleu's order.
LENGTH, REFERENCE_LENGTH = 0, 1
MATCHES, TOTALS = slice(2, 2 + ORDER), slice(2 + ORDER, 2 + 2 * ORDER)


def bleu(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Unsmoothed and from 0 to 1, for counts along the first axis."""
    precision = counts[MATCHES].prod(axis=0) / np.maximum(counts[TOTALS].prod(axis=0), 1e-30)
    shortness = np.minimum(0, 1 - counts[REFERENCE_LENGTH] / np.maximum(counts[LENGTH], 1e-30))
    return np.sqrt(np.sqrt(precision)) * np.exp(shortness)  # the root of degree ORDER


class Counting:
    """Gives what sacrebleu gives with its default tokeniser, 13a."""

    def __init__(self, lowercase: bool = False) -> None:
        tokenise = Tokenizer13a()
        # No rule of 13a looks across a space, so each word is tokenised only once.
        self._split = Memo(lambda word: tokenise(word.lower() if lowercase else word).split())

    def __call__(self, hypotheses: Sequence[str], references: Sequence[str]) -> NDArray[np.int32]:
        """[counts, hypotheses]."""
        split, first = self._split.__getitem__, len(references)
        texts = [
            list(chain.from_iterable(map(split, text.split())))
            for text in (*references, *hypotheses)
        ]
        ids = {token: at for at, token in enumerate(dict.fromkeys(chain(*texts[:first])))}
        lengths = np.array(list(map(len, texts)))
        # All the texts end to end. -1 is a token that no reference has, or the end of a text.
        ended = chain.from_iterable(chain.from_iterable(zip(texts, repeat([""]))))
        tokens = np.array(list(map(ids.get, ended, repeat(-1))))
        owners = np.repeat(np.arange(len(texts)), lengths + 1)

        counts = np.zeros((2 + 2 * ORDER, len(hypotheses)), np.int32)
        counts[LENGTH] = lengths[first:]
        choices = np.sort(lengths[:first])  # of two that are as close, the shorter counts
        counts[REFERENCE_LENGTH] = choices[np.abs(choices[:, None] - lengths[first:]).argmin(0)]
        counts[TOTALS] = np.maximum(0, lengths[first:] - np.arange(ORDER)[:, None])

        # The places where an n-gram of a reference starts, and its number among those n-grams.
        starts, grams = np.arange(len(tokens)), np.zeros(len(tokens), np.int64)
        for extra in range(ORDER):
            last = tokens[starts + extra]
            starts, keys = starts[last >= 0], (grams * len(ids) + last)[last >= 0]
            known = np.unique(keys[owners[starts] < first])
            if not len(known):
                break
            grams = np.minimum(np.searchsorted(known, keys), len(known) - 1)
            found = known[grams] == keys
            starts, grams = starts[found], grams[found]
            pairs, times = np.unique(owners[starts] * len(known) + grams, return_counts=True)
            owner, gram = np.divmod(pairs, len(known))
            most = np.zeros(len(known), np.int64)
            np.maximum.at(most, gram[owner < first], times[owner < first])
            clipped = np.bincount(owner, np.minimum(times, most[gram]), len(texts))
            counts[MATCHES][extra] = clipped[first:]
        return counts
