"""What the search needs from a model, and an ensemble that offers the same."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor


@dataclass(frozen=True)
class Choices:
    """The pieces that a batch is scored over. Column `c` of a step's scores is `pieces[c]`."""

    pieces: Tensor  # [columns], ascending
    penalty: Tensor  # [sentences or 1, 1, columns], 0 where a piece may be used and -inf if not


class Stepper(Protocol):
    def start(self, source: Tensor, choices: Choices) -> Any:
        """Encode `source` [sentences, length] into a state with one hypothesis a sentence."""

    def step(self, state: Any, previous: Tensor, live: Tensor | None = None) -> tuple[Tensor, Any]:
        """After `previous` [sentences, beam]: fp32 log probabilities [sentences, beam, columns].

        Given `live`, indices into the flattened `previous`, only theirs: [live, columns].
        """

    def select(self, state: Any, parents: Tensor, sentences: Tensor | None) -> Any:
        """Keep these `sentences` (None: all) and their hypotheses `parents` [kept, new beam]."""


def log_probabilities(
    logits: Tensor, penalty: Tensor, previous: Tensor, live: Tensor | None
) -> Tensor:
    """What `step` returns, from `logits` [rows, columns], which are overwritten."""
    logits = logits.float() if live is not None else logits.float().unflatten(0, previous.shape)
    if len(penalty) == 1 and logits.is_cpu:  # which spares a pass over all the other columns
        logits.index_fill_(-1, penalty.flatten().nonzero()[:, 0], -math.inf)
    elif live is None or len(penalty) == 1:
        logits += penalty if live is None else penalty[0]
    else:
        logits += penalty[live // previous.shape[1], 0]
    return torch.log_softmax(logits, -1, out=logits)


class Ensemble:
    """A linear ensemble: the mean of its members' probabilities."""

    def __init__(self, members: Sequence[Stepper]) -> None:
        self._members = members

    def start(self, source: Tensor, choices: Choices) -> list[Any]:
        return [member.start(source, choices) for member in self._members]

    def step(
        self, state: list[Any], previous: Tensor, live: Tensor | None = None
    ) -> tuple[Tensor, list[Any]]:
        steps = [m.step(own, previous, live) for m, own in zip(self._members, state, strict=True)]
        return self.combine(torch.stack([scores for scores, _ in steps])), [own for _, own in steps]

    def combine(self, scores: Tensor) -> Tensor:
        """[members, ...] to [...]."""
        return scores.logsumexp(0) - math.log(len(scores))

    def select(self, state: list[Any], parents: Tensor, sentences: Tensor | None) -> list[Any]:
        pairs = zip(self._members, state, strict=True)
        return [member.select(own, parents, sentences) for member, own in pairs]
