"""Install and run the programs under test."""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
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
    environment.pop("PYTHONUNBUFFERED", None)  # it would slow peers that write line by line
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


@dataclass(frozen=True)
class Usage:
    """A script's wall time and the most memory that all its processes held at once."""

    seconds: float
    megabytes: float


def shell(script: str) -> Finished:
    """Run a bash script, which fails if any command in it does."""
    return run("bash", "-eo", "pipefail", "-c", script)


def measure(script: str, watched: bool = True) -> Usage:
    """Time a script, whose output is thrown away, while watching its memory. Linux only."""
    ended = threading.Event()

    def watch() -> int:
        peak, pause = 0, 0.0
        while watched and not ended.wait(pause):
            start = time.thread_time()
            # Not the shell, which has all this process's memory until it has started.
            pids = [pid for child in _children("self") for pid in _descendants(child)]
            peak = max(peak, sum(map(_memory, pids)))
            # Looking costs more the larger the processes, and must not slow them.
            pause = max(0.004, 30 * (time.thread_time() - start))
        return peak

    with ThreadPoolExecutor(1) as watcher:
        peak = watcher.submit(watch)
        try:
            seconds = shell(f"exec > /dev/null; {script}; exit").seconds
        finally:
            ended.set()
    return Usage(seconds, peak.result() * 1024 / 1e6)


def _children(pid: str) -> list[str]:
    try:
        tasks = Path(f"/proc/{pid}/task").iterdir()
        return [child for task in tasks for child in (task / "children").read_text().split()]
    except OSError:  # it has just ended
        return []


def _descendants(pid: str) -> list[str]:
    return [further for child in _children(pid) for further in (child, *_descendants(child))]


def _memory(pid: str) -> int:
    """Kilobytes, with a page that several processes share divided among them."""
    try:
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    except (OSError, IndexError):
        return 0


def work_in(folder: Path) -> None:
    """Run later programs in this folder, with this Python's commands first on the PATH."""
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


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
