"""How models reach a formality level: by their adapters, by a tag, or by a blend of two tags."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt.model import Model
from fsmt_tools.nmt.pretrained import Pretrained
from fsmt_tools.nmt.stepper import Choices, Ensemble, Stepper
from fsmt_tools.text.tags import LEVELS, UNTAGGED, describe


class Registers:
    def __init__(
        self, models: Sequence[Model | Pretrained], device: torch.device, precision: str
    ) -> None:
        self._models, self._device, self._precision = models, device, precision
        self.tags = set.intersection(*(model.tags for model in models))
        if not self.tags:
            raise FsmtError("the models have no tag in common", "combine models tagged alike")
        # Each holds a copy of the weights, so only the three registers' worth is kept.
        self._members = lru_cache(3)(self._make)

    def check(self, tag: str) -> None:
        if tag not in self.tags:
            cause = f"the model was trained on {describe(self.tags)} lines, not {describe({tag})}"
            remedy = "pass --formality, or tag the lines with fsmt-tag"
            if tag:
                remedy = "leave the tag or --formality out" if UNTAGGED in self.tags else "use that"
            if self.tags == {UNTAGGED}:
                remedy = "leave the tag or --formality out, and steer it with --level"
            raise FsmtError(cause, remedy)

    def tag(self, level: float) -> str:
        """What a source starts with at this level."""
        return max(self._shares(level))

    def stepper(self, level: float) -> Stepper:
        adapted = any(isinstance(m, Pretrained) and m.adapter.blocks for m in self._models)
        stepper, shares = self._members(level if adapted else 0.0), self._shares(level)
        if len(shares) == 1:
            return stepper
        encode = self._models[0].vocabulary.encode
        return _Blend(stepper, [(encode("", tag), share) for tag, share in shares.items()])

    def _make(self, level: float) -> Stepper:
        members = [model.stepper(level, self._device, self._precision) for model in self._models]
        return members[0] if len(members) == 1 else Ensemble(members)

    def _shares(self, level: float) -> dict[str, float]:
        """Of the model's nearest tags on either side of the level."""
        if isinstance(self._models[0], Pretrained):
            return {UNTAGGED: 1.0}
        tags = [tag for tag in LEVELS if tag in self.tags]
        points = [LEVELS[tag] for tag in tags]
        shares = (float(np.interp(level, points, row)) for row in np.eye(len(tags)))
        return {tag: share for tag, share in zip(tags, shares, strict=True) if share}


class _Blend(Ensemble):
    """One model under two tags: the weighted geometric mean of its probabilities."""

    def __init__(self, stepper: Stepper, tags: list[tuple[list[int], float]]) -> None:
        super().__init__([stepper] * len(tags))
        self._tags = tags

    def start(self, source: Tensor, choices: Choices) -> list[Any]:
        tags = (source.new_tensor(ids).expand(len(source), -1) for ids, _ in self._tags)
        return [self._members[0].start(torch.cat([t, source[:, 1:]], 1), choices) for t in tags]

    def combine(self, scores: Tensor) -> Tensor:
        shares = scores.new_tensor([share for _, share in self._tags])
        return (scores.movedim(0, -1) * shares).sum(-1).log_softmax(-1)
