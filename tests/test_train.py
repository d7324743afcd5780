import json
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from shell import SMALL_NETWORK, lines_of, refusal, run, start, write

from fsmt_tools.nmt import dataset, preparation
from fsmt_tools.nmt.dataset import Dataset
from fsmt_tools.nmt.model import load_model
from fsmt_tools.streams import read_batches
from fsmt_tools.text.subwords import END, Subwords


@pytest.fixture
def train(toy):
    """The command, less its input and output, with 100 pairs in `pairs` and 10 in `dev`."""
    write("pairs", *lines_of(toy / "train.tagged")[:100])
    write("dev", *lines_of(toy / "dev.tagged")[:10])
    return f"fsmt-train {SMALL_NETWORK} --dev dev --bpe {toy}/bpe"


def log(folder, event):
    entries = map(json.loads, lines_of(f"{folder}/log.jsonl"))
    return [entry for entry in entries if entry["event"] == event]


def weights(folder):
    return Path(folder, "weights.safetensors").read_bytes()


def test_a_killed_run_resumes_exactly(train):
    # A rate that overshoots, so that patience and the schedule are in play.
    train += " --checkpoint-every 3 --max-updates 60 --patience 99 --decay-patience 1"
    train += " --learning-rate 0.2 --softmax-samples 20 --batch-size 8"
    run(f"{train} pairs -o whole")
    with start(f"{train} pairs -o killed") as process:
        while not process.stderr.readline().startswith(b"fsmt-train: update 21:"):
            assert process.poll() is None
        process.kill()
    assert not Path("killed/model.json").exists()
    assert "not a finished model" in refusal("fsmt-decode -m killed")
    assert "differs in training data" in refusal(f"head -n 99 pairs | {train} -o killed")
    assert "differs in seed" in refusal(f"{train} pairs -o killed --seed 2")

    # The first release did not record these.
    record = Path("killed/.training/identity.json")
    later = "arch", "moses", "init", "warmup", "epochs"
    settings = json.loads(record.read_text())
    record.write_text(json.dumps({k: v for k, v in settings.items() if k not in later}))
    assert "resuming from update" in run(f"{train} -o killed --overwrite < pairs").err
    assert weights("killed") == weights("whole")
    assert log("killed", "validation") == log("whole", "validation")
    assert len({entry["learning_rate"] for entry in log("whole", "validation")}) > 2


def test_a_finished_model_changes_only_on_request(train):
    train += " pairs --checkpoint-every 4"
    run(f"{train} -o whole --max-updates 20")
    run(f"{train} -o run --max-updates 10")
    first = weights("run")
    assert "--overwrite" in refusal(f"{train} -o run --max-updates 20")
    refusal(f"{train} missing -o run --overwrite")
    assert weights("run") == first and Path("run/model.json").exists()
    run(f"{train} -o run --max-updates 20 --continue")
    assert weights("run") == weights("whole") != first
    run(f"{train} -o run --max-updates 10 --overwrite --seed 2")
    assert weights("run") != first and len(log("run", "start")) == 1


def test_pieces_give_the_same_model_as_raw_text(train, toy):
    train += " --max-updates 5"
    run(f"{train} pairs -o raw")
    run(f"for f in pairs dev; do fsmt-bpe -m {toy}/bpe $f -o $f; done")
    assert "--pieces" in refusal(f"{train} pairs -o split")
    run(f"{train} pairs -o split --pieces")
    assert weights("split") == weights("raw")


def test_patience_keeps_the_best_checkpoint(train):
    write("dev", "<F> le vélo\tzzz qqq")  # which only gets less likely
    train += " pairs --checkpoint-every 5 --patience 2"
    run(f"{train} -o run")
    (stop,) = log("run", "stop")
    assert stop["reason"] == "patience" and stop["update"] == stop["best_update"] + 10
    run(f"{train} -o best --max-updates {stop['best_update']}")
    assert weights("run") == weights("best")
    assert not Path("run/.training").exists()


def test_from_raw_text_to_a_self_contained_folder(toy):
    pairs = lines_of(toy / "pairs.tsv")[:50]
    write("pairs", "\ufeff" + pairs[0] + "\t\r", *pairs[1:], "", "seul\t", "long\t" + "word " * 200)
    done = run(f"fsmt-train {SMALL_NETWORK} --dev {toy}/dev.tsv -o run --max-minutes 0.001 < pairs")
    assert "50 pairs (50 untagged); left out 2 with an empty side, 1 over 100 pieces" in done.err
    assert log("run", "stop")[0]["reason"] == "max-minutes" and done.out == ""
    assert {"loss", "tokens", "seconds"} <= log("run", "train")[0].keys()
    shutil.move("run", "moved")
    shutil.rmtree("moved/.training")
    assert load_model("moved").tags == {""}
    assert run("fsmt-bpe -m moved", "le\n").out == "▁le\n"


def test_a_nan_loss_stops_the_run(train):
    options = "--learning-rate 1e30 --optimizer sgd --clip-norm 0 --max-updates 50"
    assert "NaN" in run(f"{train} pairs -o run {options}", status=1).err.splitlines()[-1]
    assert not Path("run/model.json").exists()


def test_bad_data_is_named(train, toy):
    assert "<stdin>:2: 3 fields" in refusal(f"{train} -o run", "a\tb\n0.5\ta\tb\n")
    assert "no training pairs" in refusal(f"{train} -o run", "\n")
    assert "dev:1: this dev pair is <" in refusal(f"{train} -o run {toy}/pairs.tsv")
    assert "holds a ced model" in refusal(f"{train} pairs --overwrite -o {toy}/ced")


def test_two_runs_cannot_share_a_folder(train):
    with start(f"{train} -o run") as first:
        while not Path("run/.incoming").exists():
            assert first.poll() is None
            time.sleep(0.05)
        assert "another fsmt-train" in refusal(f"{train} pairs -o run")
        first.kill()


def test_a_terminal_gets_a_progress_bar(train):
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    run(f"{train} pairs -o run --max-updates 2 2> {os.ttyname(theirs)}")
    assert b"/2 [" in os.read(ours, 4096)


def test_batches(toy):
    pairs = [tuple(line.split("\t")) for line in lines_of(toy / "pairs.tsv")]
    subwords = Subwords.load(toy / "bpe")
    Dataset.write(Path("data"), pairs, subwords, 100)
    data = Dataset(Path("data"))
    assert isinstance(data._ids, np.memmap)
    assert data.padded(np.array([7]))[1].tolist() == [[*subwords.encode(pairs[7][1]), END]]

    def order(*arguments):
        return [batch.tolist() for batch in data.batches(32, *arguments)]

    assert order(1, 0) == order(1, 0) and order(1, 1) != order(1, 0) != order(2, 0)
    assert sorted(sum(order(1, 0, 0, 2) + order(1, 0, 1, 2), [])) == list(range(len(pairs)))
    assert (
        sum(data.padded(np.array(b))[1].size for b in order(1, 0)) < 1.05 * data.lengths[:, 1].sum()
    )


def test_blocks_and_workers_do_not_change_the_data(toy, monkeypatch):
    pairs = [tuple(line.split("\t")) for line in lines_of(toy / "train.tagged")]
    subwords = Subwords.load(toy / "bpe")
    counts = Dataset.write(Path("whole"), pairs, subwords, 12)
    monkeypatch.setattr(dataset, "_PAIRS_AT_ONCE", 170)
    monkeypatch.setattr("fsmt_tools.parallel.cores", lambda: 2)
    assert Dataset.write(Path("blocks"), pairs, subwords, 12) == counts and all(counts)
    for suffix in "ids", "npy":
        assert Path(f"blocks.{suffix}").read_bytes() == Path(f"whole.{suffix}").read_bytes()
    data = Dataset(Path("blocks"))
    targets = data.padded(np.arange(len(data)))[1]
    assert (data.target_counts(600) == np.bincount(targets[targets > 0], minlength=600)).all()


def test_pieces_are_learnt_from_all_over_a_large_corpus(monkeypatch):
    write("pairs", *(f"<F> {number}\tx" for number in range(5000)))
    spool = preparation.Spool(Path("spool"), read_batches(["pairs"]), None)
    assert len(list(spool.sample())) == 5000
    monkeypatch.setattr(preparation, "_SAMPLE_PAIRS", 500)
    numbers = [int(source) for source, _ in spool.sample()]
    assert 400 < len(numbers) < 600 and 2200 < np.mean(numbers) < 2800
    assert list(spool.sample()) == list(spool.sample())
