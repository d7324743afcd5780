"""The two measurements, made the same way for every system. Each gives its speed first."""

import math
from collections.abc import Sequence

import click
from system import System
from workload import BATCH_SIZE, Pair, target_tokens


def time_training(system: System, setting: str, pairs: Sequence[Pair]) -> dict[str, float]:
    """Time a second pass over the sample, the first being the warm-up."""
    expected = target_tokens(pairs)
    updates = len(pairs) // BATCH_SIZE
    last = system.train(pairs, 2, setting)
    # Eole logs a rounded mean, and fsmt-train swaps a few names and numbers for placeholders.
    if not math.isclose(last.tokens, expected, rel_tol=0.01):
        raise click.ClickException(f"{last.tokens} target tokens in a pass, not {expected}")
    return {"tokens/s": last.tokens / last.seconds, "tokens/update": last.tokens / updates}


def time_decoding(
    system: System, setting: str, sources: Sequence[str], length: int
) -> dict[str, float]:
    """Time a run on all the sources, less a run on one, which stands for the start-up."""
    start_up = system.decode(sources[:1], length, setting)
    whole = system.decode(sources, length, setting)
    if whole.lengths != [length] * len(sources):
        raise click.ClickException(
            f"{len(whole.lengths)} lines of {sorted(set(whole.lengths))} pieces, "
            f"not {len(sources)} lines of {length}"
        )
    seconds = whole.seconds - start_up.seconds
    if seconds <= 0:
        raise click.ClickException("start-up hides the decoding time; raise --sentences")
    return {
        "sentences/s": (len(sources) - 1) / seconds,
        "start-up, s": start_up.seconds,
        "whole command, s": whole.seconds,
    }
