"""Joey NMT. On the CPU it has one precision, fp32, and no option that speeds up training."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import programs
from programs import run
from system import BEAM_SIZE, Decoded, Pass
from workload import BATCH_SIZE, Pair, list_pieces, write_lines

# Joey NMT imports importlib_metadata without declaring it.
REQUIREMENTS = ["joeynmt==2.3.0", "importlib_metadata"]
# Target tokens, with EOS and no padding.
REPORT = re.compile(r"num\. of tokens: (\d+), ([\d.]+)\[sec\]")


class Joey:
    """Runs `joeynmt train` and `joeynmt translate`."""

    name = "joey"
    train_settings: Sequence[str] = ("",)
    decode_settings: Sequence[str] = ("batch_size=32", "batch_size=128")

    def __init__(self, work: Path, bpe: Path) -> None:
        self.bin = programs.install(work / "joey-venv", REQUIREMENTS)
        self.folder = work / "joey"
        self.vocabulary = write_lines(self.folder / "vocab", list_pieces(bpe, self.bin / "python"))

    def versions(self) -> str:
        """Name Joey NMT's release and its torch."""
        return programs.versions(self.bin, "joeynmt")

    def train(self, pairs: Sequence[Pair], passes: int, setting: str) -> Pass:
        """Train a new model and report the last pass."""
        self._train(pairs, {"epochs": passes, "learning_rate": 0.001})
        tokens, seconds = REPORT.findall((self.folder / "model/train.log").read_text("utf-8"))[-1]
        return Pass(int(tokens), float(seconds))

    def build(self, pairs: Sequence[Pair]) -> None:
        """Save an untrained model to decode with."""
        # Joey NMT 2.3 never passes min_output_length on to its search, and one real update
        # teaches a model to stop at once. Random weights almost never choose EOS.
        self._train(pairs[:BATCH_SIZE], {"epochs": 1, "learning_rate": 0.0})

    def decode(self, sources: Sequence[str], length: int, setting: str) -> Decoded:
        """Write `length` pieces for each source with the model from `build`."""
        testing = {
            "beam_size": BEAM_SIZE,
            "batch_size": int(setting.removeprefix("batch_size=")),
            "min_output_length": length,
            "max_output_length": length,
        }
        config = self._configure(training={}, testing=testing)
        text = "".join(f"{source}\n" for source in sources)
        finished = run(self.bin / "python", "-m", "joeynmt", "translate", config, stdin=text)
        return Decoded.from_pieces(finished.stdout, finished.seconds)

    def _train(self, pairs: Sequence[Pair], training: dict[str, float]) -> None:
        write_lines(self.folder / "train.fr", (pair.source for pair in pairs))
        write_lines(self.folder / "train.en", (pair.target for pair in pairs))
        config = self._configure(training=training, testing={})
        run(self.bin / "python", "-m", "joeynmt", "train", config, "--skip-test")

    def _configure(self, training: dict[str, float], testing: dict[str, int]) -> Path:
        side = {"level": "word", "lowercase": False, "voc_file": self.vocabulary}
        lstm = {
            "type": "recurrent",
            "rnn_type": "lstm",
            "num_layers": 1,
            "dropout": 0.2,
            "embeddings": {"embedding_dim": 512},
        }
        config = {
            "name": "benchmark",
            "model_dir": self.folder / "model",
            "use_cuda": False,
            "data": {
                "train": self.folder / "train",
                # Required, but training ends before the first validation.
                "dev": self.folder / "train",
                "src": {"lang": "fr", **side},
                "trg": {"lang": "en", **side},
            },
            "model": {
                "tied_embeddings": True,
                "tied_softmax": True,
                "encoder": {"hidden_size": 256, "bidirectional": True, **lstm},
                "decoder": {
                    "hidden_size": 512,
                    "hidden_dropout": 0.2,
                    "attention": "bahdanau",
                    "input_feeding": True,
                    "init_hidden": "last",
                    **lstm,
                },
            },
            "training": {
                "overwrite": True,
                "batch_size": BATCH_SIZE,
                # It cannot bucket by length, so let it keep the sample's sorted order.
                "shuffle": False,
                "optimizer": "adam",
                # A schedule is required; this one keeps the rate constant.
                "scheduling": "exponential",
                "decrease_factor": 1.0,
                "clip_grad_norm": 1.0,
                "label_smoothing": 0.0,
                "logging_freq": 10**9,
                "validation_freq": 10**9,
                **training,
            },
            "testing": testing,
        }
        return write_lines(self.folder / "config.yaml", [json.dumps(config, default=str)])
