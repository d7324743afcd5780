"""From raw pairs, read once, to datasets in a run's working folder."""

import hashlib
import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from fsmt_tools.errors import FsmtError
from fsmt_tools.manifest import write_json
from fsmt_tools.nmt.dataset import Dataset
from fsmt_tools.nmt.origins import Origin
from fsmt_tools.nmt.settings import TrainingSettings
from fsmt_tools.streams import Batch, read_lines, writing
from fsmt_tools.text import records
from fsmt_tools.text.subwords import Subwords
from fsmt_tools.text.tags import describe, split_tag

_SUMMARY = "data.json"
# A character this rare was seen too seldom for the model to have learnt it.
_RARE_CHARACTER = 1e-6


class Spool:
    """Pairs from a stream, cleaned and kept on disk for the passes that follow."""

    def __init__(self, path: Path, batches: Iterable[Batch], joiner: Subwords | None) -> None:
        """With a `joiner`, the input is in its pieces."""
        self._path = path
        self.empty = 0
        self.tags: dict[str, tuple[str, int]] = {}  # where each tag is first seen
        self._characters = np.zeros(0x110000, np.int64)
        digest = hashlib.sha256()
        remedy = None if joiner else "pass --pieces, and their model with --bpe"
        with writing(path) as write:
            for batch in records.refuse_other_formats(batches, remedy):
                pairs = list(self._clean(batch, joiner))
                lines = [f"{source}\t{target}" for source, target in pairs]
                write(lines)
                digest.update("\n".join([*lines, ""]).encode())
                sources = "".join(split_tag(source)[1] for source, _ in pairs).encode("utf-32-le")
                counts = np.bincount(np.frombuffer(sources, np.uint32))
                self._characters[: len(counts)] += counts
        self.digest = digest.hexdigest()

    def _clean(self, batch: Batch, joiner: Subwords | None) -> Iterator[tuple[str, str]]:
        if joiner:
            batch = records.join_pieces(batch, joiner.join)
        for index, (source, target) in enumerate(records.pairs(batch)):
            tag, source = split_tag(source)
            source, target = (unicodedata.normalize("NFC", t).strip() for t in (source, target))
            if source and target:
                self.tags.setdefault(tag, (batch.file, batch.first + index))
                yield f"{tag} {source}" if tag else source, target
            else:
                self.empty += 1

    def pairs(self) -> Iterator[tuple[str, str]]:
        for line in read_lines([str(self._path)]):
            source, _, target = line.partition("\t")
            yield source, target

    def alphabet(self) -> str:
        common = self._characters > self._characters.sum() * _RARE_CHARACTER
        return "".join(map(chr, np.flatnonzero(common)))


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
    origin.prepare(
        folder, lambda: ((split_tag(a)[1], b) for a, b in train.pairs()), settings.bpe_size
    )
    vocabulary = origin.vocabulary(folder)

    def examples(spool: Spool) -> Iterator[tuple[str, str]]:
        for tagged, text in spool.pairs():
            tag, untagged = split_tag(tagged)
            for source, target in origin.examples(untagged, text, spool is train):
                yield f"{tag} {source}" if tag else source, target

    def store(name: str, spool: Spool) -> list[dict[str, int]]:
        tags, reasons = Dataset.write(
            folder / name, examples(spool), vocabulary, settings.max_length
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
