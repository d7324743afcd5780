"""The training loop: batches, checkpoints, the schedule and the log."""

import json
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open

from fsmt_tools.errors import FsmtError
from fsmt_tools.manifest import reporting_damage
from fsmt_tools.nmt.dataset import Dataset
from fsmt_tools.nmt.settings import Stopping, TrainingSettings
from fsmt_tools.nmt.tensors import write_tensors
from fsmt_tools.nmt.updater import Updater

Event = dict[str, Any]


@dataclass
class Progress:
    update: int = 0
    seconds: float = 0
    learning_rate: float = 0
    best_perplexity: float = math.inf
    best_update: int = 0
    stale: int = 0  # checkpoints since the best one
    log_size: int = 0


class Trainer:
    """Trains from the checkpoint, if there is one, as though it had never stopped.

    All of a team's processes run this in step, and take each decision on the same numbers.
    """

    def __init__(
        self,
        updater: Updater,
        train: Dataset,
        dev: Dataset,
        settings: TrainingSettings,
        checkpoint: Path,
        log: Path,
        report: Callable[[Event], None],
    ) -> None:
        self._updater, self._train, self._dev, self._settings = updater, train, dev, settings
        self._checkpoint, self._log, self._report = checkpoint, log, report
        self._team = updater.team
        self.progress = Progress(learning_rate=settings.learning_rate)
        self._last = math.ceil(len(train) / settings.batch_size) * (settings.epochs or math.inf)
        self._best = updater.weights.to("cpu", copy=True)
        # One file holds all of these, so no kill can leave them at different updates.
        self._tensors = {"weights": updater.weights, "best": self._best, **updater.moments}
        if checkpoint.exists():
            self._restore()
        if self._team.leads:
            with log.open("ab") as file:
                file.truncate(min(self.progress.log_size, file.tell()))

    def run(self, stopping: Stopping, log_every: int) -> str:
        """Train, leave the best weights in the network, and say what stopped it."""
        progress, every = self.progress, self._settings.checkpoint_every
        if progress.update:
            self.record("resume")
        batches = self._batches()
        origin = time.monotonic() - progress.seconds
        tokens, since, saved = 0, time.monotonic(), progress.update
        reason = self._reason_to_stop(stopping)
        while not reason:
            source, target = self._train.padded(next(batches))
            self._seed()
            self._updater.rate.fill_(self._rate())
            self._updater.update(torch.from_numpy(source), torch.from_numpy(target))
            tokens += int(np.count_nonzero(target))
            progress.update += 1
            progress.seconds = time.monotonic() - origin
            if stopping.max_minutes:
                progress.seconds = self._team.leaders(progress.seconds)
            self._report({"event": "update", "update": progress.update})

            reason, due = self._reason_to_stop(stopping), progress.update % every == 0
            if reason or due or progress.update % log_every == 0:
                total = self._team.sum(float(self._updater.summed_loss))
                tokens = int(self._team.sum(tokens))
                loss = self._finite(total / tokens, "loss")
                self.record("train", loss=loss, tokens=tokens, seconds=time.monotonic() - since)
                self._updater.summed_loss.zero_()
                if due:
                    self._follow_schedule(self._validate())
                    self._save()
                    reason, saved = self._reason_to_stop(stopping), progress.update
                tokens, since = 0, time.monotonic()

        if saved != progress.update:
            self._save()
        # A stop between checkpoints may give the best model, but it comes after the save:
        # it must not change the schedule of a run that is continued.
        if progress.update % every:
            self._keep_if_best(self._validate())
        self._updater.weights.copy_(self._best)
        best = {"best_update": progress.best_update, "perplexity": progress.best_perplexity}
        self.record("stop", reason=reason, **best)
        return reason

    def record(self, event: str, **details: Any) -> None:
        if not self._team.leads:
            return
        entry = {"event": event, "update": self.progress.update, **details}
        with self._log.open("ab") as file:
            file.write(json.dumps(entry).encode() + b"\n")
            self.progress.log_size = file.tell()
        self._report(entry)

    def _batches(self) -> Iterator[np.ndarray]:
        size, seed, team = self._settings.batch_size, self._settings.seed, self._team
        epoch, done = divmod(self.progress.update, math.ceil(len(self._train) / size))
        while True:
            yield from self._train.batches(size, seed, epoch, team.rank, team.size)[done:]
            epoch, done = epoch + 1, 0

    def _seed(self) -> None:
        """Dropout and sampling depend on these numbers alone: there is no state to restore."""
        key = [self._settings.seed, self.progress.update, self._team.rank]
        seed = int(np.random.SeedSequence(key).generate_state(1)[0])
        if self._updater.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        else:
            torch.default_generator.manual_seed(seed)

    def _rate(self) -> float:
        update = self.progress.update
        rise = min(1, (update + 1) / (self._settings.warmup + 1))
        return self.progress.learning_rate * rise * max(0, 1 - update / self._last)

    def _reason_to_stop(self, stopping: Stopping) -> str:
        if self.progress.update >= self._last:
            return "epochs"
        if self.progress.stale >= stopping.patience:
            return "patience"
        if self.progress.update >= (stopping.max_updates or math.inf):
            return "max-updates"
        if self.progress.seconds >= (stopping.max_minutes or math.inf) * 60:
            return "max-minutes"
        return ""

    def _finite(self, value: float, name: str) -> float:
        if not math.isfinite(value):
            cause = (
                f"training diverged: the {name} is NaN or infinite by update {self.progress.update}"
            )
            raise FsmtError(cause, "start again with a lower --learning-rate and --overwrite")
        return value

    def _validate(self) -> float:
        perplexity = self._finite(self._updater.perplexity(self._dev), "validation perplexity")
        self.record(
            "validation",
            perplexity=perplexity,
            best=perplexity < self.progress.best_perplexity,
            learning_rate=self._rate(),
        )
        return perplexity

    def _keep_if_best(self, perplexity: float) -> bool:
        progress = self.progress
        if better := perplexity < progress.best_perplexity:
            progress.best_perplexity, progress.best_update = perplexity, progress.update
            self._best.copy_(self._updater.weights)
        return better

    def _follow_schedule(self, perplexity: float) -> None:
        progress = self.progress
        progress.stale = 0 if self._keep_if_best(perplexity) else progress.stale + 1
        if progress.stale and progress.stale % self._settings.decay_patience == 0:
            progress.learning_rate *= self._settings.decay

    def _save(self) -> None:
        if self._team.leads:
            metadata = {"progress": json.dumps(asdict(self.progress))}
            write_tensors(self._checkpoint, self._tensors, metadata)
            self._report({"event": "checkpoint", "update": self.progress.update})

    def _restore(self) -> None:
        with (
            reporting_damage(self._checkpoint, "delete this checkpoint to start again"),
            safe_open(self._checkpoint, "pt") as file,
        ):
            stored = json.loads(file.metadata()["progress"])
            self.progress = Progress(
                **{field.name: field.type(stored[field.name]) for field in fields(Progress)}  # type: ignore[operator]
            )
            for name, tensor in self._tensors.items():
                tensor.copy_(file.get_tensor(name).view_as(tensor))
