"""The text that every system trains on and translates, segmented once for all."""

import lzma
import random
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click
from programs import run

BATCH_SIZE = 64
MAX_PIECES = 100
VOCABULARY_SIZE = 32000


class Pair(NamedTuple):
    """Two sentences of space-separated pieces."""

    source: str
    target: str


@dataclass(frozen=True)
class Corpus:
    """A subword model and the shuffled pairs that it segmented."""

    bpe: Path
    train: list[Pair]
    test: list[Pair]


def count_pieces(sentence: str) -> int:
    """Count at spaces alone, since a piece may hold other white space."""
    return sentence.count(" ") + 1 if sentence else 0


def split_lines(text: str) -> list[str]:
    """Split at LF alone, since a piece may hold other line breaks."""
    return text.removesuffix("\n").split("\n")


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    """Write a file and return its path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def _read_raw(data: Path, split: str) -> list[str]:
    lines = []
    for name in ("tatoeba", "subtitles"):
        plain = data / "fr-en" / f"{name}.{split}.tsv"
        packed = plain.with_suffix(".tsv.xz")
        if not plain.exists() and not packed.exists():
            raise click.ClickException(f"{plain}[.xz] is missing; check --data")
        raw = plain.read_bytes() if plain.exists() else lzma.decompress(packed.read_bytes())
        lines += split_lines(raw.decode())
    return lines


def load_corpus(data: Path, work: Path, fsmt_bpe: Path, seed: int) -> Corpus:
    """Segment the data, or read what an earlier run left in `work`."""
    bpe = work / "bpe.model"
    splits = []
    for split in ("train", "test"):
        pieces = work / f"all-{split}.pieces.tsv"
        if not pieces.exists() or not bpe.exists():
            raw = write_lines(work / f"all-{split}.tsv", _read_raw(data, split))
            if not bpe.exists():
                (work / "all-test.pieces.tsv").unlink(missing_ok=True)
                run(fsmt_bpe, "learn", "-o", bpe, "--size", VOCABULARY_SIZE, raw)
            run(fsmt_bpe, "-m", bpe, "-o", pieces, raw)
        pairs = [Pair(*line.split("\t")) for line in split_lines(pieces.read_text("utf-8"))]
        pairs = [p for p in pairs if all(0 < count_pieces(side) <= MAX_PIECES for side in p)]
        random.Random(seed).shuffle(pairs)
        splits.append(pairs)
    return Corpus(bpe, *splits)


def list_pieces(bpe: Path, python: Path) -> list[str]:
    """List a model's pieces without the four special symbols that each peer adds itself."""
    script = (
        "import sentencepiece, sys\n"
        "model = sentencepiece.SentencePieceProcessor(sys.argv[1])\n"
        "for i in range(len(model)):\n"
        "    if i not in (model.unk_id(), model.pad_id(), model.bos_id(), model.eos_id()):\n"
        "        print(model.id_to_piece(i))"
    )
    return split_lines(run(python, "-c", script, bpe).stdout)


def sample_batches(pairs: Sequence[Pair], count: int) -> list[Pair]:
    """Take evenly spaced batches from the corpus sorted by length, one after another.

    Bucketing a small random sample would leave far more padding than training on the whole
    corpus has, which would count against the systems that compute on padding.
    """
    # Eole drops a pair whose source is already in the batch.
    distinct = list({pair.source: pair for pair in pairs}.values())
    distinct.sort(key=lambda pair: (count_pieces(pair.source), count_pieces(pair.target)))
    available = len(distinct) // BATCH_SIZE
    if count > available:
        raise click.ClickException(f"the corpus has only {available} batches; lower --batches")
    starts = [int((i + 0.5) * available / count) * BATCH_SIZE for i in range(count)]
    return [pair for start in starts for pair in distinct[start : start + BATCH_SIZE]]


def sample_sources(pairs: Sequence[Pair], count: int) -> list[str]:
    """Take sources to translate, sorted by length because Joey NMT batches them as they come."""
    # fsmt-decode would search a repeated line once, and copy a line without letters.
    distinct = dict.fromkeys(pair.source for pair in pairs if any(map(str.isalpha, pair.source)))
    return sorted(list(distinct)[:count], key=count_pieces)


def target_tokens(pairs: Sequence[Pair]) -> int:
    """Count the tokens that the loss covers: the pieces and an end-of-sentence each."""
    return sum(count_pieces(pair.target) + 1 for pair in pairs)


def mean_target_length(pairs: Sequence[Pair]) -> int:
    """Give the references' mean number of pieces."""
    return round(statistics.mean(count_pieces(pair.target) for pair in pairs))
