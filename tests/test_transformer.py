"""Pretrained checkpoints, against transformers."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import checkpoints
import pytest
import torch
import transformers
from networks import shifted
from shell import lines_of, refusal, run, text
from test_network import PRECISIONS
from torch.nn.utils.rnn import pad_sequence

from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt.model import load_model
from fsmt_tools.nmt.search import beam_search, rescore
from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.nmt.shortlist import Chooser
from fsmt_tools.nmt.transformer.arithmetic import _GeluTanh
from fsmt_tools.nmt.transformer.graphs import GraphedStepper
from fsmt_tools.nmt.transformer.network import TransformerNetwork
from fsmt_tools.nmt.transformer.reading import GridReading, Reading
from fsmt_tools.nmt.translator import Translator
from fsmt_tools.text.subwords import END, PAD

CPU = torch.device("cpu")
GERMAN = "translate English to German: "
TEXTS = [
    "Can you send me your address?",
    "We are going to repair the bicycle tomorrow, and the children will pay for the fridge later.",
    "Thanks.",
]
REAL = ["google-t5/t5-small", "google/flan-t5-small", "facebook/bart-base"]


@pytest.fixture(scope="module")
def marian(toy, tmp_path_factory):
    french, english = zip(*(line.split("\t") for line in lines_of(toy / "pairs.tsv")), strict=True)
    folder = tmp_path_factory.mktemp("checkpoints") / "marian"
    return checkpoints.marian(folder, [*english, *TEXTS], [*french, *TEXTS], [">>fra<<"])


@pytest.fixture(scope="module", params=[*REAL, "marian"])
def both(request, hub, marian):
    name = str(marian) if request.param == "marian" else hub(request.param)
    prefix = {"marian": ">>fra<< ", "facebook/bart-base": ""}.get(request.param, GERMAN)
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32).eval()
    return load_model(name, prefix), theirs, transformers.AutoTokenizer.from_pretrained(name)


def batch(encode, texts=TEXTS):
    return pad_sequence([torch.tensor([*encode(one), END]) for one in texts], True, PAD)


def search(model, stepper, texts=TEXTS, **settings):
    source = batch(model.vocabulary.encode, texts)
    choices = Chooser(model.vocabulary, [])(source, CPU)
    return beam_search(stepper, source, choices, replace(model.search, **settings))


def test_the_same_ids(both):
    ours, _, tokenizer = both
    vocabulary = ours.vocabulary
    for one in [*TEXTS, "Où  est-il ? “Ça” coûte 1,5 € (ou 2…) 👍 győri"]:
        ids = [vocabulary.rows[id_] for id_ in [*vocabulary.encode(one), END]]
        assert ids == tokenizer(vocabulary.prefix + one).input_ids
    for one in TEXTS:
        assert vocabulary.decode(vocabulary.encode_target(one)) == one


@torch.no_grad()
def test_the_same_logits(both):
    ours, theirs, _ = both
    vocabulary, rows = ours.vocabulary, torch.tensor(ours.vocabulary.rows)
    source, target = batch(vocabulary.encode), batch(vocabulary.encode_target, TEXTS[::-1])
    start = torch.tensor(vocabulary.start).expand(len(source), -1)
    expected = theirs(
        input_ids=rows[source],
        attention_mask=source != PAD,
        decoder_input_ids=rows[torch.cat([start, target[:, :-1]], 1)],
    ).logits[:, start.shape[1] - 1 :, rows]
    tensors = dict(ours.checkpoint.tensors())
    network = TransformerNetwork(ours.checkpoint.shape, tensors, start=vocabulary.start).eval()
    found = network(source, shifted(target), "fp32") @ network.output_weight.T + network.output_bias
    assert (found - expected)[target != PAD].abs().max() < 1e-3

    choices = Chooser(vocabulary, [])(source, CPU)
    targets = [[row[row != PAD][:-1].tolist()] for row in target]
    scored = rescore(ours.stepper(0, CPU, "fp32"), source, choices, targets, SearchSettings())
    each = (expected + choices.penalty).log_softmax(-1).gather(2, target[:, :, None])[:, :, 0]
    totals = each.masked_fill(target == PAD, 0).sum(1)
    assert [own[0].total for own in scored] == pytest.approx(totals.tolist(), abs=2e-3)


def test_the_same_greedy_output(both):
    ours, theirs, tokenizer = both
    found = search(ours, ours.stepper(0, CPU, "fp32"), beam=1, max_length=30, stop_loops=False)
    for one, (best,) in zip(TEXTS, found, strict=True):
        inputs = tokenizer(ours.vocabulary.prefix + one, return_tensors="pt")
        ids = theirs.generate(**inputs, num_beams=1, max_new_tokens=40)[0].tolist()
        pieces = [ours.vocabulary.rows[id_] for id_ in best.pieces]
        expected = ids[len(ours.vocabulary.start) : -1][:30]
        assert pieces == expected


def test_beams_and_steps_of_fixed_shape_agree_with_scoring(marian):
    model = load_model(marian)
    stepper = model.stepper(0, CPU, "fp32")
    found = search(model, stepper, nbest=3)
    fixed = search(model, GraphedStepper(stepper), nbest=3)
    source = batch(model.vocabulary.encode)
    targets = [[hypothesis.pieces for hypothesis in best] for best in found]
    choices = Chooser(model.vocabulary, [])(source, CPU)
    for other in fixed, rescore(stepper, source, choices, targets, model.search):
        for mine, theirs in zip(sum(found, []), sum(other, []), strict=True):
            assert mine.pieces == theirs.pieces and mine.total == pytest.approx(theirs.total, 1e-4)


def test_a_step_of_fixed_shape_stays_on_its_device(marian):
    model, meta = load_model(marian), torch.device("meta")
    stepper = GraphedStepper(model.stepper(0, meta, "bf16"))
    source = batch(model.vocabulary.encode)
    state = stepper.start(source.to(meta), Chooser(model.vocabulary, [])(source, meta))
    parents = torch.zeros(3, 4, dtype=torch.long, device=meta)
    for previous in parents[:, :1], parents, parents:
        scores, state = stepper.step(state, previous)
        state = stepper.select(state, parents, None)
    assert scores.is_meta and scores.shape[:2] == (3, 4) and scores.dtype == torch.float32


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_cuda_graphs_translate_as_the_cpu_does(hub, precision):
    model = load_model(hub(REAL[0]), GERMAN)
    found = Translator([model], device="cuda", precision=precision).translate(TEXTS)
    expected = Translator([model], device="cpu", precision="fp32").translate(TEXTS)
    assert [best[0].text for best in found[::2]] == [best[0].text for best in expected[::2]]


@pytest.mark.parametrize(
    ("reading", "live"), [(Reading, [0, 1, 1, 5]), (Reading, range(6)), (GridReading, range(6))]
)
def test_cached_attention_is_torchs(reading, live):
    live = torch.tensor(live)
    query, (keys, values) = torch.randn(3, 2, 4, 8), torch.randn(2, 3, 4, 16, 8)
    bias = torch.randn(3, 2, 4, 16).masked_fill(torch.arange(16) > 12, -torch.inf)
    expected = torch.nn.functional.scaled_dot_product_attention(
        query.transpose(1, 2), keys, values, bias.transpose(1, 2), scale=0.3
    )
    cache = [keys.mT.contiguous(), values]
    read = reading(cache, live // 2, bias.flatten(0, 1)[live], 0.3)
    found = read(query.view(6, -1)[live], cache)
    torch.testing.assert_close(found, expected.transpose(1, 2).reshape(6, -1)[live])


def test_the_quick_gelu_and_its_gradient():
    x = torch.linspace(-8, 8, 99, dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(_GeluTanh.apply(x), torch.nn.functional.gelu(x, approximate="tanh"))
    assert torch.autograd.gradcheck(_GeluTanh.apply, x)


@pytest.mark.parametrize("precision", ["fp32", *PRECISIONS])
def test_neighbours_change_nothing(hub, toy, precision):
    lines = [*lines_of(toy / "test.formal.en")[:12], *TEXTS, "€18.10"]
    translator = Translator([load_model(hub(REAL[0]), GERMAN)], precision=precision, device="cpu")
    together = [best[0].text for best in translator.translate(lines)]
    assert together == [translator.translate([line])[0][0].text for line in lines]
    assert "Adresse" in together[12]


@pytest.mark.parametrize("precision", ["fp32", *PRECISIONS])
def test_threads_change_nothing(marian, model, toy, precision):
    before, found = torch.get_num_threads(), []
    lines = [f"<F> {line}" for line in lines_of(toy / "test.fr")[:30]]
    for threads in 1, 2:
        torch.set_num_threads(threads)
        for folder, texts in (model, lines), (marian, TEXTS * 2):
            translator = Translator([folder], precision=precision, device="cpu", batch_size=2)
            found.append([best[0].text for best in translator.translate(texts)])
        assert torch.get_num_threads() == threads
    torch.set_num_threads(before)
    assert found[:2] == found[2:]


def test_real_text(hub):
    kept = ["{name}", "%s", "https://x.org/a?b=1", "<b>me@x.org</b>", "%1$s", "%(n)d", "{{x}}"]
    kept += ["\\n", "👍", " < ", "győri", "<I>", "X1", "Zoë", "12345678901", "</s>"]
    lines = ["", " ", "-", "Send " + " to the ".join(kept) + " now.", "x " * 700]
    lines += ["Hi. Can you come? I am late. Thanks.", "OMG NOOOO WAY!!!!!!", " Save the file "]
    done = run(f"fsmt-decode -m {hub(REAL[0])} --prefix '{GERMAN}'", text(*lines))
    *same, mixed, long, several, shouted, spaced = done.lines
    assert same == lines[:3] and done.err == ""
    assert [mixed.count(span) for span in kept] == [1] * len(kept)
    assert long.count("x") > 100 and "kommen?" in several and "Dank" in several
    assert shouted.endswith("!!!!!!") and len(shouted) < 60
    assert spaced == f" {spaced.strip()} " and "Datei" in spaced


def test_a_cached_model_needs_no_network(hub):
    command = f"fsmt-decode -m {hub(REAL[0])} --prefix '{GERMAN.strip()}'"
    assert "Dank" in run(command, "Thank you.\n", HF_HUB_OFFLINE="1").out
    assert "cannot be downloaded" in refusal("fsmt-decode -m nobody/nothing", HF_HUB_OFFLINE="1")
    assert "no such model folder" in refusal("fsmt-decode -m ./a/b/c")
    assert "steer it with --level" in refusal(f"{command} --formality formal")


@pytest.mark.skipif("int8" not in PRECISIONS, reason="needs int8")
def test_quantised_weights_are_kept_and_a_damaged_copy_is_made_again(marian, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").resolve()))

    def translate():
        return Translator([marian], precision="int8", device="cpu").translate(TEXTS)

    expected = translate()
    (file,) = Path("cache").rglob("*.safetensors")
    whole = file.read_bytes()
    file.write_bytes(whole[:-99])
    assert translate() == expected and file.read_bytes() == whole
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))  # where nothing can be written
    assert translate() == expected


def test_older_layouts_give_the_same_model(marian):
    shutil.copytree(marian, "old")
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(marian)
    Path("old/model.safetensors").unlink()
    torch.save(network.state_dict(), "old/pytorch_model.bin")
    shutil.copytree(marian, "sharded", ignore=shutil.ignore_patterns("*.safetensors"))
    network.save_pretrained("sharded", max_shard_size="100KB")
    found = [Translator([m], precision="fp32").translate(TEXTS) for m in (marian, "old", "sharded")]
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("config.json", {"model_type": "m2m_100"}, "architecture m2m_100 is not supported"),
        ("config.json", {"d_model": 64}, "damaged"),
        ("config.json", {"encoder_layers": 3}, "damaged"),
        ("config.json", 20, "damaged"),
        ("config.json", None, "not a finished model"),
        ("model.safetensors", 9000, "damaged"),
        ("model.safetensors", None, "no model.safetensors"),
        ("source.spm", 50, "damaged"),
        ("vocab.json", None, "damaged"),
    ],
)
def test_a_folder_that_cannot_be_used_is_named(marian, name, damage, message):
    file = shutil.copytree(marian, Path("copy")) / name
    if isinstance(damage, dict):
        file.write_text(json.dumps(json.loads(file.read_text()) | damage))
    elif damage:
        file.write_bytes(file.read_bytes()[:damage])
    else:
        file.unlink()
    with pytest.raises(FsmtError, match=f"^copy: .*{message}"):
        Translator(["copy"]).translate(TEXTS)


def test_a_model_of_several_languages_must_be_told_one():
    folder = checkpoints.marian("several", TEXTS, TEXTS, [">>fra<<", ">>ita<<"])
    with pytest.raises(FsmtError, match="--prefix: >>fra<< >>ita<<"):
        load_model(folder)
    assert load_model(folder, ">>ita<<").vocabulary.prefix == ">>ita<< "
