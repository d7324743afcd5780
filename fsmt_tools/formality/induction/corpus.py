"""A corpus as documents of terms: read once, then kept on disk for as many passes as needed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.terms import terms
from fsmt_tools.streams import Batch, filling_scratch
from fsmt_tools.text.memo import Memo

LONGEST_DOCUMENT = 10_000  # terms; word2vec ignores any more
_MOST_COUNTED = 2_000_000  # distinct terms, beyond which the rarer half is forgotten


def documents(batches: Iterable[Batch]) -> Iterator[list[str]]:
    """Consecutive `id<TAB>text` lines of one id are a document, and so is a line without an id."""
    look_up = Memo(terms).__getitem__
    document: list[str] = []
    current = None
    for batch in batches:
        if batch.first == 1:
            current = None
        for line in batch.lines:
            name, tab, text = line.partition("\t")
            if not (runs := (text if tab else line).split()):
                continue
            name = name.strip() if tab else ""
            if document and (name != current or not name):
                yield document
                document = []
            current = name
            for run in runs:
                document += look_up(run)
            if len(document) >= LONGEST_DOCUMENT:
                whole = len(document) - len(document) % LONGEST_DOCUMENT
                for start in range(0, whole, LONGEST_DOCUMENT):
                    yield document[start : start + LONGEST_DOCUMENT]
                document = document[whole:]
    if document:
        yield document


def count_terms(texts: Iterable[list[str]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for document in texts:
        counts.update(document)
        if len(counts) > _MOST_COUNTED:
            counts = Counter(dict(counts.most_common(_MOST_COUNTED // 2)))
    return counts


def commonest(counts: Counter[str], min_count: int, most: int) -> dict[str, int]:
    """The vocabulary with its counts, the commonest term first."""
    if not counts:
        raise FsmtError("the corpus has no words", "give id<TAB>text, or one document a line")
    kept = {term: count for term, count in counts.most_common(most) if count >= min_count}
    if len(kept) < 2:
        cause = f"fewer than 2 words occur {min_count} times or more"
        raise FsmtError(cause, "use more text, or lower --min-count")
    return kept


@dataclass(frozen=True)
class Corpus:
    file: Path  # a document a line, with spaces between its terms, in a folder for scratch files
    vocabulary: dict[str, int]
    length: int  # in terms, rare ones included


@contextmanager
def stored(batches: Iterable[Batch], min_count: int, most: int) -> Iterator[Corpus]:
    with TemporaryDirectory(prefix="fsmt-lexicon-") as folder, filling_scratch():
        path, length = Path(folder, "terms"), 0

        def copied() -> Iterator[list[str]]:
            nonlocal length
            with path.open("w", encoding="utf-8", newline="\n") as file:
                for document in documents(batches):
                    file.write(" ".join(document) + "\n")
                    length += len(document)
                    yield document

        vocabulary = commonest(count_terms(copied()), min_count, most)
        yield Corpus(path, vocabulary, length)
