"""Hold pairs out at random, so that no text of theirs is left in any other part."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

import numpy as np

from fsmt_tools.corpus.cleaning import sides, sift
from fsmt_tools.corpus.hashes import HashSet, normalized_hashes
from fsmt_tools.corpus.rules import Drop
from fsmt_tools.corpus.spool import Spool
from fsmt_tools.errors import FsmtError


def _in_random_order(spool: Spool, seed: int, step: int) -> Iterator[tuple[int, str]]:
    """Each line with its number. One pass fetches `step` of them, and most uses need no more."""
    order = np.random.default_rng(seed).permutation(spool.count)
    for start in range(0, spool.count, step):
        numbers = order[start : start + step]
        lines, first = {}, 0
        for block in spool:
            for number in numbers[(first <= numbers) & (numbers < first + len(block))].tolist():
                lines[number] = block[number - first]
            first += len(block)
        yield from ((number, lines[number]) for number in numbers.tolist())


def _draw(spool: Spool, count: int, seed: int) -> tuple[dict[int, str], HashSet]:
    """Pairs by their numbers, of which no two share a text, and all their texts."""
    drawn: dict[int, str] = {}
    texts = HashSet()
    for number, line in _in_random_order(spool, seed, 2 * count + 10_000):
        (source,), (target,) = sides([line])
        both = normalized_hashes([source, target])
        if not texts.has(both).any():
            texts.add(both)
            drawn[number] = line
        if len(drawn) == count:
            return drawn, texts
    cause = f"{count} pairs are to be held out, but only {len(drawn)} that share no text were found"
    raise FsmtError(cause, "lower --dev-size and --test-size")


def held_out(
    blocks: Iterable[list[str]],
    count: int,
    seed: int,
    hold: Callable[[list[str]], None],
    drop: Drop,
) -> Iterator[list[str]]:
    """Give `hold` that many pairs in random order; yield those that share no text with them."""
    with closing(Spool()) as spool:
        for block in blocks:
            spool.add(block)
        drawn, texts = _draw(spool, count, seed)
        hold(list(drawn.values()))
        first = left = 0
        for block in spool:
            rest = [line for number, line in enumerate(block, first) if number not in drawn]
            sources, targets = map(normalized_hashes, sides(rest))
            rest = sift(rest, texts.has(sources) | texts.has(targets), "leak", drop)
            first, left = first + len(block), left + len(rest)
            yield rest
        if not left:
            cause = f"holding out {count} of {spool.count} pairs leaves none to train on"
            raise FsmtError(cause, "lower --dev-size and --test-size")
