"""Kills, full disks and races: nothing saved is lost, and nothing partial passes for whole."""

import hashlib
import json
import os
import shutil
import signal
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from forked import Forked, killed_writing, room_for
from shell import SMALL_NETWORK, lines_of, text, write
from stored import SAMPLES, unpack, use
from test_network import PRECISIONS

from fsmt_tools import manifest
from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt.model import load_model

KILLED = -signal.SIGKILL


@pytest.fixture
def train(toy):
    write("pairs", *lines_of(toy / "train.tagged")[:40])
    write("dev", *lines_of(toy / "dev.tagged")[:10])
    return f"fsmt-train {SMALL_NETWORK} pairs --dev dev --bpe {toy}/bpe --checkpoint-every 2"


def contents(folder):
    """Of the model, without the log and the state of its run."""
    paths = (p for p in Path(folder).iterdir() if p.is_file() and p.name != "log.jsonl")
    return {path.name: path.read_bytes() for path in paths if path.name != ".lock"}


def test_a_kill_or_a_full_disk_at_any_write_costs_only_the_work_since(train):
    train += " --max-updates 8"
    Forked(f"{train} -o whole").ends()
    train += " -o run"
    assert "File too large" in Forked(train, fault=(room_for, 1000)).refusal()
    Forked(train, fault=(killed_writing, "checkpoint.safetensors", 1)).ends(KILLED)
    full = Forked(train, fault=(room_for, 100_000))
    assert "File too large" in full.refusal() and "resuming from update 2" in full.err
    killed = Forked(train, fault=(killed_writing, "weights.safetensors")).ends(KILLED)
    assert "resuming from update 2" in killed.err
    with pytest.raises(FsmtError, match="not a finished model"):
        load_model("run")
    assert "resuming from update 8" in Forked(train).ends().err
    assert contents("run") == contents("whole") and not list(Path("run/.training").glob(".*"))


def test_a_finished_model_serves_until_its_successor_is_whole(train):
    Forked(f"{train} -o run --max-updates 2").ends()
    first = contents("run")
    Forked(f"{train} -o run --max-updates 4 --continue", fault=(room_for, 100_000)).refusal()
    train += " -o run --max-updates 4 --overwrite --seed 2"
    Forked(train, fault=(killed_writing, "checkpoint.safetensors", 1)).ends(KILLED)
    assert contents("run") == first
    killed = Forked(train, fault=(killed_writing, "shortlist.safetensors")).ends(KILLED)
    assert "resuming from update 2" in killed.err and contents("run/.previous") == first
    with pytest.raises(FsmtError, match="use the model that it was replacing, run/.previous"):
        load_model("run")
    Forked(train).ends()
    assert contents("run").keys() == first.keys() and contents("run") != first
    assert not Path("run/.previous").exists()


@pytest.mark.parametrize("fault", [OSError, KeyboardInterrupt])
def test_a_model_that_is_half_replaced_comes_back(fault):
    folder = unpack("adapter")
    before = use("adapter")
    with pytest.raises(fault), manifest.publishing(folder, "translation", 1, {}):
        for name in "base/config.json", "formal/adapter_config.json":
            manifest.write_json(folder / name, "half")
        raise fault
    assert use("adapter") == before and not (folder / ".previous").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_says_where_it_will_resume(train, number):
    with Forked(f"{train} -o run --patience 9999") as trainer:
        trainer.until(lambda: "update 4:" in trainer.err)
        assert "another fsmt-train" in Forked(f"{train} -o run --overwrite").refusal()
        os.kill(trainer.process.pid, number)
        assert "interrupted; the same command resumes from update" in trainer.ends(-number).err
    assert not Path("run/model.json").exists()
    assert "resuming from update" in Forked(f"{train} -o run --max-updates 1").ends().err


def test_a_damaged_run_is_named_and_its_model_kept(train):
    Forked(f"{train} -o run --max-updates 2").ends()
    model = contents("run")
    for name in "checkpoint.safetensors", "train.ids", "dev.npy", "identity.json":
        file = Path("run/.training", name)
        whole = file.read_bytes()
        file.write_bytes(whole[:-8])
        message = Forked(f"{train} -o run --max-updates 4 --continue").refusal()
        assert message.startswith("fsmt-train: run/.training") and "damaged" in message
        file.write_bytes(whole)
    assert contents("run") == model


@pytest.mark.parametrize("link", ["log.jsonl", "weights.safetensors", ".training", ".lock"])
def test_training_in_a_strangers_folder_writes_nowhere_else(train, link):
    Path("home").mkdir()
    write("home/.profile", "mine")
    Path("run").mkdir()
    Path("run", link).symlink_to("../home" if link == ".training" else "../home/.profile")
    assert "leads out" in Forked(f"{train} -o run --max-updates 1").refusal()
    assert contents("home") == {".profile": b"mine\n"}


class Hub(BaseHTTPRequestHandler):
    """As much of the Hugging Face hub as a download needs, for the one model in `server.files`."""

    COMMIT = "1" * 40

    def do_HEAD(self):
        name, files = self.path.partition("?")[0].rpartition("/")[2], self.server.files
        if self.path.startswith("/api/models/"):
            siblings = [{"rfilename": file, "size": len(data)} for file, data in files.items()]
            data = json.dumps(
                {"id": "tiny/model", "sha": self.COMMIT, "siblings": siblings}
            ).encode()
        elif (data := files.get(name)) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("X-Repo-Commit", self.COMMIT)
        self.send_header("ETag", hashlib.sha1(data).hexdigest())
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command == "GET":
            self.server.sent[name] += 1
            self.wfile.write(data[: len(data) // 2])
            if name == "model.safetensors":
                self.server.resumed.wait()
            self.wfile.write(data[len(data) // 2 :])
        return None

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@pytest.fixture
def mock_hub():
    """It stops halfway through the weights until `resumed` is set."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = contents(unpack("marian")) | {"model/../../evil.safetensors": b"x"}
        shutil.rmtree("marian")
        server.sent, server.resumed = Counter(), threading.Event()
        server.handle_error = lambda *_: None  # a client that was killed
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(Path("hub").resolve()),
            "XDG_CACHE_HOME": str(Path("cache").resolve()),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_OFFLINE": "0",
            "no_proxy": "127.0.0.1",
        }
        precision = "int8" if "int8" in PRECISIONS else "fp32"
        command = f"fsmt-decode -m tiny/model --max-length 3 --device cpu --precision {precision}"
        source = text(*SAMPLES["marian"]["input"])
        server.decode = lambda fault=None: Forked(command, source, fault, **variables)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.resumed.set()
        server.shutdown()


def test_two_first_uses_at_once_download_once(mock_hub):
    with mock_hub.decode() as first, mock_hub.decode() as second:
        first.until(lambda: mock_hub.sent["model.safetensors"])
        mock_hub.resumed.set()
        assert first.ends().lines == second.ends().lines != []
    assert (first.err + second.err).count("downloading tiny/model") == 1
    sent = mock_hub.sent.copy()
    assert sent["model.safetensors"] == 1 and "evil.safetensors" not in sent
    assert len(list(Path("cache").rglob("*.safetensors"))) == ("int8" in PRECISIONS)
    assert mock_hub.decode().ends().lines == first.lines and mock_hub.sent == sent


def test_a_download_that_is_killed_or_has_no_room_is_finished_later(mock_hub):
    with mock_hub.decode() as killed:
        killed.until(lambda: mock_hub.sent["model.safetensors"])
    killed.ends(KILLED)
    mock_hub.resumed.set()
    assert "make room in" in mock_hub.decode((room_for, 4000)).refusal()
    if "int8" in PRECISIONS:
        mock_hub.decode((killed_writing, ".safetensors")).ends(KILLED)
    # With no room for the int8 weights either, they are only made again each time.
    cramped = mock_hub.decode((room_for, 1000) if "int8" in PRECISIONS else None).ends()
    assert cramped.lines == mock_hub.decode().ends().lines != []


@pytest.mark.skipif("int8" not in PRECISIONS, reason="needs int8")
def test_another_model_of_the_same_size_and_date_is_quantised_afresh():
    formal = unpack("adapter") / "formal/adapter_model.safetensors"
    before = use("adapter", "--precision", "int8")
    shutil.copy2("adapter/informal/adapter_model.safetensors", formal)
    assert use("adapter", "--precision", "int8") != before
