"""From raw pairs, read once, to datasets in a run's working folder."""

import hashlib
import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.errors import FsmtError
from fsmt_tools.manifest import write_json
from fsmt_tools.nmt.dataset import Dataset, Pair
from fsmt_tools.nmt.origins import Origin
from fsmt_tools.nmt.settings import TrainingSettings
from fsmt_tools.parallel import ordered_map
from fsmt_tools.streams import Batch, read_lines
from fsmt_tools.text import records
from fsmt_tools.text.subwords import Subwords
from fsmt_tools.text.tags import describe, split_tag

_SUMMARY = "data.json"
# A character this rare was seen too seldom for the model to have learnt it.
_RARE_CHARACTER = 1e-6
# Pieces and truecasers are learnt from about this much of a larger corpus.
_SAMPLE_PAIRS, _SAMPLE_BYTES = 1_000_000, 100_000_000


class _Cleaned(NamedTuple):
    data: bytes  # the pairs, a line each
    pairs: int
    empty: int
    tags: dict[str, tuple[str, int]]  # where each is first seen
    characters: NDArray[np.intp]  # how many of each the sources have


def _clean(batch: Batch, joiner: Subwords | None) -> _Cleaned:
    if joiner:
        batch = records.join_pieces(batch, joiner.join)
    lines, sources, tags = [], [], {}
    for number, (source, target) in enumerate(records.pairs(batch), batch.first):
        tag, source = split_tag(source)
        source = unicodedata.normalize("NFC", source).strip()
        target = unicodedata.normalize("NFC", target).strip()
        if source and target:
            if tag not in tags:
                tags[tag] = batch.file, number
            lines.append(f"{tag} {source}\t{target}\n" if tag else f"{source}\t{target}\n")
            sources.append(source)
    characters = np.bincount(np.frombuffer("".join(sources).encode("utf-32-le"), np.uint32))
    empty = len(batch.lines) - len(lines)
    return _Cleaned("".join(lines).encode(), len(lines), empty, tags, characters)


class Spool:
    """Pairs from a stream, cleaned and kept on disk for the passes that follow."""

    def __init__(self, path: Path, batches: Iterable[Batch], joiner: Subwords | None) -> None:
        """With a `joiner`, the input is in its pieces."""
        self._path = path
        self._count = self.empty = 0
        self.tags: dict[str, tuple[str, int]] = {}  # where each tag is first seen
        self._characters = np.zeros(0x110000, np.int64)
        digest = hashlib.sha256()
        remedy = None if joiner else "pass --pieces, and their model with --bpe"
        checked = records.refuse_other_formats(batches, remedy)
        with path.open("wb") as file:
            for cleaned in ordered_map(partial(_clean, joiner=joiner), checked):
                file.write(cleaned.data)
                digest.update(cleaned.data)
                self._count += cleaned.pairs
                self.empty += cleaned.empty
                self.tags |= cleaned.tags | self.tags
                self._characters[: len(cleaned.characters)] += cleaned.characters
        self.digest = digest.hexdigest()

    def pairs(self) -> Iterator[Pair]:
        return _split(read_lines([str(self._path)]))

    def sample(self) -> Iterator[Pair]:
        """Untagged pairs from all over the corpus, the same ones at every call."""
        share = min(_SAMPLE_PAIRS / self._count, _SAMPLE_BYTES / self._path.stat().st_size)
        chosen = np.random.default_rng(0).random(self._count, np.float32) < share
        for source, target in _split(compress(read_lines([str(self._path)]), chosen.tobytes())):
            yield split_tag(source)[1], target

    def alphabet(self) -> str:
        common = self._characters > self._characters.sum() * _RARE_CHARACTER
        return "".join(map(chr, np.flatnonzero(common)))


def _split(lines: Iterable[str]) -> Iterator[Pair]:
    for line in lines:
        source, _, target = line.partition("\t")
        yield source, target


@dataclass(frozen=True)
class Summary:
    tags: dict[str, int]  # training pairs under each tag
    alphabet: str
    left_out: dict[str, int]
    dev_pairs: int
    dev_left_out: dict[str, int]


def check_tags(dev: Spool, trained: set[str]) -> None:
    for tag, place in dev.tags.items():
        if tag not in trained:
            cause = (
                f"this dev pair is {describe({tag})}, but training pairs are {describe(trained)}"
            )
            raise FsmtError(cause, "tag the dev set as the training set is tagged", *place)


def prepare(
    folder: Path, train: Spool, dev: Spool, origin: Origin, settings: TrainingSettings
) -> None:
    """Write what the origin learns from the text, the datasets, and last their summary."""
    origin.prepare(folder, train.sample, settings.bpe_size)
    vocabulary = origin.vocabulary(folder)

    def store(name: str, spool: Spool) -> list[dict[str, int]]:
        examples = partial(origin.examples, training=spool is train)
        tags, reasons = Dataset.write(
            folder / name, spool.pairs(), vocabulary, settings.max_length, examples
        )
        if not tags:
            cause = f"every {name} pair is left out, as one {' or '.join(reasons)}"
            raise FsmtError(cause, "raise --max-length, or check the data")
        return [dict(tags), dict(Counter({"with an empty side": spool.empty}) + reasons)]

    tags, left_out = store("train", train)
    dev_tags, dev_left_out = store("dev", dev)
    summary = Summary(tags, train.alphabet(), left_out, sum(dev_tags.values()), dev_left_out)
    write_json(folder / _SUMMARY, asdict(summary))


def read_summary(folder: Path) -> Summary:
    return Summary(**json.loads((folder / _SUMMARY).read_bytes()))
