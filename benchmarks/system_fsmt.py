"""fsmt-tools itself, whose default network is the common one plus layer normalisation."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import programs
from programs import run
from system import BEAM_SIZE, Decoded, Pass
from workload import BATCH_SIZE, Pair, split_lines, write_lines

# The commands of the environment that runs the benchmark.
BIN = Path(sys.executable).parent
LENGTH = re.compile(r"WordPenalty0= -?(\d+)")


class Fsmt:
    """Runs `fsmt-train` and `fsmt-decode`, at their defaults and with any extra arguments."""

    name = "fsmt"

    def __init__(
        self, work: Path, bpe: Path, train_args: Sequence[str], decode_args: Sequence[str]
    ) -> None:
        self.folder = work / "fsmt"
        self.model = self.folder / "model"
        self.bpe = bpe
        # The defaults score only part of the vocabulary; the second rows score it all, as peers do.
        self.train_settings: Sequence[str] = ["", "--softmax-samples 0", *train_args]
        self.decode_settings: Sequence[str] = ["", "--precision fp32", *decode_args]

    def versions(self) -> str:
        """Name our release and its torch."""
        return programs.versions(BIN, "fsmt-tools")

    def train(self, pairs: Sequence[Pair], passes: int, setting: str) -> Pass:
        """Train a new model and report the last pass."""
        updates = len(pairs) // BATCH_SIZE
        self._train(
            pairs, "--max-updates", passes * updates, "--log-every", updates, *shlex.split(setting)
        )
        events = map(json.loads, split_lines((self.model / "log.jsonl").read_text("utf-8")))
        last = [event for event in events if event["event"] == "train"][-1]
        return Pass(last["tokens"], last["seconds"])

    def build(self, pairs: Sequence[Pair]) -> None:
        """Save a barely trained model to decode with."""
        # All the pairs, since a shortlist learnt from a few would be unrealistically short.
        self._train(pairs, "--max-updates", 1)

    def decode(self, sources: Sequence[str], length: int, setting: str) -> Decoded:
        """Write `length` pieces for each source with the model from `build`."""
        finished = run(
            *(BIN / "fsmt-decode", "-m", self.model, "--pieces", "--no-split", "--device", "cpu"),
            *("--beam", BEAM_SIZE, "--min-length", length, "--max-length", length),
            # The output text is segmented anew, so only a list tells what the search wrote.
            *("--nbest", 1),
            *shlex.split(setting),
            write_lines(self.folder / "test.pieces", sources),
        )
        return Decoded([int(n) for n in LENGTH.findall(finished.stdout)], finished.seconds)

    def _train(self, pairs: Sequence[Pair], *arguments: str | int) -> None:
        shutil.rmtree(self.model, ignore_errors=True)
        lines = ["\t".join(pair) for pair in pairs]
        run(
            *(BIN / "fsmt-train", "--pieces", "--bpe", self.bpe, "--device", "cpu"),
            *("-o", self.model, "--dev", write_lines(self.folder / "dev.pieces.tsv", lines[:8])),
            *arguments,
            write_lines(self.folder / "train.pieces.tsv", lines),
        )
