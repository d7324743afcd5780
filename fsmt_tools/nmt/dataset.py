"""Training pairs as memory-mapped piece ids, and the order in which they are batched."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.arrays import write_array
from fsmt_tools.parallel import ordered_map
from fsmt_tools.text.subwords import END, PAD, UNKNOWN
from fsmt_tools.text.tags import split_tag
from fsmt_tools.text.vocabulary import Vocabulary

Pair = tuple[str, str]
Counts = tuple[Counter[str], Counter[str]]

_PAIRS_AT_ONCE = 10_000


class Dataset:
    def __init__(self, stem: Path) -> None:
        """`stem.ids` holds each pair's source and then its target, both closed by `END`."""
        self._file = stem.with_suffix(".ids")
        self._ids = np.memmap(self._file, np.int32, "r")
        self.lengths: NDArray[np.int32] = np.load(stem.with_suffix(".npy"))  # [pairs, 2]
        self._starts = np.cumsum(self.lengths, dtype=np.int64).reshape(-1, 2)
        if self._starts[-1, 1] != len(self._ids):
            raise ValueError(f"{self._file.name} is not of the length that was written")
        self._starts -= self.lengths

    @staticmethod
    def write(
        stem: Path,
        pairs: Iterable[Pair],
        vocabulary: Vocabulary,
        longest: int,
        examples: Callable[[str, str], Iterable[Pair]] = lambda source, target: [(source, target)],
    ) -> Counts:
        """Store each pair's `examples`, which are encoded on all cores.

        Returns how many are kept, by tag, and left out, by reason.
        """

        def encode(block: list[Pair]) -> tuple[bytes, bytes, Counts]:
            ids: list[int] = []
            lengths, tags, left_out = array("i"), list[str](), Counter[str]()
            for tagged, translation in block:
                tag, untagged = split_tag(tagged)
                for texts in examples(untagged, translation):
                    source = vocabulary.encode(texts[0], tag)
                    target = vocabulary.encode_target(texts[1])
                    if len(source) - bool(tag) > longest or len(target) > longest:
                        left_out[f"over {longest} pieces"] += 1
                    elif UNKNOWN in target:
                        left_out["with characters that the model cannot write"] += 1
                    else:
                        tags.append(tag)
                        lengths.extend((len(source) + 1, len(target) + 1))
                        ids += [*source, END, *target, END]
            return array("i", ids).tobytes(), lengths.tobytes(), (Counter(tags), left_out)

        rest, lengths, counts = iter(pairs), bytearray(), (Counter[str](), Counter[str]())
        blocks = iter(lambda: list(islice(rest, _PAIRS_AT_ONCE)), [])
        with stem.with_suffix(".ids").open("wb") as file:
            for ids, own_lengths, own_counts in ordered_map(encode, blocks):
                file.write(ids)
                lengths += own_lengths
                for total, own in zip(counts, own_counts, strict=True):
                    total.update(own)
        with stem.with_suffix(".npy").open("wb") as file:
            write_array(file, np.frombuffer(lengths, np.int32).reshape(-1, 2))
        return counts

    def __len__(self) -> int:
        return len(self.lengths)

    def padded(self, pairs: NDArray[np.intp]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """These pairs' sources and targets, each [pairs, longest].

        For no pairs, there is one whose target is padding, and which so has no loss.
        """
        if not len(pairs):
            # Two steps long, since a team waits for a gradient of every weight, recurrent ones too.
            return np.array([[END, END]]), np.array([[PAD, PAD]])
        return self._side(pairs, 0), self._side(pairs, 1)

    def _side(self, pairs: NDArray[np.intp], side: int) -> NDArray[np.int64]:
        lengths = self.lengths[pairs, side, None]
        places = np.arange(lengths.max())
        ids = self._ids.take(self._starts[pairs, side, None] + places, mode="clip")
        return np.where(places < lengths, ids, PAD).astype(np.int64)

    def target_counts(self, vocabulary: int) -> NDArray[np.int64]:
        counts = np.zeros(vocabulary, np.int64)
        # Read and not mapped, which would count the whole file towards the process's memory.
        with self._file.open("rb") as file:
            for lengths in np.array_split(self.lengths, len(self) // _PAIRS_AT_ONCE + 1):
                ids = np.frombuffer(file.read(int(lengths.sum()) * 4), np.int32)
                in_target = np.tile([False, True], len(lengths)).repeat(lengths.ravel())
                counts += np.bincount(ids[in_target], minlength=vocabulary)
        counts[PAD] = 0
        return counts

    def batches(
        self, size: int, seed: int, epoch: int, rank: int = 0, ranks: int = 1
    ) -> list[NDArray[np.intp]]:
        """One epoch in batches of like length, in an order that these arguments alone decide.

        Each of several ranks gets its share of every batch, which for a small one may be empty.
        """
        random = np.random.default_rng([seed, epoch])
        order = random.permutation(len(self))
        source, target = self.lengths[order].T
        # Sources grow and shrink by turns, so a batch that spans two target lengths is even too.
        order = order[np.lexsort((np.where(target % 2, source, -source), target))]
        starts = random.permutation(np.arange(0, len(order), size))
        return [order[start + rank : start + size : ranks] for start in starts]
