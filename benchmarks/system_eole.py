"""Eole, the successor of OpenNMT-py."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import processor
import programs
from programs import run
from system import BEAM_SIZE, Decoded, Pass
from workload import BATCH_SIZE, Pair, list_pieces, write_lines

# Eole imports aiohttp without declaring it.
REQUIREMENTS = ["eole==0.6.4", "aiohttp"]
# Each slash-separated group is source, then target; targets count EOS and no padding.
REPORT = re.compile(r"bsz: *\d+/ *(\d+)/ *\d+; *\d+/ *(\d+) tok/s")


def _options(setting: str) -> dict[str, str]:
    return dict(option.split("=") for option in setting.split())


class Eole:
    """Runs `eole train` and `eole predict`."""

    name = "eole"

    def __init__(self, work: Path, bpe: Path) -> None:
        self.bin = programs.install(work / "eole-venv", REQUIREMENTS)
        self.folder = work / "eole"
        self.vocabulary = write_lines(self.folder / "vocab", list_pieces(bpe, self.bin / "python"))
        precisions = ["fp32", "bf16"] if processor.has_bf16() else ["fp32"]
        # use_amp also picks the optimiser: torch's Adam with it, optimi's without.
        self.train_settings: Sequence[str] = [
            f"compute_dtype={precision} use_amp={amp}"
            for precision in precisions
            for amp in ("true", "false")
        ]
        # No int8: in 0.6.4 that option stops `eole predict` with an AttributeError.
        self.decode_settings: Sequence[str] = [
            f"compute_dtype={precision} batch_size={size}"
            for precision in precisions
            for size in (32, 128)
        ]

    def versions(self) -> str:
        """Name Eole's release and its torch."""
        return programs.versions(self.bin, "eole")

    def train(self, pairs: Sequence[Pair], passes: int, setting: str) -> Pass:
        """Train a new model and report the last pass."""
        updates = len(pairs) // BATCH_SIZE
        shutil.rmtree(self.folder / "model", ignore_errors=True)
        lstm = {"rnn_type": "LSTM", "layers": 1, "hidden_size": 512}
        config = {
            "seed": 1,
            "report_every": updates,
            "src_vocab": self.vocabulary,
            "share_vocab": True,
            "data": {
                "sample": {
                    "path_src": write_lines(self.folder / "train.fr", (p.source for p in pairs)),
                    "path_tgt": write_lines(self.folder / "train.en", (p.target for p in pairs)),
                }
            },
            # No `architecture: rnn`, which silently makes the encoder unidirectional.
            "model": {
                "hidden_size": 512,
                "embeddings": {"word_vec_size": 512, "position_encoding_type": None},
                "encoder": {"encoder_type": "brnn", **lstm},
                "decoder": {"decoder_type": "rnn", "global_attention": "mlp", **lstm},
                "input_feed": 1,
                "share_embeddings": True,
                "share_decoder_embeddings": True,
            },
            "training": {
                "model_path": self.folder / "model",
                "train_steps": passes * updates,
                "batch_size": BATCH_SIZE,
                # A bucket is then exactly one pass.
                "bucket_size": len(pairs),
                "optim": "adam",
                "learning_rate": 0.001,
                "max_grad_norm": 1.0,
                "dropout": [0.2],
                "label_smoothing": 0.0,
                # Loader processes would only take cores from the matrix products.
                "num_workers": 0,
                "log_attention_entropy": False,
                **_options(setting),
            },
        }
        path = write_lines(self.folder / "train.yaml", [json.dumps(config, default=str)])
        log = run(self.bin / "eole", "train", "-config", path).stderr
        write_lines(self.folder / "train.log", [log])
        per_update, per_second = map(int, REPORT.findall(log)[-1])
        return Pass(per_update * updates, per_update * updates / per_second)

    def build(self, pairs: Sequence[Pair]) -> None:
        """Save a barely trained model to decode with."""
        self.train(pairs[:BATCH_SIZE], 1, "")

    def decode(self, sources: Sequence[str], length: int, setting: str) -> Decoded:
        """Write `length` pieces for each source with the model from `build`."""
        output = self.folder / "test.en"
        config = {
            "model_path": self.folder / "model",
            "src": write_lines(self.folder / "test.fr", sources),
            "output": output,
            "beam_size": BEAM_SIZE,
            "min_length": length,
            "max_length": length,
            "max_length_ratio": 0,
            **_options(setting),
        }
        path = write_lines(self.folder / "predict.yaml", [json.dumps(config, default=str)])
        finished = run(self.bin / "eole", "predict", "-config", path)
        return Decoded.from_pieces(output.read_text("utf-8"), finished.seconds)
