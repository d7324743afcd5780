"""Training pairs as memory-mapped piece ids, and the order in which they are batched."""

from array import array
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.text.subwords import END, PAD, UNKNOWN
from fsmt_tools.text.tags import split_tag
from fsmt_tools.text.vocabulary import Vocabulary


class Dataset:
    def __init__(self, stem: Path) -> None:
        """`stem.ids` holds each pair's source and then its target, both closed by `END`."""
        self._ids = np.memmap(stem.with_suffix(".ids"), np.int32, "r")
        self.lengths: NDArray[np.int32] = np.load(stem.with_suffix(".npy"))  # [pairs, 2]
        ends = np.cumsum(self.lengths, dtype=np.int64).reshape(-1, 2)
        self._starts = ends - self.lengths

    @staticmethod
    def write(
        stem: Path, pairs: Iterable[tuple[str, str]], vocabulary: Vocabulary, longest: int
    ) -> tuple[Counter[str], Counter[str]]:
        """Store the pairs. Returns how many are kept, by tag, and left out, by reason."""
        lengths, tags, left_out = array("i"), Counter[str](), Counter[str]()
        with stem.with_suffix(".ids").open("wb") as file:
            for tagged, text in pairs:
                tag, untagged = split_tag(tagged)
                source, target = vocabulary.encode(untagged, tag), vocabulary.encode_target(text)
                if max(len(source) - bool(tag), len(target)) > longest:
                    left_out[f"over {longest} pieces"] += 1
                    continue
                if UNKNOWN in target:
                    left_out["with characters that the model cannot write"] += 1
                    continue
                tags[tag] += 1
                lengths.extend((len(source) + 1, len(target) + 1))
                file.write(array("i", [*source, END, *target, END]))
        np.save(stem.with_suffix(".npy"), np.frombuffer(lengths, np.int32).reshape(-1, 2))
        return tags, left_out

    def __len__(self) -> int:
        return len(self.lengths)

    def padded(self, pairs: NDArray[np.intp]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """These pairs' sources and targets, each [pairs, longest]."""
        return self._side(pairs, 0), self._side(pairs, 1)

    def _side(self, pairs: NDArray[np.intp], side: int) -> NDArray[np.int64]:
        lengths = self.lengths[pairs, side, None]
        places = np.arange(lengths.max())
        ids = self._ids.take(self._starts[pairs, side, None] + places, mode="clip")
        return np.where(places < lengths, ids, PAD).astype(np.int64)

    def target_counts(self, vocabulary: int) -> NDArray[np.int64]:
        counts = np.zeros(vocabulary, np.int64)
        for pairs in np.array_split(np.arange(len(self)), len(self) // 20_000 + 1):
            counts += np.bincount(self._side(pairs, 1).ravel(), minlength=vocabulary)
        counts[PAD] = 0
        return counts

    def batches(
        self, size: int, seed: int, epoch: int, rank: int = 0, ranks: int = 1
    ) -> list[NDArray[np.intp]]:
        """One epoch in batches of like length, in an order that these arguments alone decide."""
        random = np.random.default_rng([seed, epoch])
        order = random.permutation(len(self))
        source, target = self.lengths[order].T
        # Sources grow and shrink by turns, so a batch that spans two target lengths is even too.
        order = order[np.lexsort((np.where(target % 2, source, -source), target))]
        starts = random.permutation(np.arange(0, len(order), size))
        return [order[start : start + size] for start in starts[rank::ranks]]
