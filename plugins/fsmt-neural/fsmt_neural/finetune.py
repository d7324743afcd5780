"""Fine-tuning a pretrained network to predict formality ratings."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm
from transformers import AutoModelForSequenceClassification, get_linear_schedule_with_warmup

from fsmt_neural.pretrained import open_pretrained, quietly
from fsmt_neural.runner import Runner, Window
from fsmt_neural.scorer import FORMAT
from fsmt_neural.settings import Settings
from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.tables import Ratings
from fsmt_tools.metrics.agreement import spearman

_LEVEL_SAMPLE = 1000
_LEVEL_QUANTILES = 0.1, 0.5, 0.9


class Epoch(NamedTuple):
    number: int
    training_rmse: float
    dev_rmse: float | None = None
    dev_spearman: float | None = None


def _prediction(output: Any, _mask: torch.Tensor) -> torch.Tensor:
    return output.logits.float()


class FineTuner:
    def __init__(self, base: str, ratings: Ratings, settings: Settings) -> None:
        if len(set(ratings.values.tolist())) < 2:
            raise FsmtError("the ratings do not vary", "give both formal and informal texts")
        torch.manual_seed(settings.seed)  # before the new head is drawn
        model = open_pretrained(
            AutoModelForSequenceClassification,
            base,
            num_labels=1,
            id2label={0: "formality"},
            label2id={"formality": 0},
            problem_type="regression",
            ignore_mismatched_sizes=True,  # a classifier's head gives way to ours
        )
        self._base, self._ratings, self._settings = base, ratings, settings
        self._runner = Runner(model, settings.device, settings.precision)
        self._chance = random.Random(settings.seed)

    def train(self, dev: Ratings | None = None) -> Iterator[Epoch]:
        """Yield after each epoch. `dev` is only reported on: it has no say in the weights."""
        settings, network = self._settings, self._runner.network
        # Each window of an over-long text has the text's rating.
        windows = self._runner.windows(self._ratings.texts)
        starts = range(0, len(windows), settings.batch_size)
        optimizer, updates = self._optimizer(), len(starts) * settings.epochs
        schedule = get_linear_schedule_with_warmup(
            optimizer, int(updates * settings.warmup), updates
        )
        for number in range(1, settings.epochs + 1):
            network.train()
            self._chance.shuffle(windows)
            total = torch.zeros((), device=self._runner.device)
            for start in tqdm(starts, f"epoch {number}", leave=False, disable=None):
                total += self._backward(windows[start : start + settings.batch_size])
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
            rmse = math.sqrt(total.item() / len(windows))
            if not math.isfinite(rmse):
                raise FsmtError("training diverged", "lower --learning-rate")
            yield Epoch(number, rmse, *self._evaluate(dev)) if dev else Epoch(number, rmse)

    def _optimizer(self) -> torch.optim.Optimizer:
        weights = list(self._runner.network.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [w for w in weights if w.ndim > 1]},
            {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},  # biases, gains
        ]
        rate, decay = self._settings.learning_rate, self._settings.weight_decay
        return torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True)

    def _backward(self, batch: Sequence[Window]) -> torch.Tensor:
        """Add the gradient of the batch's mean squared error, and return the summed error.

        Length predicts formality, so batches drawn by length would each pull one way. They are
        drawn at random instead, and only then divided by length to save padding.
        """
        errors = []
        for part in self._runner.batches(batch):
            predicted = self._runner.forward(part, _prediction)[:, 0]
            wanted = predicted.new_tensor(self._ratings.values[[window.text for window in part]])
            error = (predicted - wanted).square().sum()
            (error / len(batch)).backward()
            errors.append(error.detach())
        return torch.stack(errors).sum()

    def _predict(self, texts: Sequence[str]) -> NDArray[np.float64]:
        return self._runner.apply(texts, _prediction, 1)[:, 0].clip(-1, 1)

    def _evaluate(self, dev: Ratings) -> tuple[float, float | None]:
        predicted = self._predict(dev.texts)
        rmse = math.sqrt(np.mean((predicted - dev.values) ** 2))
        return rmse, spearman(predicted, dev.values)

    def save(self, folder: Path, language: str) -> None:
        """An ordinary Hugging Face folder, whose config also has the language and the levels."""
        texts = self._ratings.texts
        sample = self._chance.sample(texts, min(len(texts), _LEVEL_SAMPLE))
        levels = np.quantile(self._predict(sample), _LEVEL_QUANTILES).round(3).tolist()
        network = self._runner.network
        network.config.fsmt = {
            "format": FORMAT,
            "language": language,
            "levels": levels,
            "training": {"base": self._base, "ratings": len(texts), **asdict(self._settings)},
        }
        with quietly():
            network.save_pretrained(folder)
            self._runner.tokenizer.save_pretrained(folder)
