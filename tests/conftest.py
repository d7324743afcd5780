import os
import runpy
import shutil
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


@pytest.fixture(scope="session")
def hub():
    """Gives a model's name if it is in the cache or can be downloaded, and otherwise skips."""
    from fsmt_tools.errors import FsmtError
    from fsmt_tools.nmt.hub import fetch

    def available(name):
        try:
            fetch(name, None, bool)
        except FsmtError as error:
            if "cannot be downloaded" not in error.cause:
                raise
            pytest.skip(f"{name} cannot be downloaded")
        return name

    return available


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Quantised test models stay out of the user's cache, but downloads are shared with it."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    os.environ.setdefault("HF_HOME", str(usual / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(cache := tmp_path_factory.mktemp("cache"))
    yield
    shutil.rmtree(cache)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
