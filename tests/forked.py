"""Run a command in a process of its own, forked from one that has imported torch already."""

import multiprocessing
import os
import resource
import shlex
import signal
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

_SERVER = multiprocessing.get_context("forkserver")
# DistributedDataParallel imports the last.
_SERVER.set_forkserver_preload(["pytest", "fsmt_tools.nmt.run", "torch._dynamo"])


class Forked:
    def __init__(self, command, stdin="", fault=None, **variables):
        """`fault` is one of the functions below with its arguments, to call before the command."""
        self._streams = Path(tempfile.mkdtemp(dir=".")).resolve()
        for number, content in enumerate([stdin, "", ""]):
            (self._streams / str(number)).write_text(content, "utf-8")
        arguments = shlex.split(command), self._streams, os.environ | variables, fault
        self.process = _SERVER.Process(target=_main, args=arguments)
        self.process.start()

    @property
    def err(self):
        return (self._streams / "2").read_text("utf-8")

    @property
    def lines(self):
        return (self._streams / "1").read_text("utf-8").split("\n")[:-1]

    def until(self, condition):
        while not condition():
            assert self.process.is_alive(), self.err
            time.sleep(0.02)
        return self

    def ends(self, status=0):
        """A signal's status is minus its number."""
        self.process.join(120)
        self.process.kill()
        assert self.process.exitcode == status and "Traceback" not in self.err, self.err
        return self

    def refusal(self):
        """The last line of a command that exits with status 1."""
        line = self.ends(1).err.splitlines()[-1]
        assert line.startswith("fsmt-") and "; " in line
        return line

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()


def _main(words, streams, environment, fault):
    os.environ.update(environment)
    for number in range(3):
        os.dup2(os.open(streams / str(number), os.O_RDWR), number)
    sys.stdin = os.fdopen(0)
    if fault:
        fault[0](*fault[1:])
    name = words[0].removeprefix("fsmt-").replace("-", "_")
    getattr(import_module(f"fsmt_tools.commands.{name}"), name)(words[1:], words[0])


def room_for(size):
    """A disk on which no file can grow past this size."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def killed_writing(name, spared=0):
    """kill -9 halfway through a file of this name, after so many have been written whole."""
    sync, seen = os.fsync, []

    def cut_short(descriptor):
        path = os.path.realpath(f"/proc/self/fd/{descriptor}")
        if path.endswith(name) and (seen.append(path) or len(seen) > spared):
            os.truncate(path, os.fstat(descriptor).st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)
        sync(descriptor)

    os.fsync = cut_short
