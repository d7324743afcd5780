"""The Python interface, on the code that the commands call. `fsmt_tools` offers these by name."""

from collections.abc import Iterable, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.language import check_language
from fsmt_tools.formality.scorer import Scorer, load_scorer
from fsmt_tools.formality.verdicts import Judge
from fsmt_tools.rerank.formats import MOSES, own_line
from fsmt_tools.rerank.levels import parse_level
from fsmt_tools.rerank.reading import Block, Lines, read_blocks
from fsmt_tools.rerank.request import Request
from fsmt_tools.rerank.weights import Weights, read_weights
from fsmt_tools.streams import Batch

File = str | PathLike[str]
# A text and the decoder's score, or one of `Decoder.nbest`'s translations.
Hypothesis = tuple[str, float] | tuple[str, float, int, float]

_LISTS = "<lists>"


def score(
    texts: Iterable[str], language: str | None = None, *, scorer: str | Scorer | None = None
) -> list[float]:
    """Each text's formality, from -1 to 1, as `fsmt-formality-score -f 0` has it."""
    if isinstance(texts, str):
        raise TypeError("give a list of texts, not one text")
    if scorer is None or isinstance(scorer, str):
        scorer = load_scorer(scorer, language)
    lines = [text.replace("\n", " ") for text in texts]
    check_language(lines, scorer.language)
    return Judge(scorer, field=0)(Batch(lines)).scores.tolist()


def translate(
    texts: Sequence[str],
    model: str | Path | Sequence[str | Path] = (),
    languages: str | None = None,
    *,
    formality: str | None = None,
    level: float | None = None,
    **options: Any,
) -> list[str]:
    """Each text's translation. A `Decoder`, which takes the `options`, loads a model only once."""
    from fsmt_tools.nmt.decoder import Decoder  # torch takes seconds to import

    return Decoder(model, languages, **options).translate(texts, formality, level=level)


def rerank_nbest(
    lists: File | Iterable[Iterable[Hypothesis]],
    level: float | str | Sequence[float | str],
    *,
    weights: File | None = None,
    scorer: str | None = None,
    language: str | None = None,
    strength: float = 1.0,
) -> list[str]:
    """The text that `fsmt-rerank` chooses from each list. `level` is for all, or one for each."""
    stored = read_weights(fspath(weights)) if weights else Weights()
    request = Request(stored, scorer, language, strength)
    single = isinstance(level, str) or not isinstance(level, Iterable)
    words = [str(word).lower() for word in ([level] if single else level)]  # type: ignore[union-attr]
    try:
        levels = [parse_level(word, request.levels) for word in words]
    except ValueError:
        raise ValueError("a level is from -1 to 1, informal, neutral, formal or none") from None
    mismatch = ValueError(f"{len(levels)} levels, but not as many lists")

    def level_of(source: int) -> float | None:
        if not single and source >= len(levels):
            raise mismatch
        return levels[0 if single else source]

    if isinstance(lists, str | PathLike):
        # Awaited blocks are not sent to forked workers, which a host program may not survive.
        blocks: Iterable[Block] = (Block(b.lists, True) for b in read_blocks([fspath(lists)]))
    else:
        blocks = [Block([_lines(*numbered) for numbered in enumerate(lists)], True)]
    by_name = any(word in request.levels._fields for word in words)
    best = [text for some in request.answers(blocks, level_of, by_name, "best") for text in some]
    if not single and len(best) != len(levels):
        raise mismatch
    return best


def _lines(source: int, hypotheses: Iterable[Hypothesis]) -> Lines:
    full = ((h[0], h[1], len(h[0].split()), h[1]) if len(h) == 2 else h for h in hypotheses)
    if not (lines := [own_line(source, *hypothesis) for hypothesis in full]):
        raise FsmtError("an empty list", "give each source a hypothesis", _LISTS, source + 1)
    return Lines(source, _LISTS, MOSES, lines[0], lines, [source + 1] * len(lines))
