"""The tiny models in `samples/`, one of each stored format, and the command that uses each.

They are never made again. A new format gets a new archive, and an entry in `results.json`.
"""

import json
import shlex
import shutil
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from shell import lines_of, write

_FOLDER = Path(__file__).parent / "samples"
SAMPLES = json.loads((_FOLDER / "results.json").read_bytes())
FOLDERS = ["lstm", "transformer", "adapter", "marian", "ratings", "ced"]


def unpack(name):
    """A fresh copy in the current folder."""
    shutil.rmtree(name, ignore_errors=True)
    shutil.unpack_archive(_FOLDER / f"{name}.tar.xz", filter="data")
    return Path(name)


def use(name, *options):
    """The output of the sample's command, run in this process. Its errors come through."""
    program, *words = shlex.split(SAMPLES[name]["command"])
    module = program.removeprefix("fsmt-").replace("-", "_")
    command = getattr(import_module(f"fsmt_tools.commands.{module}"), module)
    words += [*options, write("input", *SAMPLES[name]["input"]), "-o", "output"]
    with (
        patch("fsmt_tools.commands.base.reporting", nullcontext),
        patch("fsmt_tools.nmt.hardware.tune_process"),
    ):
        command(words, program, standalone_mode=False)
    return lines_of("output")
