"""A training run in its folder: begun, resumed or refused, and published as a model."""

import json
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import filelock
import torch

from fsmt_tools import manifest, untrusted
from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt import hardware, preparation
from fsmt_tools.nmt.dataset import Dataset
from fsmt_tools.nmt.model import KIND
from fsmt_tools.nmt.origins import Learnt, Origin
from fsmt_tools.nmt.settings import Stopping, TrainingSettings
from fsmt_tools.nmt.team import Team, joining, own_device
from fsmt_tools.nmt.trainer import Event, Trainer
from fsmt_tools.nmt.updater import Updater
from fsmt_tools.streams import Batch
from fsmt_tools.text.subwords import Subwords

# Hidden names, which no user's own files in the folder will have.
_STATE, _INCOMING = ".training", ".incoming"
_CHECKPOINT, _IDENTITY = "checkpoint.safetensors", "identity.json"
# An earlier model stays in the folder until the new one is whole, so model.json cannot tell this.
_UNDER_WAY = "under-way.json"
_START_AGAIN = "delete it to start again"
# What a run had if its record does not say.
_UNRECORDED = {"arch": "lstm", "moses": [], "warmup": 0, "registers_only": False}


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
        """Make `folder` a model. `report` hears of each update, checkpoint and line of the log.

        Under torchrun, only the first process reads the pairs, writes and reports.
        """
        device = hardware.choose_device(own_device(self.device))
        with joining(device) as team, self._locked() if team.leads else nullcontext():
            if team.leads:
                self._take_data(pairs, dev, self._check_folder())
            self._agree(team)
            self._train(device, team, report if team.leads else lambda _: None)
            team.wait()  # no process succeeds unless the model was written

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        untrusted.check_folder(self.folder)
        try:
            with filelock.FileLock(self.folder / ".lock", blocking=False):
                yield
        except filelock.Timeout:
            cause = "another fsmt-train is using this folder"
            raise FsmtError(cause, "wait for it, or choose another -o", self.folder) from None

    def _check_folder(self) -> bool:
        manifest.check_kind(self.folder, KIND)
        finished = (self.folder / manifest.MANIFEST).exists()
        if self.extend and not (self.folder / _STATE / _CHECKPOINT).exists():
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

            identity = {"training data": training.digest, "dev data": held_out.digest}
            identity |= self._settings()
            replacing = finished and self.overwrite and not (state / _UNDER_WAY).exists()
            if replacing or not self._resumes(state, identity):
                preparation.prepare(incoming, training, held_out, self.origin, self.settings)
                manifest.write_json(incoming / _IDENTITY, identity)
                for text in incoming.glob("*.tsv"):
                    text.unlink()
                _remove(state)
                incoming.rename(state)
            manifest.write_json(state / _UNDER_WAY, uuid.uuid4().hex)
            for abandoned in *state.glob(".*"), *self.folder.glob(".[0-9]*.safetensors"):
                abandoned.unlink()  # cut short by a kill
        finally:
            shutil.rmtree(incoming, ignore_errors=True)

    def _settings(self) -> dict[str, Any]:
        return self.origin.identity() | asdict(self.settings)

    def _agree(self, team: Team) -> None:
        """Wait for the leader's data, and see that this process has its folder and its options."""
        if team.size == 1:
            return
        team.wait()
        mark = self.folder / _STATE / _UNDER_WAY
        own = self._settings() | asdict(self.stopping)
        own |= {"log_every": self.log_every, "o": mark.exists() and mark.read_bytes()}
        leaders = team.leaders(own)
        if own["o"] != leaders["o"]:
            cause = f"process {team.rank} does not see what the first process wrote here"
            raise FsmtError(cause, "put -o on a file system that the machines share", self.folder)
        if changed := _differences(own, leaders):
            cause = f"process {team.rank} differs from the first in {changed}"
            raise FsmtError(cause, "run the same command on every machine")

    def _resumes(self, state: Path, identity: dict[str, Any]) -> bool:
        if not (state / _CHECKPOINT).exists():
            return False  # there is nothing to lose
        with manifest.reporting_damage(state, _START_AGAIN):
            recorded = _UNRECORDED | json.loads((state / _IDENTITY).read_bytes())
            changed = _differences(identity, recorded)
        if changed and not self.overwrite:
            cause = f"cannot resume: the run here differs in {changed}"
            remedy = "repeat its command, or pass --overwrite to start again"
            raise FsmtError(cause, remedy, self.folder)
        return not changed

    def _train(self, device: torch.device, team: Team, report: Callable[[Event], None]) -> None:
        state = self.folder / _STATE
        with manifest.reporting_damage(state, _START_AGAIN):
            summary = preparation.read_summary(state)
            train, dev = Dataset(state / "train"), Dataset(state / "dev")
            vocabulary = len(self.origin.vocabulary(state).pieces)
            frequencies = torch.from_numpy(train.target_counts(vocabulary)).float() + 1

        torch.manual_seed(self.settings.seed)
        network = self.origin.network(frequencies, set(summary.tags))
        precision = hardware.training_precision(self.precision, device)
        tokens = float(train.lengths[:, 1].mean()) * min(self.settings.batch_size, len(train))
        updater = Updater(network.to(device), self.settings, frequencies, tokens, precision, team)
        checkpoint, log = state / _CHECKPOINT, self.folder / "log.jsonl"
        trainer = Trainer(updater, train, dev, self.settings, checkpoint, log, report)
        method = {"device": device.type, "precision": precision, "softmax_samples": updater.samples}
        method["processes"] = team.size
        counts = {key: value for key, value in asdict(summary).items() if key != "alphabet"}
        trainer.record(
            "start", **counts, pieces=vocabulary, parameters=len(updater.weights), **method
        )

        reason = trainer.run(self.stopping, self.log_every)
        team.wait()  # the others have done with the state
        if not team.leads:
            return

        outcome = {
            "pairs": len(train),
            "updates": trainer.progress.best_update,
            "perplexity": trainer.progress.best_perplexity,
        }
        record = {**asdict(self.settings), **method, **outcome}
        learnt = Learnt(train, set(summary.tags), summary.alphabet, record)
        del trainer, updater  # their memory serves to learn the shortlist
        network.zero_grad()
        self.origin.save(self.folder, state, network, learnt)
        if reason in ("patience", "epochs"):
            _remove(state)
        (state / _UNDER_WAY).unlink(missing_ok=True)


def _remove(state: Path) -> None:
    """The checkpoint goes first: without it, what a kill leaves is not taken for a run."""
    (state / _CHECKPOINT).unlink(missing_ok=True)
    shutil.rmtree(state, ignore_errors=True)


def _differences(ours: dict[str, Any], theirs: dict[str, Any]) -> str:
    return ", ".join(name.replace("_", "-") for name in ours if ours[name] != theirs.get(name))
