"""Weights and a scorer, checked against each other and the lists: all that reranking needs."""

from collections.abc import Callable, Iterable, Iterator

from fsmt_tools.rerank.model import Output, Reranker
from fsmt_tools.rerank.reading import Block
from fsmt_tools.rerank.scoring import vetted
from fsmt_tools.rerank.weights import Weights


class Request:
    def __init__(
        self, stored: Weights, scorer: str | None, language: str | None, strength: float
    ) -> None:
        weights, self._scorer = stored.with_scorer(scorer, language)
        self._reranker = Reranker(weights, strength)
        self._names_scorer = bool(scorer or language or stored.scorer)
        self.levels = weights.levels or self._scorer.levels

    def answers(
        self,
        blocks: Iterable[Block],
        level_of: Callable[[int], float | None],
        by_name: bool,
        output: Output,
    ) -> Iterator[list[str]]:
        """In the order of the sources. `by_name` says that the level is one of `levels`."""
        # Only bare numbers can be on the scale of whichever scorer filled in a list's Formality0.
        checked = vetted(blocks, self._scorer, trusting=not (self._names_scorer or by_name))
        return self._reranker.rerank(checked, self._scorer, level_of, output)
