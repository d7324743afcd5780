"""Install and run the programs under test."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

CONSTRAINTS = Path(__file__).resolve().parent.parent / "constraints.txt"


@dataclass(frozen=True)
class Finished:
    """What a program wrote, and its wall time."""

    stdout: str
    stderr: str
    seconds: float


def run(*command: str | int | Path, stdin: str = "") -> Finished:
    """Run a command to its end, with any GPU hidden from it."""
    words = [str(word) for word in command]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHONUTF8": "1"}
    start = time.perf_counter()
    try:
        done = subprocess.run(
            words, input=stdin, capture_output=True, encoding="utf-8", env=environment, check=False
        )
    except FileNotFoundError:
        raise click.ClickException(f"{words[0]} is not installed") from None
    if done.returncode:
        raise click.ClickException(f"{shlex.join(words)} failed:\n{done.stderr[-3000:]}")
    return Finished(done.stdout, done.stderr, time.perf_counter() - start)


def install(venv: Path, requirements: Sequence[str]) -> Path:
    """Make a virtual environment, unless it is there already, and return its `bin` folder."""
    # Written last, so that an interrupted installation is not taken for a whole one.
    receipt = venv / "installed.txt"
    wanted = "\n".join(requirements)
    if not receipt.exists() or receipt.read_text() != wanted:
        click.echo(f"installing {' '.join(requirements)}", err=True)
        run(sys.executable, "-m", "venv", venv)
        run(venv / "bin/python", "-m", "pip", "install", "-c", CONSTRAINTS, *requirements)
        receipt.write_text(wanted)
    return venv / "bin"


def versions(bin_folder: Path, package: str) -> str:
    """Name the releases of a package and of the torch beside it."""
    script = "import importlib.metadata as m, sys; print(*map(m.version, sys.argv[1:]))"
    own, torch = run(bin_folder / "python", "-c", script, package, "torch").stdout.split()
    return f"{package} {own}, torch {torch}"
