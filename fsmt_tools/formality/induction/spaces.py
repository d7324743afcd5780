"""Vector spaces learnt from a corpus. Memory grows with the vocabulary, not with the text."""

from collections.abc import Callable, Iterator
from itertools import chain, compress, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from fsmt_tools.arrays import write_array
from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.induction.corpus import Corpus
from fsmt_tools.formality.induction.vectors import Space, unit_length

_BLOCK_CHARACTERS = 1 << 22
# word2vec skips many occurrences of a word that passes both this share and this count.
_FREQUENT_SHARE, _FREQUENT_COUNT = 1e-5, 150


def lsa(corpus: Corpus, dimensions: int, seed: int, tick: Callable[[], Any] = lambda: 0) -> Space:
    """The truncated SVD of the log tf-idf matrix, whose documents have unit length.

    Word vectors are scaled by the singular values, then to unit length: a vector's length says
    how common its word is. `tick` is called after each pass over the corpus.
    """
    words = list(corpus.vocabulary)
    files: list[Path] = []
    spread, documents = np.zeros(len(words)), 0
    for block in _counts(corpus):
        files.append(corpus.file.with_name(f"block{len(files)}"))
        _save(block, files[-1])
        spread += np.bincount(block.indices, minlength=len(words))
        documents += block.shape[0]
    if documents < 2:
        remedy = "give each document its own id, or a line of its own with no id"
        raise FsmtError("LSA needs several documents, and the corpus is one", remedy)

    idf = np.log((documents + 1) / spread)
    for file in files:
        block = _load(file, len(words))
        block.data = np.log1p(block.data, dtype=np.float64) * idf[block.indices]
        block.data /= np.repeat(np.sqrt(block.power(2).sum(axis=1)), np.diff(block.indptr))
        _save(block, file)

    def gram(vector: NDArray[np.float64]) -> Any:
        tick()
        return sum(b.T @ (b @ vector) for b in (_load(file, len(words)) for file in files))

    squares, vectors = eigsh(
        LinearOperator((len(words), len(words)), gram, dtype=np.float64),
        min(dimensions, documents, len(words) - 1),
        v0=np.random.default_rng(seed).uniform(size=len(words)),
        tol=1e-10,
    )
    # Ascending, and of either sign, as they come.
    vectors = (vectors * np.sqrt(squares.clip(0)) * np.copysign(1, vectors[0]))[:, ::-1]
    # Words that share no document with the rest are left with rounding errors for vectors.
    placed = np.linalg.norm(vectors, axis=1) > 1e-8
    unit = np.ascontiguousarray(unit_length(vectors[placed]), np.float32)
    return Space(list(compress(words, placed)), unit)


def _counts(corpus: Corpus) -> Iterator[Any]:
    """Blocks of the [documents, words] matrix of counts."""
    numbers = {word: number for number, word in enumerate(corpus.vocabulary)}
    rare = len(numbers)  # a last column, which is dropped
    with corpus.file.open(encoding="utf-8", newline="\n") as file:
        while lines := file.readlines(_BLOCK_CHARACTERS):
            found = map(numbers.get, chain.from_iterable(map(str.split, lines)), repeat(rare))
            columns = np.fromiter(found, np.int32)
            starts = np.cumsum([0, *(line.count(" ") + 1 for line in lines)], dtype=np.int32)
            ones = np.ones(len(columns), np.int32)
            block = sparse.csr_array((ones, columns, starts), (len(lines), rare + 1))
            block.sum_duplicates()
            yield block[:, :rare]


def _save(block: Any, path: Path) -> None:
    """Bare arrays, since checking the sums of an .npz file would take longer than using it."""
    with path.open("wb") as file:
        for array in block.data, block.indices, block.indptr:
            write_array(file, array)


def _load(path: Path, words: int) -> Any:
    with path.open("rb") as file:
        data, columns, starts = (np.load(file) for _ in range(3))
    return sparse.csr_array((data, columns, starts), (len(starts) - 1, words))


def word2vec(
    corpus: Corpus,
    dimensions: int,
    seed: int,
    epochs: int = 5,
    window: int = 50,
    threads: int = 1,
    tick: Callable[[], Any] = lambda: 0,
) -> Space:
    """Continuous bag of words. With several threads, the result varies from run to run.

    The window is wide and frequent words are thinned hard, or else the few dimensions would go to
    grammar and not to style.
    """
    from gensim.models import Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec

    progress = CallbackAny2Vec()
    progress.on_epoch_end = lambda _model: tick()
    model = Word2Vec(
        vector_size=dimensions,
        window=window,
        min_count=1,
        sample=max(_FREQUENT_SHARE * corpus.length, _FREQUENT_COUNT),  # over 1, it is a count
        seed=seed,
        workers=threads,
    )
    model.build_vocab_from_freq(corpus.vocabulary)
    model.train(
        corpus_file=str(corpus.file), total_words=corpus.length, epochs=epochs, callbacks=[progress]
    )
    words = list(corpus.vocabulary)
    return Space(words, model.wv[words])
