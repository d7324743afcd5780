"""fsmt-train on several processes, which meet on the loopback interface."""

import os
import signal
import socket
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import torch
from forked import Forked, killed_writing, room_for
from safetensors.torch import load_file
from shell import SMALL_NETWORK, lines_of, start, write
from stored import unpack
from test_train import log

from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt.team import own_device

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1"}


@pytest.fixture
def train(toy):
    """The last batch of 33 pairs has one, and so has the dev set: nothing for a second process."""
    write("pairs", *lines_of(toy / "train.tagged")[:33])
    write("dev", *lines_of(toy / "dev.tagged")[:1])
    options = "--dropout 0 --batch-size 8 --precision fp32 --checkpoint-every 4 --log-every 2"
    return f"fsmt-train {SMALL_NETWORK} --dev dev --bpe {toy}/bpe {options}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


@contextmanager
def team(*commands, faults=(None, None)):
    """A process for each command, in the environment that torchrun would give it."""
    shared = LOOPBACK | {"MASTER_PORT": free_port(), "WORLD_SIZE": str(len(commands))}
    with ExitStack() as stack:
        yield [
            stack.enter_context(Forked(command, fault=fault, RANK=str(rank), **shared))
            for rank, (command, fault) in enumerate(zip(commands, faults, strict=True))
        ]


def together(command):
    with team(command, command) as (leader, other):
        assert other.ends().err == ""
        return leader.ends()


def assert_alike(one, other, file="weights.safetensors", within=2e-4):
    torch.testing.assert_close(
        *(load_file(f"{f}/{file}") for f in (one, other)), atol=within, rtol=0
    )
    for event, key in ("train", "tokens"), ("train", "loss"), ("validation", "perplexity"):
        ours, theirs = ([entry[key] for entry in log(folder, event)] for folder in (one, other))
        assert ours and ours == pytest.approx(theirs, rel=1e-3)


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_torchrun_trains_as_one_process_does_and_leaves_none_behind(train):
    # Plain SGD, since Adam would hide a gradient of the wrong size.
    train += " --optimizer sgd --learning-rate 0.3 --clip-norm 0 --patience 9999"
    Forked(f"{train} pairs -o one --max-updates 12").ends()
    options = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()} --no-python"
    with start(f"torchrun {options} {train} -o two", OMP_NUM_THREADS="1", **LOOPBACK) as launcher:
        try:
            launcher.stdin.write(Path("pairs").read_bytes())
            launcher.stdin.close()
            while not launcher.stderr.readline().startswith(b"fsmt-train: update 16:"):
                assert launcher.poll() is None
            workers = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
        finally:
            launcher.kill()
        launcher.stderr.read()  # which ends when the last of them has gone
    while any(map(alive, workers)):
        time.sleep(0.02)
    assert len(workers) == 2 and not Path("two/model.json").exists()
    assert [entry["processes"] for entry in log("two", "start")] == [2]
    for event, key in ("train", "tokens"), ("train", "loss"), ("validation", "perplexity"):
        one, two = ([entry[key] for entry in log(folder, event)] for folder in ("one", "two"))
        assert len(one) > 2 and two[: len(one)] == pytest.approx(one, rel=1e-4)


def test_a_run_resumes_on_another_number_of_processes(train):
    train += " pairs --optimizer sgd --learning-rate 0.3"
    Forked(f"{train} -o one --max-updates 12").ends()
    Forked(f"{train} -o mixed --max-updates 4").ends()
    assert "2 processes" in together(f"{train} -o mixed --max-updates 12 --continue").err
    assert_alike("one", "mixed")


def test_an_adapter_is_the_same_too():
    unpack("marian")
    write("pairs", "<F> oui\tyes", "<I> oui\tyeah", "<F> merci\tthank you")
    train = "fsmt-train --init marian pairs --dev pairs --max-updates 6 --device cpu"
    train += " --precision fp32 --learning-rate 0.02 --max-minutes 9"
    Forked(f"{train} -o one").ends()
    together(f"{train} -o two")
    assert_alike("one", "two", "formal/adapter_model.safetensors", 1e-3)


def test_when_one_process_dies_all_fail_and_the_run_resumes_exactly(train):
    train += " pairs --dropout 0.2 --max-updates 12"
    together(f"{train} -o whole")
    train += " -o run"
    with team(train, train, faults=[(killed_writing, "checkpoint.safetensors", 1), None]) as both:
        both[0].ends(-signal.SIGKILL)
        assert "process 1 lost another process" in both[1].refusal()
    with team(train, train, faults=[(room_for, 100_000), None]) as (leader, other):
        assert "File too large" in leader.refusal() and "lost another" in other.refusal()
    assert not Path("run/model.json").exists()
    assert "resuming from update 4" in together(train).err
    assert_alike("whole", "run", within=0)

    train += " --continue --max-updates 99999 --patience 99999"
    with team(train, train) as (leader, other):
        leader.until(lambda: "update 16:" in leader.err)
        os.kill(other.process.pid, signal.SIGKILL)
        assert "process 0 lost another process" in leader.refusal()


@pytest.mark.parametrize(
    ("option", "message"),
    [("--seed 2", "differs from the first in seed"), ("-o elsewhere", "the machines share")],
)
def test_processes_must_agree(train, option, message):
    train += " pairs -o run --max-updates 2"
    with team(train, f"{train} {option}") as (leader, other):
        assert message in other.refusal() and "lost another" in leader.refusal()


def test_each_process_has_its_own_gpu(monkeypatch):
    assert own_device("cuda:1") == "cuda:1"
    for name, value in {"RANK": "5", "LOCAL_RANK": "1", "WORLD_SIZE": "8"}.items():
        monkeypatch.setenv(name, value)
    assert (own_device("cuda"), own_device("cpu")) == ("cuda:1", "cpu")
    with pytest.raises(FsmtError, match="CUDA_VISIBLE_DEVICES"):
        own_device("cuda:0")
