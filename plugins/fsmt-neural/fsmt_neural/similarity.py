"""Likeness of meaning, within a language or across two, by a sentence encoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from fsmt_neural import DEFAULT_ENCODER
from fsmt_neural.pretrained import open_pretrained
from fsmt_neural.runner import Runner
from fsmt_tools.errors import FsmtError

_LONGEST = 128  # tokens; sentence encoders are trained on no more, whatever their configs allow
_ROWS_AT_ONCE = 2048  # bounds the memory that vectors take


def _mean_state(output: Any, mask: torch.Tensor) -> torch.Tensor:
    states = output.last_hidden_state.float()  # [windows, tokens, width]
    return (states * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)


class SentenceEncoder:
    def __init__(self, name: str, device: str = "auto", precision: str = "auto") -> None:
        model = open_pretrained(AutoModel, name)
        if model.network.config.is_encoder_decoder:
            remedy = f"use a sentence encoder, such as {DEFAULT_ENCODER}"
            raise FsmtError("the model is an encoder-decoder", remedy, name)
        if lacking := [key for key in model.untrained if not key.startswith("pooler.")]:
            raise FsmtError(f"the model lacks {lacking[0]}", "copy it again", name)
        self.name = name
        self._width = model.network.config.hidden_size
        self._runner = Runner(model, device, precision, _LONGEST)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """[texts, width]: vectors of length 1, or of zeros for blank texts."""
        vectors = self._runner.apply(texts, _mean_state, self._width)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    def compare(self, firsts: Sequence[str], seconds: Sequence[str]) -> NDArray[np.float64]:
        cosines = np.zeros(len(firsts))
        for start in range(0, len(firsts), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            left, right = np.split(self.embed([*firsts[part], *seconds[part]]), 2)
            cosines[part] = (left * right).sum(1)
        return cosines.clip(-1, 1)


def load(model: str | None) -> SentenceEncoder:
    return SentenceEncoder(model or DEFAULT_ENCODER)
