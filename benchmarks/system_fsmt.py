"""fsmt-tools itself, whose default network is the common one plus layer normalisation."""

import json
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import programs
from programs import Finished, run
from system import BEAM_SIZE, Pass
from workload import BATCH_SIZE, Pair, split_lines, write_lines

# The commands of the environment that runs the benchmark.
BIN = Path(sys.executable).parent


class Fsmt:
    """Runs `fsmt-train` and `fsmt-decode`, at their defaults and with any extra arguments."""

    name = "fsmt"

    def __init__(
        self, work: Path, bpe: Path, train_args: Sequence[str], decode_args: Sequence[str]
    ) -> None:
        self.folder = work / "fsmt"
        self.bpe = bpe
        self.train_settings: Sequence[str] = ["", *train_args]
        self.decode_settings: Sequence[str] = ["", *decode_args]

    def versions(self) -> str:
        """Name our release and its torch."""
        return programs.versions(BIN, "fsmt-tools")

    def train(self, pairs: Sequence[Pair], passes: int, setting: str) -> Pass:
        """Train a new model and report the last pass."""
        updates = len(pairs) // BATCH_SIZE
        model = self.folder / "model"
        shutil.rmtree(model, ignore_errors=True)
        lines = ["\t".join(pair) for pair in pairs]
        run(
            *(BIN / "fsmt-train", "--pieces", "--bpe", self.bpe, "--device", "cpu", "-o", model),
            *("--dev", write_lines(self.folder / "dev.pieces.tsv", lines[:8])),
            *("--max-updates", passes * updates, "--log-every", updates),
            *shlex.split(setting),
            write_lines(self.folder / "train.pieces.tsv", lines),
        )
        events = map(json.loads, split_lines((model / "log.jsonl").read_text("utf-8")))
        last = [event for event in events if event["event"] == "train"][-1]
        return Pass(last["tokens"], last["seconds"])

    def build(self, pairs: Sequence[Pair]) -> None:
        """Save a barely trained model to decode with."""
        self.train(pairs, 1, "")

    def decode(self, sources: Sequence[str], length: int, setting: str) -> Finished:
        """Write `length` pieces for each source with the model from `build`."""
        return run(
            *(BIN / "fsmt-decode", "-m", self.folder / "model", "--pieces", "--no-split"),
            *("--beam", BEAM_SIZE, "--min-length", length, "--max-length", length),
            *("--device", "cpu", *shlex.split(setting)),
            write_lines(self.folder / "test.pieces", sources),
        )
