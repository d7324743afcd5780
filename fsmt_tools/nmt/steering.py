"""A formality scorer inside the beam search."""

import math
import re
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from fsmt_tools.formality.scorer import Categorical, Scorer
from fsmt_tools.text.subwords import END

# In nats at the ends of the dial, for a scorer of degrees. Going up is the gentler, since scorers
# take rare words for formal, and the model has many of those that are wrong.
_UP, _DOWN = 2.5, 4.5
_MARKED = 15.0  # for a scorer of marked forms, such as du and Sie
# Only pieces within this many nats of the likeliest are open to steering: others change the sense.
_GRADED_REACH, _MARKED_REACH = 2.0, 8.0
_RIGHT_FORM = 0.15
_HOPELESS = 10.0  # candidates this far behind are not worth scoring
_NOT_WORDING = re.compile(r"[^\w']+")


class Steering:
    """Rewards each piece for how far it moves its hypothesis's score in the level's direction.

    Scorers take longer text for more formal, so a piece's move is counted against those of its
    rivals in the same step: adding or dropping words then gains nothing. Case and punctuation are
    hidden from a graded scorer, as they would be the cheapest way to please it.
    """

    def __init__(
        self, scorer: Scorer, decode: Callable[[list[int]], str], level: float, strength: float
    ) -> None:
        self._scorer, self._decode = scorer, decode
        self._marked = isinstance(scorer, Categorical)
        span = (scorer.levels.formal - scorer.levels.informal) / 2
        self.reach = _MARKED_REACH if self._marked else _GRADED_REACH
        full = _MARKED if self._marked else (_UP if level > 0 else _DOWN) * 0.4 / span
        # The root lets the middle of the dial move words while its ends still keep the sense.
        self._weight = math.copysign(abs(level) ** 0.5, level) * strength * full

    def __call__(self, prefixes: Tensor, totals: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
        """For candidates [sentences, candidates, pieces], best first, and their parents' standing:
        their rewards and their own standing, each [sentences, candidates]."""
        hopeful = totals > totals[:, :1] - _HOPELESS
        going = hopeful & (prefixes[:, :, -1] != END)
        texts = list(map(self._decode, prefixes[going].tolist()))
        standing = before.masked_scatter(going, self._standing(texts).to(before))
        moves = standing - before
        if not self._marked:
            shares = totals.masked_fill(~going, -math.inf).softmax(1).nan_to_num()
            moves = (moves - (shares * moves).sum(1, keepdim=True)) * going
        return (self._weight * moves).masked_fill(~hopeful, -math.inf), standing

    def _standing(self, texts: list[str]) -> Tensor:
        if isinstance(self._scorer, Categorical):
            # One wrong form spoils a line, and any number of right ones is as good as one.
            extremes = self._scorer.extremes(texts)
            worst = extremes[:, 0 if self._weight > 0 else 1]
            # A right form earns little, or one would be put in where the source has none.
            return torch.from_numpy(np.where(worst * self._weight > 0, worst * _RIGHT_FORM, worst))
        bare = [_NOT_WORDING.sub(" ", text).strip().capitalize() for text in texts]
        # A score is a mean of sorts, in which a late word would count for less than an early one.
        words = np.array([text.count(" ") + 1 for text in bare])
        return torch.from_numpy(self._scorer.score(bare) * words**0.75)
