import json
import os
import random
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from scipy.stats import spearmanr
from tiny_models import FORMAL, INFORMAL, PLAIN, POSITIONS, save_model
from tokenizers import Tokenizer
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from fsmt_neural import DEFAULT_ENCODER
from fsmt_neural.finetune import FineTuner
from fsmt_neural.folder import replacing_folder
from fsmt_neural.labels import label_values
from fsmt_neural.scorer import NeuralScorer
from fsmt_neural.settings import Settings
from fsmt_neural.similarity import SentenceEncoder
from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.formality.tables import read_ratings
from fsmt_tools.metrics.similarity import load_similarity

TEXTS = ["we will kindly see the report", "lol", "dude you gonna see it today yeah", "café"]
EXACT = {"device": "cpu", "precision": "fp32"}
# What is loaded by name runs in bf16 where the hardware has it.
ROUGH = 0.08


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(script, stdin="", status=0):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PATH": path},
        timeout=600,
    )
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done


def one_by_one(folder, texts, auto_class=AutoModelForSequenceClassification):
    """The oracle: transformers as its manual uses it, with no batches and no padding."""
    network, tokenizer = auto_class.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        return [network(**tokenizer(text, return_tensors="pt"))[0][0] for text in texts]


def write_ratings(name, count, seed):
    """Each formal word adds a point, and each informal one takes one away."""
    chance, rows = random.Random(seed), []
    for _ in range(count):
        cues = chance.choices(FORMAL + INFORMAL, k=3)
        words = chance.sample(cues + chance.choices(PLAIN, k=2), 5)
        rows.append(f"mail\t{sum(1 if cue in FORMAL else -1 for cue in cues)}\t{' '.join(words)}\n")
    Path(name).write_text("".join(rows), "utf-8")
    return read_ratings([name])


@pytest.mark.parametrize("kind", ["bert", "roberta", "gpt2"])
@pytest.mark.parametrize("labels", [("informal", "formal"), ("FORMAL", "Informal")])
def test_a_classifier_gives_the_difference_of_its_probabilities(kind, labels):
    folder = save_model("model", kind, labels)
    formal = [label.lower() for label in labels].index("formal")
    expected = [2 * logits.softmax(0)[formal].item() - 1 for logits in one_by_one(folder, TEXTS)]
    assert np.ptp(expected) > 0.01
    np.testing.assert_allclose(NeuralScorer(folder, **EXACT).score(TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("labels", "values"),
    [
        ("formal|neutral|informal", [1, 0, -1]),
        ("not_formal|is_formal", [-1, 1]),
        ("Non-Formal|Formal", [-1, 1]),
        ("VeryCasual|informal|formal|very formal", [-1, -0.5, 0.5, 1]),
        ("LABEL_0|LABEL_1", None),
        ("NEGATIVE|POSITIVE", None),
        ("formal|informal|spam", None),
        ("formal|very formal", None),
    ],
)
def test_labels(labels, values):
    assert label_values(labels.split("|")) == values


def test_labels_that_say_nothing_must_be_named():
    save_model("model", labels=("LABEL_0", "LABEL_1"))
    with pytest.raises(FsmtError, match="LABEL_0, LABEL_1 do not say.*labels=informal:formal"):
        load_scorer("neural:model")
    one, other = (
        load_scorer(f"neural:model,labels={order}").score(TEXTS)
        for order in ("informal:formal", "formal:informal")
    )
    assert one.any()
    np.testing.assert_allclose(one, -other, atol=1e-6)


def test_a_regressor_keeps_its_order_or_its_given_range():
    folder = save_model("model", labels=["LABEL_0"])
    outputs = torch.cat(one_by_one(folder, TEXTS)).numpy()
    for settings, expected in (
        ({}, np.tanh(outputs)),
        ({"labels": ["informality"]}, -np.tanh(outputs)),
        ({"ends": (-10, 30)}, (outputs - 10) / 20),
    ):
        scores = NeuralScorer(folder, **settings, **EXACT).score(TEXTS)
        np.testing.assert_allclose(scores, expected, atol=1e-5)
    scorer = load_scorer("neural:model,range=-10:30", "de")
    assert scorer.language == "de" and scorer.parallel
    np.testing.assert_allclose(scorer.score(TEXTS), (outputs - 10) / 20, atol=ROUGH)


@pytest.mark.parametrize(("kind", "added"), [("bert", 2), ("roberta", 4), ("gpt2", 0)])
def test_all_of_a_long_text_counts(kind, added):
    scorer = NeuralScorer(save_model("model", kind), **EXACT)
    parts = [" ".join([word] * (POSITIONS - added)) for word in ("lol", "the", "hereby")]
    whole, *each = scorer.score([" ".join(parts), *parts])
    assert whole == pytest.approx(np.mean(each), abs=1e-5) and np.ptp(each) > 0.01


def test_blank_repeated_and_odd_texts():
    scorer = NeuralScorer(save_model("model"), **EXACT)
    decomposed = unicodedata.normalize("NFD", "café")
    scores = scorer.score(["", "café", " ", decomposed, "café", "a <pad> a", "a < zzz > a"])
    assert scores[0] == scores[2] == 0 != scores[1]
    assert scores[[3, 4, 5]] == pytest.approx(scores[[1, 1, 6]], abs=1e-6)
    assert scorer.score([]).shape == (0,)
    assert scorer.score(["x " * 5000, "café"])[1] == pytest.approx(scores[1], abs=1e-5)


def test_models_that_cannot_score_are_refused():
    def refused(name, reason):
        with pytest.raises(FsmtError, match=reason):
            load_scorer(name)

    save_model("base", auto_class=AutoModel)
    save_model("model")
    refused("neural", "neural:MODEL")
    refused("neural:./nowhere", "no such model folder")
    refused("neural:.", "no config.json")
    refused("neural:base", "not trained to score text.*fsmt-neural learn")
    refused("neural:model,labels=formal", "has 2 labels")
    refused("neural:model,range=0:1", "is a classifier")
    refused("neural:model,range=3", "not two different numbers")
    for file in Path("model").glob("tokenizer*"):
        file.unlink()
    refused("neural:model", "tokenizer")
    Path("model/model.safetensors").write_bytes(b"cut short")
    refused("neural:model", "cannot load the model")


def test_a_model_that_needs_its_own_code_is_refused():
    config = Path(save_model("model"), "config.json")
    Path("model/own.py").write_text("open('ran', 'w').close()\n")
    classes = {"AutoConfig": "own.Config", "AutoModelForSequenceClassification": "own.Model"}
    changes = {"model_type": "own", "auto_map": classes}
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    with pytest.raises(FsmtError, match="code of its own"):
        load_scorer("neural:model")
    assert not Path("ran").exists()


def test_learning_from_the_command_line():
    save_model("base", labels=("a", "b", "c"), initializer_range=0.05)
    write_ratings("train.tsv", 400, 1)
    dev = write_ratings("dev.tsv", 100, 2)
    done = run(
        "fsmt-neural learn --base base -o out --dev dev.tsv --epochs 6 --learning-rate 0.01"
        " -l sv --threads 1 train.tsv"
    )
    reported = [float(line.rpartition("dev Spearman ")[2]) for line in done.stderr.splitlines()]
    assert len(reported) == 6 and reported[-1] > 0.9
    assert {path.name for path in Path().iterdir()} == {"base", "out", "train.tsv", "dev.tsv"}

    scorer = load_scorer("neural:out")
    scores = scorer.score(dev.texts)
    assert spearmanr(scores, dev.values).statistic == pytest.approx(reported[-1], abs=0.02)
    assert np.abs(scores - dev.values).mean() < 0.15
    assert scorer.language == "sv"
    assert scorer.levels.informal < -0.5 and scorer.levels.formal > 0.5
    with pytest.raises(FsmtError, match="is for sv, not en"):
        load_scorer("neural:out", "en")

    config = json.loads(Path("out/config.json").read_text())
    config["fsmt"]["format"] += 1
    Path("out/config.json").write_text(json.dumps(config))
    with pytest.raises(FsmtError, match="upgrade"):
        load_scorer("neural:out")


def test_the_seed_decides_the_weights_and_dev_does_not():
    base = save_model("base", auto_class=AutoModel)
    ratings = write_ratings("train.tsv", 40, 1)

    def weights(seed, dev):
        tuner = FineTuner(base, ratings, Settings(epochs=2, seed=seed, **EXACT))
        list(tuner.train(dev))
        tuner.save(Path("out"), "en")
        return Path("out/model.safetensors").read_bytes()

    assert weights(1, None) == weights(1, ratings) != weights(2, None)


def test_the_folder_appears_whole_or_not_at_all():
    def save(name, fail=False):
        with replacing_folder(Path("out")) as folder:
            (folder / name).touch()
            if fail:
                raise KeyboardInterrupt

    def files():
        return sorted(map(str, Path().rglob("*")))

    with pytest.raises(KeyboardInterrupt):
        save("first", fail=True)
    assert files() == []
    save("first")
    with pytest.raises(KeyboardInterrupt):
        save("second", fail=True)
    assert files() == ["out", "out/first", "out/model.json"]
    save("second")
    assert files() == ["out", "out/model.json", "out/second"]
    Path("out/notes.txt").touch()
    with pytest.raises(FsmtError, match="holds notes.txt"):
        save("third")


def test_mistakes_are_reported_before_anything_is_loaded():
    german = "-1\tIch bin nicht da.\n1\tKönnen Sie mir bitte helfen?\n"
    assert "-l de" in run("fsmt-neural learn --base base -o out", german, 1).stderr
    assert "no table" in run("fsmt neural learn --base base -o out", "hi\n", 1).stderr
    assert "give a verb" in run("fsmt-neural", status=2).stderr
    imports = run("PYTHONPROFILEIMPORTTIME=1 fsmt-neural learn --help").stderr
    assert "click" in imports and "numpy" not in imports and "torch" not in imports
    assert not list(Path().iterdir())


def test_similarity_is_the_cosine_of_mean_states():
    folder = save_model("encoder", auto_class=AutoModel)
    vectors = torch.stack([states.mean(0) for states in one_by_one(folder, TEXTS, AutoModel)])
    expected = torch.cosine_similarity(vectors, vectors.roll(1, 0))
    encoder = SentenceEncoder(folder, **EXACT)
    # More rows than are encoded at once.
    cosines = encoder.compare(TEXTS * 600, [TEXTS[-1], *TEXTS[:-1]] * 600)
    np.testing.assert_allclose(cosines, expected.repeat(600), atol=1e-5)
    assert encoder.compare(["lol", "", "lol"], ["lol", "", " "]) == pytest.approx([1, 0, 0])
    assert load_similarity("neural:encoder").name == load_similarity("encoder").name == "encoder"


def test_the_filter_and_the_report_agree():
    save_model("encoder", auto_class=AutoModel)
    lines = ["<F> we see\twe see", "", "lol dude\tkindly see the report"]
    Path("pairs").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    done = run("fsmt-neural similarity -m encoder pairs")
    rows = [line.split("\t", 1) for line in done.stdout.splitlines()]
    assert [record for _, record in rows] == lines and done.stderr == ""
    same, blank, changed = (float(cosine) for cosine, _ in rows)
    assert (same, blank) == (1, 0) and changed < 0.99

    done = run("fsmt-contrast --no-scorer --json --meaning encoder pairs")
    meaning = json.loads(done.stdout)["meaning"]
    assert meaning["changed_similarity"] == pytest.approx(changed, abs=0.01)
    assert meaning["similarity"] == pytest.approx((1 + changed) / 2, abs=0.01)


def hub_file(model, name):
    try:
        return hf_hub_download(model, name)
    except Exception as error:  # the hub's client and its HTTP library each raise their own
        pytest.skip(f"{model} cannot be downloaded: {error!r}")


def test_the_default_encoder_matches_translations():
    hub_file(DEFAULT_ENCODER, "model.safetensors")
    english = ["I am going to be late.", "The cat sleeps on the sofa.", "Taxes rose last year."]
    others = ["Je vais être en retard.", "Die Katze schläft auf dem Sofa.", "去年税收增加了。"]
    encoder = load_similarity()
    cosines = encoder.embed(english) @ encoder.embed(others).T
    assert cosines.diagonal().min() > 0.75 and (cosines - np.diag(cosines.diagonal())).max() < 0.4
    # This model's config names BERT, yet its pieces are XLM-R's.
    pieces = Tokenizer.from_file(hub_file(DEFAULT_ENCODER, "tokenizer.json"))
    ours = [window.ids for window in encoder._runner.windows(others)]
    assert ours == [pieces.encode(text).ids for text in others]


def test_a_pretrained_base_learns_from_a_few_ratings():
    base = "sentence-transformers/all-MiniLM-L6-v2"
    hub_file(base, "model.safetensors")
    settings = Settings(epochs=1, batch_size=16, learning_rate=3e-4)
    tuner = FineTuner(base, write_ratings("train.tsv", 320, 1), settings)
    (epoch,) = tuner.train(write_ratings("dev.tsv", 60, 2))
    assert epoch.dev_spearman > 0.7


@pytest.fixture
def stored():
    """A model that `fsmt-neural learn` made in format 1. It is never made again."""
    shutil.unpack_archive(Path(__file__).with_name("neural.tar.xz"), filter="data")
    return Path("neural")


def test_a_stored_model_gives_what_it_gave_when_it_was_made(stored):
    scorer = NeuralScorer(str(stored), **EXACT)
    scores = scorer.score(["we hereby report", "lol dude"])
    assert scores == pytest.approx([-0.4796, -0.4512], abs=1e-3)
    assert (scorer.language, scorer.levels) == ("en", (-0.479, -0.426, -0.168))


def test_a_folder_cannot_name_or_link_to_weights_elsewhere(stored):
    outside = (stored / "model.safetensors").rename("outside.safetensors").resolve()
    for name, content, message in [
        ("model.safetensors.index.json", {"weight_map": {"a": str(outside)}}, "not one of the"),
        ("model.safetensors.index.json", {"weight_map": {"a": f"../{outside.name}"}}, "not one of"),
        ("adapter_config.json", {"base_model_name_or_path": str(outside.parent)}, "PEFT adapter"),
    ]:
        (stored / name).write_text(json.dumps(content))
        with pytest.raises(FsmtError, match=message):
            NeuralScorer(str(stored))
        (stored / name).unlink()
    (stored / "model.safetensors").symlink_to(outside)
    with pytest.raises(FsmtError, match="leads out"):
        NeuralScorer(str(stored))
