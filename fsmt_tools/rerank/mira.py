"""Batch MIRA on BLEU (Cherry and Foster 2012), with the settings of Moses's kbmira."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsmt_tools.metrics.bleu_counts import ORDER, REFERENCE_LENGTH, bleu

Floats = NDArray[np.float64]


class Example(NamedTuple):
    """A source's hypotheses. They lie along the last axis, which is the one that is summed over."""

    columns: NDArray[np.intp]  # [features], places in the weights
    features: NDArray[np.float32]  # [features, hypotheses]
    counts: NDArray[np.int32]  # [BLEU's counts, hypotheses]

    def scores(self, weights: Floats) -> NDArray[np.float32]:
        return weights[self.columns].astype(np.float32) @ self.features


class Settings(NamedTuple):
    epochs: int = 60
    step: float = 0.01  # C, the cap on a step's size
    decay: float = 0.999  # of the background corpus


def corpus_bleu(examples: Sequence[Example], weights: Floats) -> float:
    """From 0 to 100, of the hypotheses that these weights choose."""
    chosen = [example.counts[:, example.scores(weights).argmax()] for example in examples]
    return 100 * float(bleu(np.sum(chosen, axis=0, dtype=np.float64)))


def mira(examples: Sequence[Example], start: Floats, settings: Settings, seed: int) -> Floats:
    """The averaged weights of the best epoch. The seed sets the order of the examples."""
    shuffle = np.random.default_rng(seed).permutation
    weights, total, steps = start.copy(), np.zeros_like(start), 0
    best, best_bleu = start, -1.0
    # A sentence's BLEU is taken as part of a corpus of recent hopes, which begins as one perfect
    # sentence. That smooths it, and makes its length count as it would in the whole.
    perfect = range(ORDER, 0, -1)
    background = np.array([ORDER, ORDER, *perfect, *perfect], np.float64)[:, None]
    for _ in range(settings.epochs):
        for index in shuffle(len(examples)).tolist():
            example = examples[index]
            counts = example.counts + background  # [counts, hypotheses]
            gains = bleu(counts) * counts[REFERENCE_LENGTH]
            scores = example.scores(weights)
            hope, fear = (scores + gains).argmax(), (scores - gains).argmax()
            if hope != fear:
                difference = example.features[:, hope] - example.features[:, fear]
                loss = gains[hope] - gains[fear] - (scores[hope] - scores[fear])
                if loss > 0 and (norm := float(difference @ difference)):
                    weights[example.columns] += min(settings.step, loss / norm) * difference
                background = background * settings.decay + example.counts[:, hope, None]
            total += weights
            steps += 1
        if (reached := corpus_bleu(examples, total / steps)) > best_bleu:
            best, best_bleu = total / steps, reached
    return best
