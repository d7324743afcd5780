"""Matched accuracy, the measure of IWSLT 2022's formality task, with coverage and BLEU."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sacrebleu.metrics.bleu import BLEU

from fsmt_tools.errors import FsmtError
from fsmt_tools.metrics.bleu import corpus_scores
from fsmt_tools.metrics.outputs import Outputs, alongside, bare
from fsmt_tools.streams import Batch

_PHRASE = re.compile(r"\[F\](.*?)\[/F\]")
_MARK = re.compile(r"\[/?F\]")


class Reference(NamedTuple):
    """A source and its translations, with the marks of register inside `[F]...[/F]`."""

    source: str
    formal: str
    informal: str


@dataclass(frozen=True)
class Matched:
    """Of the outputs asked for in one register. Accuracy is None if no line shows a register."""

    accuracy: float | None
    coverage: float
    bleu: float
    signature: str


def read_references(batches: Iterable[Batch]) -> Iterator[Reference]:
    for batch in batches:
        for index, line in enumerate(batch.lines):
            fields = line.rstrip().split("\t") if line.strip() else [""] * 3
            if len(fields) != 3:
                cause = f"{len(fields)} field{'s' * (len(fields) > 1)} where references have 3"
                raise batch.error(index, cause, "give source<TAB>formal<TAB>informal")
            for field in fields[1:]:
                marks = _MARK.findall(field)
                if marks != ["[F]", "[/F]"] * (len(marks) // 2):
                    cause = "[F] and [/F] do not pair up"
                    raise batch.error(index, cause, "write each phrase as [F]phrase[/F]")
            yield Reference(*map(bare, fields))


def with_references(
    rows: Iterable[Outputs], references: Iterable[Reference], file: str
) -> list[tuple[Outputs, Reference]]:
    """The rows that have references, each with its source filled in."""
    kept = []
    joined = list(alongside(rows, references, file, lambda reference: not any(reference)))
    for line, (row, reference) in enumerate(joined, 1):
        if any(reference):
            kept.append((row._replace(source=reference.source), reference))
        elif not row.blank:
            cause = "a blank line where the outputs have text"
            raise FsmtError(cause, "give files that match line for line", file, line)
    for name in "formal", "informal":
        if not any("[F]" in getattr(reference, name) for _, reference in kept):
            cause = f"the {name} references have no marked phrases"
            raise FsmtError(cause, "give source<TAB>formal<TAB>informal, with [F]marks[/F]", file)
    return kept


def _tokens(text: str) -> set[str]:
    # As in the task's own scorer, punctuation stays attached and a no-break space is a letter.
    return set(text.split(" ")) - {""}


def register(hypothesis: str, reference: Reference) -> str | None:
    """The register of the only reference with a phrase whose tokens are all in the hypothesis."""
    tokens = _tokens(hypothesis)
    formal, informal = (
        any(phrase and phrase <= tokens for phrase in map(_tokens, _PHRASE.findall(text)))
        for text in (reference.formal, reference.informal)
    )
    return None if formal == informal else "formal" if formal else "informal"


def matched(rows: Sequence[tuple[Outputs, Reference]], wanted: str) -> Matched:
    """`wanted` is "informal" or "formal"."""
    found = Counter(register(getattr(row, wanted), reference) for row, reference in rows)
    covered = len(rows) - found[None]
    texts = ((getattr(row, wanted), _MARK.sub("", getattr(ref, wanted))) for row, ref in rows)
    # `force` silences a warning about tokenised text that would come once for every block.
    (bleu,) = corpus_scores([BLEU(force=True)], texts)
    accuracy = found[wanted] / covered if covered else None
    return Matched(accuracy, covered / len(rows), bleu.score, bleu.signature)
