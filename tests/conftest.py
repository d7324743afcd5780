import os
import runpy
from pathlib import Path

import pytest
from hypothesis import settings
from shell import ROOT, SMALL_NETWORK, run

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
# The tests run side by side, and their networks are too small to gain from threads.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The demo's corpus, with a subword model `bpe`, CED models `ced` and tagged pairs."""
    folder = tmp_path_factory.mktemp("toy")
    runpy.run_path(ROOT / "recipes/demo/toy_corpus.py")["main"](folder)
    run("fsmt-bpe learn --size 600 -o bpe pairs.tsv", cwd=folder)
    run("fsmt-ced learn --formal formal.en --informal informal.en -o ced", cwd=folder)
    run("fsmt-ced -m ced pairs.tsv | fsmt-tag --top 900 --by ced -o train.tagged", cwd=folder)
    run("fsmt-ced -m ced dev.tsv | fsmt-tag --top 40 --by ced -o dev.tagged", cwd=folder)
    return folder


@pytest.fixture(scope="session")
def model(toy):
    """A model of <F> and <I> lines that has learnt the toy grammar."""
    run(
        f"fsmt-train train.tagged --dev dev.tagged --bpe bpe -o model {SMALL_NETWORK}"
        " --max-updates 450 --checkpoint-every 150",
        cwd=toy,
    )
    return toy / "model"


@pytest.fixture(scope="session")
def weak_model(toy):
    """A model of untagged lines that has learnt next to nothing."""
    run(
        f"fsmt-train pairs.tsv --dev dev.tsv --bpe bpe -o weak {SMALL_NETWORK} --max-updates 3",
        cwd=toy,
    )
    return toy / "weak"


@pytest.fixture(scope="session")
def corpora():
    folder = Path(ROOT, "../shared/data")
    if not folder.is_dir():
        pytest.skip("the public corpora are not beside the checkout")
    return folder


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
