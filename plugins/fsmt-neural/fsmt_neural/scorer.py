"""The scorer `neural:MODEL`: any Hugging Face classifier or regressor of formality."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForSequenceClassification

from fsmt_neural.labels import label_value, label_values
from fsmt_neural.pretrained import open_pretrained
from fsmt_neural.runner import Runner
from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.scorer import DEFAULT_LANGUAGE, Levels

FORMAT = 1  # of the entry `fsmt` that fine-tuning adds to config.json

# For models that declare none. A classifier is sure of most texts, and a regressor is not.
_CLASSIFIER_LEVELS, _REGRESSOR_LEVELS = Levels(-0.9, 0.0, 0.9), Levels(-0.5, 0.0, 0.5)

# [windows, labels] -> [windows, 1]
Scale = Callable[[torch.Tensor], torch.Tensor]


class NeuralScorer:
    parallel = True

    def __init__(
        self,
        name: str,
        language: str | None = None,
        *,
        labels: Sequence[str] | None = None,
        ends: tuple[float, float] | None = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        """`labels` replace the config's; `ends` are a regressor's least and most formal outputs."""
        model = open_pretrained(AutoModelForSequenceClassification, name)
        if model.untrained:
            cause = f"the model is not trained to score text (it lacks {model.untrained[0]})"
            raise FsmtError(cause, "fine-tune it with `fsmt-neural learn --base`", name)
        config = model.network.config
        own = [str(config.id2label[number]) for number in range(config.num_labels)]
        if labels and len(labels) != len(own):
            cause = f"the model has {len(own)} labels, not {len(labels)}"
            raise FsmtError(cause, "give labels= a name for each", name)
        if ends and len(own) > 1:
            raise FsmtError("the model is a classifier", "leave out range=", name)

        self.language = language or DEFAULT_LANGUAGE
        self.levels = _CLASSIFIER_LEVELS if len(own) > 1 else _REGRESSOR_LEVELS
        if hasattr(config, "fsmt"):
            self.language, self.levels = _declared(config.fsmt, name)
            ends = ends or (-1.0, 1.0)
        named = labels or own
        self._scale = _expectation(named, name) if len(own) > 1 else _regression(named[0], ends)
        self._runner = Runner(model, device, precision)

    def score(self, texts: Sequence[str]) -> NDArray[np.float64]:
        scores = self._runner.apply(texts, lambda output, _: self._scale(output.logits.float()), 1)
        return scores[:, 0].clip(-1, 1)


def _declared(details: Any, name: str) -> tuple[str, Levels]:
    try:
        if details["format"] > FORMAT:
            cause = f"model format {details['format']} is newer than this program's {FORMAT}"
            raise FsmtError(cause, "upgrade fsmt-neural", name)
        return str(details["language"]), Levels(*map(float, details["levels"]))
    except (KeyError, TypeError, ValueError):
        cause = "damaged model (the entry fsmt in config.json)"
        raise FsmtError(cause, "copy it or make it again", name) from None


def _expectation(labels: Sequence[str], name: str) -> Scale:
    """With two classes, this is P(formal) - P(informal)."""
    values = label_values(labels)
    if values is None:
        cause = f"the labels {', '.join(labels[:8])} do not say which class is formal"
        remedy = f"name the classes in order, as in neural:{name},labels=informal:formal"
        raise FsmtError(cause, remedy, name)
    return lambda logits: logits.softmax(-1) @ logits.new_tensor(values)[:, None]


def _regression(label: str, ends: tuple[float, float] | None) -> Scale:
    if ends:
        informal, formal = ends
        return lambda output: (output - informal) / (formal - informal) * 2 - 1
    # The scale is unknown, and clipping would tie every text beyond 1.
    sign = math.copysign(1, label_value(label) or 1)
    return lambda output: torch.tanh(output * sign)


def _ends(text: str) -> tuple[float, float]:
    try:
        informal, formal = map(float, text.split(":"))
    except ValueError:
        informal = formal = 0
    if informal == formal or not math.isfinite(formal - informal):
        remedy = "give the least and the most formal rating, as in range=-3:3"
        raise FsmtError(f"range={text} is not two different numbers", remedy)
    return informal, formal


def load(path: str | None, language: str | None) -> NeuralScorer:
    """`path` is MODEL[,labels=NAME:NAME...][,range=INFORMAL:FORMAL]."""
    name, *rest = re.split(r",(labels|range)=", path or "")
    if not name:
        remedy = "give a folder or a Hugging Face name, as in neural:MODEL"
        raise FsmtError("the scorer neural has no model of its own", remedy)
    options = dict(zip(rest[::2], rest[1::2], strict=True))
    labels = options["labels"].split(":") if "labels" in options else None
    ends = _ends(options["range"]) if "range" in options else None
    return NeuralScorer(name, language, labels=labels, ends=ends)
