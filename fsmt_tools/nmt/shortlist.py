"""The few pieces that a sentence's translation is likely to need.

The output layer is most of a decoder's arithmetic. A sentence is scored only over the commonest
target pieces, its own pieces, and each one's likeliest translations under IBM model 1.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fsmt_tools.nmt.dataset import Dataset
from fsmt_tools.nmt.stepper import Choices
from fsmt_tools.text.subwords import END, PAD, SLOTS
from fsmt_tools.text.vocabulary import Vocabulary

_COMMON, _TRANSLATIONS = 1024, 24
_MOST_LINKS, _ROUNDS = 30_000_000, 3


@dataclass(frozen=True)
class Shortlist:
    common: Tensor  # [pieces]
    translations: Tensor  # [vocabulary, pieces], padded

    @classmethod
    def learn(cls, data: Dataset, vocabulary: int) -> "Shortlist":
        parts = list(_links(data, vocabulary))
        keys = np.concatenate([own for own, _, _ in parts])
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) > 0]
        for own, _, _ in parts:
            own[:] = np.searchsorted(keys, own)
        sources, targets = np.divmod(keys, vocabulary)
        probabilities = np.ones(len(keys))  # of the target piece given the source piece
        for _ in range(_ROUNDS):
            counts = np.zeros(len(keys))
            for rows, links, tokens in parts:
                shares = probabilities[rows][links]
                shares /= np.bincount(tokens, shares)[tokens]
                counts[rows] += np.bincount(links, shares)
            probabilities = counts / np.bincount(sources, counts)[sources]

        frequencies = data.target_counts(vocabulary)
        common = np.argsort(-frequencies, kind="stable")[:_COMMON]
        order = np.lexsort((-probabilities, sources))
        order = order[~np.isin(targets[order], common)]
        sources, targets = sources[order], targets[order]
        ranks = np.arange(len(order)) - np.searchsorted(sources, sources)
        best = ranks < _TRANSLATIONS
        table = np.full((vocabulary, _TRANSLATIONS), PAD, np.int32)
        table[sources[best], ranks[best]] = targets[best]
        return cls(torch.from_numpy(common.astype(np.int32)), torch.from_numpy(table))

    def joined(self, other: "Shortlist") -> "Shortlist":
        common = torch.cat([self.common, other.common]).unique()
        return Shortlist(common, torch.cat([self.translations, other.translations], 1))


def _links(data: Dataset, vocabulary: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Every source piece with every target piece of a sample of pairs, in parts to bound memory.

    A part has its distinct links, and for each link its place among those and its target's number.
    """
    order = np.random.default_rng(0).permutation(len(data))
    order = order[: np.searchsorted(np.cumsum(data.lengths[order].prod(1)), _MOST_LINKS) + 1]
    for pairs in np.array_split(order[np.argsort(data.lengths[order, 1])], len(order) // 2000 + 1):
        source, target = data.padded(pairs)
        numbers = np.arange(target.size, dtype=np.int32).reshape(target.shape)
        grids = np.broadcast_arrays(source[:, None, :], target[:, :, None], numbers[:, :, None])
        real = (grids[0] != PAD) & (grids[1] != PAD)  # [pairs, target, source]
        keys, links = np.unique(grids[0][real] * vocabulary + grids[1][real], return_inverse=True)
        yield keys, links.astype(np.int32), grids[2][real]


class Chooser:
    """Decides which pieces each sentence may use: by these shortlists, or all if there are none."""

    def __init__(self, vocabulary: Vocabulary, shortlists: Sequence[Shortlist]) -> None:
        self._shortlists = shortlists
        self._unwritable = vocabulary.unwritable()
        ids = {piece: number for number, piece in enumerate(vocabulary.pieces)}
        self._slots = [ids[slot] for slot in SLOTS if slot in ids]
        self._always = torch.full((len(vocabulary.pieces),), not shortlists)
        self._always[[END, ids.get("▁", END)]] = True
        for shortlist in shortlists:
            self._always[shortlist.common] = True

    def __call__(self, source: Tensor, device: torch.device) -> Choices:
        if not self._slots:  # a pretrained model, whose choice is the same for every sentence
            source = source[:1, :0]
        allowed = self._always.repeat(len(source), 1)  # [sentences, vocabulary]
        for shortlist in self._shortlists:
            allowed.scatter_(1, shortlist.translations[source].flatten(1).long(), True)
        allowed[:, self._slots] = False  # but for those in the source
        allowed.scatter_(1, source, True)
        allowed[:, self._unwritable] = False
        used = allowed.any(0) if self._shortlists else torch.ones_like(self._always)
        pieces = used.nonzero()[:, 0]
        penalty = torch.where(allowed[:, pieces], 0.0, -math.inf)[:, None]
        return Choices(pieces.to(device), penalty.to(device))
