"""The processes that train one model together under torchrun. Alone, a process is a team of one."""

import atexit
import os
import signal
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import nn

from fsmt_tools.errors import FsmtError

T = TypeVar("T")

_PREPARING = timedelta(days=1)  # for how long the others wait while the leader reads a corpus


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1
    # For small messages. They stay on the CPU, so that none makes a GPU finish its queue.
    _group: Any = None

    @property
    def leads(self) -> bool:
        """The leader alone reads the input and writes to the folder."""
        return self.rank == 0

    def leaders(self, value: T) -> T:
        """The leader's value, as soon as it has one."""
        box = [value]
        if self.size > 1:
            dist.broadcast_object_list(box, 0, self._group)
        return box[0]

    def sum(self, value: float) -> float:
        total = torch.tensor(value, dtype=torch.float64)
        if self.size > 1:
            dist.all_reduce(total, group=self._group)
        return float(total)

    def wait(self) -> None:
        if self.size > 1:
            dist.barrier(self._group)

    def averaging(self, module: nn.Module) -> nn.Module:
        """The module, with gradients that are the mean of all the processes'."""
        if self.size == 1:
            return module
        # Buffers are frozen weights, which every process has read for itself. Only the newest torch
        # has the option that it recommends in place of this one.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return nn.parallel.DistributedDataParallel(module, broadcast_buffers=False)


ALONE = Team()


def _size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 1


def own_device(name: str) -> str:
    """Each of a machine's processes has a GPU to itself."""
    if _size() == 1 or name == "cpu" or name == "auto" and not torch.cuda.is_available():
        return name
    if name.startswith("cuda:"):
        cause = f"the processes of a run cannot all use {name}"
        raise FsmtError(cause, "leave out --device, and choose GPUs with CUDA_VISIBLE_DEVICES")
    return f"cuda:{os.environ.get('LOCAL_RANK', 0)}"


@contextmanager
def joining(device: torch.device) -> Iterator[Team]:
    """The team that torchrun's environment describes."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    if _size() == 1:
        yield ALONE
        return
    try:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    except (RuntimeError, ValueError) as error:
        cause = f"cannot join the run's other processes ({str(error).splitlines()[0][:200]})"
        raise FsmtError(cause, "start them with torchrun, or unset WORLD_SIZE") from error
    # Not sooner: once the others notice, torchrun ends this process before it can say why.
    atexit.register(dist.destroy_process_group)
    try:
        group = dist.new_group(timeout=_PREPARING, backend="gloo")
        yield Team(dist.get_rank(), dist.get_world_size(), group)
    except RuntimeError as error:
        if not (isinstance(error, dist.DistError) or "gloo" in str(error)):
            raise
        cause = f"process {dist.get_rank()} lost another process of this run"
        raise FsmtError(cause, "mend what stopped that one, and repeat the command") from error


def _end_with(launcher: int) -> None:
    """A torchrun that is killed outright cannot stop its processes."""
    while os.getppid() == launcher:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(10)  # a process that is waiting for another does not notice that signal
    os.kill(os.getpid(), signal.SIGKILL)
