"""The stream contract, on every registered filter."""

import os
import select
import signal
import sys
import time
from pathlib import Path

import pytest
from shell import refusal, run, start, text, write
from xopen import xopen

from fsmt_tools import registry
from fsmt_tools.streams import MAX_LINE

# A command line for each command that answers every line with a line.
FILTERS = {
    "bpe": "fsmt-bpe -m {toy}/bpe",
    "ced": "fsmt-ced -m {toy}/ced",
    "decode": "fsmt-decode -m {model} --formality formal",
    "formality-score": "fsmt-formality-score",
    "prep": "fsmt-prep -l fr",
    "tag": "fsmt-tag --formality formal --quiet",
}
OTHERS = {"bleu", "clean", "contrast", "judge", "lexicon", "mix", "neural", "rerank", "train"}
COMMANDS = sorted(registry.discover("fsmt.commands"))
CLEAN = text("<F> Je vais voir le vélo, if that is what you want.", "", "And so it is.")


@pytest.fixture(params=sorted(set(COMMANDS) - OTHERS))
def command(request, toy, model):
    """A new command fails here until it is in FILTERS or OTHERS."""
    return FILTERS[request.param].format(toy=toy, model=model)


def test_files_as_people_save_them(command):
    expected = run(command, CLEAN).out
    assert expected.count("\n") == 3
    saved = {
        "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
        "unended": CLEAN.encode()[:-1],
        **{f"packed.{suffix}": CLEAN.encode() for suffix in ("gz", "xz", "bz2", "zst")},
    }
    for name, data in saved.items():
        with xopen(name, "wb") as file:
            file.write(data)
    Path("empty").touch()
    script = f"{command} {' '.join(saved)} empty - <(gzip -dc packed.gz)"
    done = run(script, CLEAN, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert done.out == expected * (len(saved) + 2)
    assert done.err == ""
    assert run(f"{command} --encoding utf-16", CLEAN.encode("utf-16")).out == expected


def test_one_line_out_for_each_line_in(command):
    odd = ["a\rb", "a\u2028b\x85c\x0cd", "a\0b", " ", "-", "<F>", "x " * 5000, "a\tb"]
    lines = run(command, text("le vélo", *odd, "le vélo")).lines
    assert len(lines) == len(odd) + 2
    assert lines[0] == lines[-1] != ""


def test_bad_bytes_name_their_line(command):
    Path("latin").write_bytes(b"ok\ncaf\xe9\n")
    message = refusal(f"{command} latin")
    assert message.startswith(f"{command.split()[0]}: latin:2: ") and "--encoding" in message


def test_output_appears_whole_or_not_at_all(command):
    write("good", "le vélo")
    Path("bad").write_bytes(b"\xff\n")
    write("out", "earlier")
    refusal(f"{command} good bad -o out")
    assert Path("out").read_text() == "earlier\n"
    assert {path.name for path in Path().iterdir()} == {"good", "bad", "out"}
    assert run(f"{command} good -o out").out == ""
    assert Path("out").read_bytes() == run(f"{command} good").stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGPIPE])
def test_a_co_process_is_answered_at_once_and_stopped_silently(command, stop):
    with start(command) as process:
        # An answer must not wait for the rest of a line that has only begun.
        for question in "le vélo\n", "\n", "le frigo\nla voi", "ture\n":
            process.stdin.write(question.encode())
            assert select.select([process.stdout], [], [], 120)[0]
            assert process.stdout.readline().endswith(b"\n")
        if stop == signal.SIGINT:
            process.send_signal(stop)
        else:
            process.stdout.close()
            process.stdin.write(b"le frigo\n")
        assert process.wait(120) == -stop
        assert process.stderr.read() == b""


def test_large_input_keeps_its_order(command):
    block = text(*(f"{n}" for n in range(999)), "le vélo")
    assert run(command, block * 300).out == run(command, block).out * 300


def test_an_n_best_list_is_refused(command):
    assert "--nbest" in refusal(command, "0 ||| the bike ||| F0= -1.2 ||| -1.2\n")


@pytest.mark.parametrize("name", COMMANDS)
def test_help_is_light_and_usage_errors_exit_with_2(name):
    done = run(f"fsmt-{name} --help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip() for line in done.err.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "torch", "sacrebleu", "sentencepiece", "kenlm"}
    assert "--output" in done.out or "learn" in done.out
    run(f"fsmt {name} --no-such-option", status=2)


TAG = FILTERS["tag"]


def test_missing_damaged_and_unwritable_files():
    assert "nowhere: No such file" in refusal(f"{TAG} nowhere")
    assert "no/out: No such file" in refusal(f"{TAG} -o no/out")
    assert "cut.gz: cannot decompress" in refusal(
        f"seq 99999 | gzip > whole; head -c 999 whole > cut.gz; {TAG} cut.gz"
    )
    assert "<stdin>:1:" in refusal(TAG, "hi\n".encode("utf-16"))
    run(f"{TAG} --encoding nonsense", status=2)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_an_error():
    assert "No space left" in refusal(f"{TAG} > /dev/full", "hi\n")


def test_an_endless_line_is_refused():
    Path("long").write_bytes(b"ok\n" + b"x" * (MAX_LINE + 1))
    assert "long:2: line of over" in refusal(f"{TAG} long")


def test_output_may_be_compressed_a_link_a_pipe_or_the_input():
    write("in", "hi")
    assert run(f"{TAG} in -o out.gz; gzip -dc out.gz").out == "<F> hi\n"
    assert run(f"{TAG} in -o >(cat); wait; {TAG} in -o /dev/stdout").out == "<F> hi\n" * 2
    assert run(f"ln -s in link; {TAG} in -o link; test -L link; cat in").out == "<F> hi\n"


def test_termination_leaves_no_file():
    with start(f"{TAG} -o out") as process:
        process.stdin.write(b"x\n" * 200_000)  # returns only once the command is reading
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    assert not list(Path().iterdir())


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="needs /proc and cores")
@pytest.mark.parametrize("victim", ["worker", "parent"])
def test_a_killed_process_takes_the_others_along(toy, victim):
    write("block", *["the bike is here"] * 100_000)
    with start(f"fsmt-ced -m {toy}/ced -o out block - block") as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        while not (workers := children.read_text().split()):
            assert process.poll() is None
            time.sleep(0.05)
        os.kill(int(workers[0]) if victim == "worker" else process.pid, signal.SIGKILL)
        # The pipes close only when every process that holds them has gone.
        _, message = process.communicate(timeout=120)
    assert process.returncode != 0 and not Path("out").exists()
    assert (b"worker process died" in message) == (victim == "worker")
