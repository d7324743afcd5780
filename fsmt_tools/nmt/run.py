"""A training run in its folder: begun, resumed or refused, and published as a model."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import filelock
import torch

from fsmt_tools import manifest
from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt import hardware, preparation
from fsmt_tools.nmt.dataset import Dataset
from fsmt_tools.nmt.model import KIND
from fsmt_tools.nmt.origins import Learnt, Origin
from fsmt_tools.nmt.settings import Stopping, TrainingSettings
from fsmt_tools.nmt.trainer import Event, Trainer
from fsmt_tools.nmt.updater import Updater
from fsmt_tools.streams import Batch
from fsmt_tools.text.subwords import Subwords

# Hidden names, which no user's own files in the folder will have.
_STATE, _INCOMING = ".training", ".incoming"


@dataclass(frozen=True)
class Run:
    folder: Path
    origin: Origin
    settings: TrainingSettings = field(default_factory=TrainingSettings)
    stopping: Stopping = field(default_factory=Stopping)
    joiner: Subwords | None = None  # the model whose pieces the input is in, if it is
    overwrite: bool = False
    extend: bool = False  # train a finished model further
    device: str = "auto"
    precision: str = "auto"
    log_every: int = 100

    def train(
        self,
        pairs: Iterable[Batch],
        dev: Iterable[Batch],
        report: Callable[[Event], None] = lambda _: None,
    ) -> None:
        """Make `folder` a model. `report` hears of each update and each line of the log."""
        device = hardware.choose_device(self.device)
        with self._locked():
            finished = self._check_folder()
            self._take_data(pairs, dev, finished)
            self._train(device, report)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(self.folder / ".lock", blocking=False):
                yield
        except filelock.Timeout:
            cause = "another fsmt-train is using this folder"
            raise FsmtError(cause, "wait for it, or choose another -o", self.folder) from None

    def _check_folder(self) -> bool:
        manifest.check_kind(self.folder, KIND)
        finished = (self.folder / manifest.MANIFEST).exists()
        if self.extend and not (self.folder / _STATE).exists():
            cause = "there is no run to continue (only --max-updates and -minutes leave one)"
            raise FsmtError(cause, "leave out --continue", self.folder)
        if finished and not (self.overwrite or self.extend):
            remedy = "pass --overwrite to replace it, or --continue to train it further"
            raise FsmtError("holds a finished model", remedy, self.folder)
        return finished

    def _take_data(self, pairs: Iterable[Batch], dev: Iterable[Batch], finished: bool) -> None:
        """Nothing in the folder is touched until the new data has proved good."""
        state, incoming = self.folder / _STATE, self.folder / _INCOMING
        shutil.rmtree(incoming, ignore_errors=True)
        incoming.mkdir()
        try:
            held_out = preparation.Spool(incoming / "dev.tsv", dev, self.joiner)
            training = preparation.Spool(incoming / "train.tsv", pairs, self.joiner)
            for name, spool in ("training", training), ("dev", held_out):
                if not spool.tags:
                    raise FsmtError(f"there are no {name} pairs", "give source<TAB>target lines")
            preparation.check_tags(held_out, set(training.tags))

            identity: dict[str, Any] = {
                "training data": training.digest,
                "dev data": held_out.digest,
                **self.origin.identity(),
                **asdict(self.settings),
            }
            if (finished and self.overwrite) or not self._resumes(state, identity):
                preparation.prepare(incoming, training, held_out, self.origin, self.settings)
                manifest.write_json(incoming / "identity.json", identity)
                for text in incoming.glob("*.tsv"):
                    text.unlink()
                shutil.rmtree(state, ignore_errors=True)
                incoming.rename(state)
            (self.folder / manifest.MANIFEST).unlink(missing_ok=True)
        finally:
            shutil.rmtree(incoming, ignore_errors=True)

    def _resumes(self, state: Path, identity: dict[str, Any]) -> bool:
        if not (state / "checkpoint.safetensors").exists():
            return False  # there is nothing to lose
        before = json.loads((state / "identity.json").read_bytes())
        changed = [
            name.replace("_", "-") for name in identity if identity[name] != before.get(name)
        ]
        if changed and not self.overwrite:
            cause = f"cannot resume: the run here differs in {', '.join(changed)}"
            remedy = "repeat its command, or pass --overwrite to start again"
            raise FsmtError(cause, remedy, self.folder)
        return not changed

    def _train(self, device: torch.device, report: Callable[[Event], None]) -> None:
        state = self.folder / _STATE
        for abandoned in state.glob(".*"):  # checkpoints cut short by a kill
            abandoned.unlink()
        summary = preparation.read_summary(state)
        train, dev = Dataset(state / "train"), Dataset(state / "dev")
        vocabulary = len(self.origin.vocabulary(state).pieces)
        frequencies = torch.from_numpy(train.target_counts(vocabulary)).float() + 1

        torch.manual_seed(self.settings.seed)
        network = self.origin.network(frequencies, set(summary.tags))
        precision = hardware.training_precision(self.precision, device)
        tokens = float(train.lengths[:, 1].mean()) * min(self.settings.batch_size, len(train))
        updater = Updater(network.to(device), self.settings, frequencies, tokens, precision)
        checkpoint, log = state / "checkpoint.safetensors", self.folder / "log.jsonl"
        trainer = Trainer(updater, train, dev, self.settings, checkpoint, log, report)
        method = {"device": device.type, "precision": precision, "softmax_samples": updater.samples}
        counts = {key: value for key, value in asdict(summary).items() if key != "alphabet"}
        trainer.record(
            "start", **counts, pieces=vocabulary, parameters=len(updater.weights), **method
        )

        reason = trainer.run(self.stopping, self.log_every)

        outcome = {
            "pairs": len(train),
            "updates": trainer.progress.best_update,
            "perplexity": trainer.progress.best_perplexity,
        }
        record = {**asdict(self.settings), **method, **outcome}
        learnt = Learnt(train, set(summary.tags), summary.alphabet, record)
        self.origin.save(self.folder, state, network, learnt)
        if reason in ("patience", "epochs"):
            shutil.rmtree(state)
