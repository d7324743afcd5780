"""Word vectors, and the files that word2vec, GloVe and fastText keep them in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.lexicon import with_remedy
from fsmt_tools.formality.terms import fold
from fsmt_tools.streams import display_name, read_batches, replacing, writing

T = TypeVar("T", bound=np.floating)
Entry = tuple[str, NDArray[np.float32]]

_BINARY = re.compile(r"\.bin(\.(gz|bz2|xz))?$", re.IGNORECASE)
_HEADER = re.compile(r"(\d+) ([1-9]\d*)", re.ASCII)
_FORMATS = "give word2vec or GloVe text, or word2vec's binary format under a name ending in .bin"


@dataclass(frozen=True)
class Space:
    words: list[str]  # folded, the commonest first
    vectors: NDArray[np.float32]  # [words, dimensions]


def unit_length(vectors: NDArray[T]) -> NDArray[T]:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def read_vectors(path: str, most: int, encoding: str = "utf-8") -> Space:
    """The first `most` vectors. Of words that differ in case alone, the first is kept."""
    entries = _binary(path, most, encoding) if _BINARY.search(path) else _text(path, encoding)
    words: dict[str, None] = {}
    values = bytearray()
    for word, vector in islice(entries, most):
        # A sentence's words never hold spaces, and a vector of zeros has no direction.
        if (word := fold(word)) not in words and word.split() == [word] and vector.any():
            words[word] = None
            values += vector.tobytes()
    if not words:
        raise FsmtError("no vectors", _FORMATS, display_name(path))
    return Space(list(words), np.frombuffer(values, np.float32).reshape(len(words), -1))


def _binary(path: str, most: int, encoding: str) -> Iterable[Entry]:
    from gensim.models import KeyedVectors

    try:
        # An absolute path, since gensim would fetch anything that reads as an address.
        loaded = KeyedVectors.load_word2vec_format(
            str(Path(path).absolute()), binary=True, limit=most, encoding=encoding
        )
        np.asarray_chkfinite(loaded.vectors)
    except Exception as error:  # gensim and each codec raise their own
        raise FsmtError(f"cannot read the vectors ({str(error)[:100]})", _FORMATS, path) from None
    return zip(filter(None, loaded.index_to_key), loaded.vectors, strict=False)


def _text(path: str, encoding: str) -> Iterator[Entry]:
    """gensim reads GloVe's format twice, which a pipe does not allow, and names no bad line."""
    dimensions = promised = count = 0
    undecodable = "end a binary file's name in .bin, or name the encoding with --encoding"
    for batch in with_remedy(read_batches([path], encoding), undecodable):
        for index, line in enumerate(batch.lines):
            if not (line := line.replace("\t", " ").strip(" ")):
                continue
            if not dimensions and (header := _HEADER.fullmatch(line)):
                promised, dimensions = map(int, header.groups())
                continue
            dimensions = dimensions or line.count(" ") or 1
            word, *numbers = line.rsplit(" ", dimensions)
            try:
                with np.errstate(over="ignore"):
                    vector = np.asarray_chkfinite(numbers, np.float32).reshape(dimensions)
                # GloVe has a few words with spaces in them, but none that ends in a fraction.
                if re.search(r" -?\d*\.\d+$", word):
                    raise ValueError
            except ValueError:
                raise batch.error(index, f"not a word and {dimensions} numbers", _FORMATS) from None
            count += 1
            yield word, vector
    if count < promised:
        cause = f"{count} vectors where the first line says {promised}"
        raise FsmtError(cause, "get a whole copy", display_name(path))


def write_vectors(space: Space, path: str) -> None:
    """In the word2vec format that the name implies. Reading them back gives the same numbers."""
    if _BINARY.search(path):
        from gensim.models import KeyedVectors

        keyed = KeyedVectors(space.vectors.shape[1])
        keyed.add_vectors(space.words, space.vectors)
        keyed.allocate_vecattrs(["count"], [int])  # gensim orders by it, and keeps ties in place
        with replacing(path) as temporary:
            keyed.save_word2vec_format(str(temporary.absolute()), binary=True)
        return
    form = "%s" + " %.9g" * space.vectors.shape[1]
    lines = (form % (w, *v.tolist()) for w, v in zip(space.words, space.vectors, strict=True))
    with writing(path) as write:
        write(["{} {}".format(*space.vectors.shape)])
        while block := list(islice(lines, 1000)):
            write(block)
