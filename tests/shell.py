"""Run the installed commands through real pipes."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SMALL_NETWORK = (
    "--embedding-size 48 --hidden-size 64 --attention-size 32 --batch-size 32 --dropout 0.1"
    " --learning-rate 0.008 --device cpu"
)


def _shell(script, cwd=None, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONUNBUFFERED"} | variables
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    return {"args": ["bash", "-eo", "pipefail", "-c", script], "cwd": cwd, "env": environment}


def run(script, stdin="", *, status=0, **options):
    """The finished process, with its output as text in `out`, `lines` and `err`."""
    data = stdin if isinstance(stdin, bytes) else stdin.encode()
    done = subprocess.run(**_shell(script, **options), input=data, capture_output=True, timeout=600)
    done.out, done.err = done.stdout.decode(), done.stderr.decode()
    done.lines = done.out.split("\n")[:-1]
    assert done.returncode == status, done.err
    assert "Traceback" not in done.err
    return done


def refusal(script, stdin="", **options):
    """The one line of a command that exits with status 1."""
    (line,) = run(script, stdin, status=1, **options).err.splitlines()
    assert line.startswith("fsmt-") and "; " in line
    return line


def start(command, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(**_shell(f"exec {command}", **options), **pipes, bufsize=0)


def text(*lines):
    return "".join(f"{line}\n" for line in lines)


def write(name, *lines):
    Path(name).write_bytes(text(*lines).encode())
    return name


def lines_of(path):
    return Path(path).read_bytes().decode().split("\n")[:-1]
