"""Faults of the text commands: a full disk, signals, dying workers, cut archives, endless lines."""

import os
import shlex
import signal
import struct
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

import pytest
from shell import refusal, run, start, write
from xopen import xopen

from fsmt_tools.errors import FsmtError
from fsmt_tools.parallel import cores
from fsmt_tools.streams import read_lines
from fsmt_tools.workers import Workers

needs_workers = pytest.mark.skipif(
    sys.platform != "linux" or cores() < 2, reason="needs /proc and two cores"
)
PAIRS = [f"le vélo {n} est là\tthe bike {n} is here" for n in range(3000)]
# Past this limit a write fails, as it does on a full disk.
SMALL_DISK = "ulimit -f 20; "


def tree():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "fsmt-bpe -m {toy}/bpe pairs -o out",
        "fsmt-clean pairs --dropped dropped -o out",
        "fsmt-formality-score pairs -o out",
        "fsmt-tag --formality formal <(seq 99999) -o out.gz",
        "fsmt-bpe learn pairs --size 3000 -o out",
    ],
)
def test_a_full_disk_is_named_and_spares_the_earlier_output(toy, command):
    write("pairs", *PAIRS), write("out", "earlier")
    before = tree()
    message = refusal(SMALL_DISK + command.format(toy=toy))
    assert f": {command.split()[-1]}: File too large; make room" in message
    assert tree() == before


@pytest.mark.parametrize(
    "command",
    [
        "sed 's/^/1\t/' pairs | fsmt-tag --top 1 --by ced --keep-middle",
        "fsmt-clean pairs --dev dev --dev-size 1",
        "fsmt-mix --transfer pairs -k 0",
        "fsmt-lexicon pairs",
    ],
)
def test_a_full_scratch_disk_is_named(command):
    write("pairs", *PAIRS), Path("scratch").mkdir()
    message = refusal(SMALL_DISK + command, TMPDIR=str(Path("scratch").resolve()))
    assert "scratch (TMPDIR): File too large" in message
    assert list(tree()) == [Path("pairs")]


@pytest.mark.parametrize("command", ["fsmt-ced", "fsmt-formality-score"])
def test_a_full_disk_spares_the_model_that_was_there(command):
    write("f", "we regret the delay", "it is so"), write("i", "lol so late", "ya")
    write("pairs", *PAIRS)
    run(f"{command} learn --formal f --informal i -o model")
    before = tree()
    message = refusal(f"{SMALL_DISK}{command} learn --formal pairs --informal i -o model")
    assert ": model/" in message and "File too large" in message
    assert tree() == before


@pytest.mark.parametrize("suffix", ["gz", "xz", "bz2", "zst"])
def test_an_archive_cut_anywhere_is_an_error(suffix):
    path = Path(f"in.{suffix}")
    with xopen(path, "wt", threads=0) as file:
        file.write("one\ntwo\n")
    member = path.read_bytes()
    for length in range(2 * len(member) + 1):
        path.write_bytes((member * 2)[:length])
        if length in (len(member), 2 * len(member)):
            assert list(read_lines([str(path)])) == ["one", "two"] * (length // len(member))
        else:
            with pytest.raises(FsmtError, match=f"^{path}: cannot decompress"):
                list(read_lines([str(path)]))


def test_a_cut_archive_stops_the_workers_and_writes_nothing(toy):
    run("seq 900000 | gzip -1 > whole; head -c -9 whole > cut.gz; rm whole")
    assert "cut.gz: cannot decompress" in refusal(f"fsmt-ced -m {toy}/ced cut.gz -o out")
    assert list(tree()) == [Path("cut.gz")]


@pytest.mark.parametrize(
    "command",
    [
        "fsmt-bleu ref -i /dev/zero",
        "fsmt-bpe learn -o out /dev/zero",
        "fsmt-ced -m {toy}/ced < /dev/zero",
        "fsmt-clean /dev/zero",
        "fsmt-contrast /dev/zero",
        "fsmt-formality-score /dev/zero",
        "fsmt-rerank --level 0 /dev/zero",
        "fsmt-tag --top 1 --by ced <(tr '\\0' '\\r' < /dev/zero)",
    ],
)
def test_a_line_that_never_ends_is_refused(toy, command):
    write("ref", "a")
    assert ":1: line of over 10,000,000 characters" in refusal(command.format(toy=toy))


def test_a_worker_killed_halfway_through_its_answer_is_noticed(monkeypatch):
    def die_in_sending(connection, _):
        os.write(connection.fileno(), struct.pack("!i", 1000) + b"half")
        os.kill(os.getpid(), signal.SIGKILL)

    def work(number):
        if number == 5:
            monkeypatch.setattr(Connection, "send", die_in_sending)  # in this worker alone
        return number

    with pytest.raises(FsmtError, match=r"worker process died \(Killed"), Workers(work, 2) as pool:
        list(pool.map(range(10), lambda _: False))


def test_slow_and_large_items_keep_their_order():
    def work(item):
        time.sleep(0.02 * (len(item) % 3 == 0))
        return item * 2

    items = [bytes(size * 100_001) for size in range(12)]
    with Workers(work, 3) as pool:
        assert list(pool.map(items, lambda item: len(item) % 5 == 0)) == [i * 2 for i in items]


def children(process):
    path = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    while not (found := path.read_text().split()):
        assert process.poll() is None
        time.sleep(0.01)
    return list(map(int, found))


@needs_workers
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command", ["fsmt-clean", "fsmt-formality-score"])
def test_a_signal_to_the_whole_job_leaves_no_process_file_or_noise(command, stop):
    write("pairs", *PAIRS * 20)
    # In a group of its own, as a terminal has it, and with no signal ignored.
    launch = (
        "import os, signal, sys; os.setsid(); signal.signal(int(sys.argv[1]), signal.SIG_DFL);"
        " os.execvp(sys.argv[2], sys.argv[2:])"
    )
    with start(f"python -c {shlex.quote(launch)} {int(stop)} {command} pairs - -o out") as process:
        children(process)
        os.killpg(process.pid, stop)
        assert process.wait(60) == -stop
        assert process.stderr.read() == b""
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert list(tree()) == [Path("pairs")]
