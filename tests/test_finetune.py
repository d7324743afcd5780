"""`fsmt-train --init`, `--arch transformer`, `--moses` and `export`."""

import json
import shutil
from pathlib import Path

import checkpoints
import pytest
import torch
import transformers
from networks import shifted
from shell import SMALL_NETWORK, lines_of, refusal, run, text
from test_decode import FORMAL, FRENCH, INFORMAL, translate

from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt.model import load_model
from fsmt_tools.nmt.origins import FineTuning
from fsmt_tools.nmt.settings import AdapterSettings
from fsmt_tools.text.subwords import END

EXACT = "--device cpu --precision fp32"


@pytest.fixture(scope="module")
def base(toy):
    """A small T5 that has learnt the toy grammar, in full and without tags."""
    checkpoints.t5(toy / "random", "\t".join(lines_of(toy / "pairs.tsv")).split("\t"))
    run(
        "fsmt-train --init random --full --prefix le pairs.tsv --dev dev.tsv -o full"
        f" --epochs 7 --batch-size 32 --learning-rate 0.01 {EXACT}",
        cwd=toy,
    )
    return toy / "full/base"


@pytest.fixture(scope="module")
def adapter(toy, base):
    run(
        f"fsmt-train --init {base} --prefix le train.tagged --dev dev.tagged -o adapter {EXACT}",
        cwd=toy,
    )
    return toy / "adapter"


def test_an_adapter_serves_tags_line_by_line_and_neutral_lines(adapter, toy):
    lines = run(f"fsmt-decode -m {adapter}", text(f"<F> {FRENCH}", f"<I> {FRENCH}", FRENCH)).lines
    assert lines[:2] == [FORMAL, INFORMAL] and "tomorrow" in lines[2]
    for tag, name in ("<F>", "formal"), ("<I>", "informal"):
        found = translate(adapter, lines_of(toy / "test.fr"), tag)
        assert sum(map(str.__eq__, found, lines_of(toy / f"test.{name}.en"))) >= 80
    assert not (adapter / ".training").exists() and not (adapter / "base").exists()


@torch.no_grad()
def test_training_peft_and_exports_compute_the_same(adapter, base):
    import peft

    model = load_model(adapter)
    vocabulary, rows = model.vocabulary, torch.tensor(model.vocabulary.rows)
    network = FineTuning(model, AdapterSettings()).network(None, {"<F>", "<I>"}).eval()
    assert "put 'le ' before" in run(f"fsmt-train export -m {adapter} -o out").err
    load = transformers.AutoModelForSeq2SeqLM.from_pretrained
    adapted = peft.PeftModel.from_pretrained(load(base), adapter)
    target = torch.tensor([[*vocabulary.encode_target(FORMAL), END]])
    inputs = {"input_ids": rows[[*vocabulary.encode(FRENCH), END]][None], "labels": rows[target]}
    seen = []
    for tag, name in ("", "neutral"), ("<F>", "formal"), ("<I>", "informal"):
        source = torch.tensor([[*vocabulary.encode(FRENCH, tag), END]])
        seen.append(network(source, shifted(target), "fp32") @ network.output_weight.T)
        if tag:
            adapted.load_adapter(adapter / name, name)
            adapted.base_model.set_adapter(["default", name])
        for other in adapted.eval(), load(f"out/{name}"):
            assert (other(**inputs).logits[..., rows] - seen[-1]).abs().max() < 2e-3
    assert (seen[1] - seen[2]).abs().max() > 1


def test_ctranslate2_converts_an_export(hub):
    import ctranslate2

    Path("pairs").write_text(text("<F> Can you come?\tKönnen Sie kommen?"))
    name, prefix = hub("google-t5/t5-small"), "translate English to German: "
    run(f"fsmt-train --init {name} --prefix '{prefix}' pairs --dev pairs -o model")
    recorded = json.loads(Path("model/model.json").read_text())["base"]
    assert recorded["name"] == name and len(recorded["revision"]) == 40
    run("fsmt-train export -m model -o out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["formal", "neutral"]
    ctranslate2.converters.TransformersConverter("out/formal").convert("converted")
    tokenizer = transformers.AutoTokenizer.from_pretrained("out/formal")
    source = tokenizer.convert_ids_to_tokens(tokenizer(f"{prefix}Can you come?").input_ids)
    (result,) = ctranslate2.Translator("converted").translate_batch([source])
    assert tokenizer.convert_tokens_to_string(result.hypotheses[0]) == "Können Sie kommen?"


def test_a_marian_model_trains_in_full_with_tags_and_moves(toy):
    sides = zip(*(line.split("\t") for line in lines_of(toy / "pairs.tsv")), strict=True)
    checkpoints.marian("marian", *sides)
    data = f"{toy}/train.tagged --dev {toy}/dev.tagged"
    run(f"fsmt-train --init marian --full {data} -o model --epochs 5 --learning-rate 0.004 {EXACT}")
    shutil.rmtree("marian")
    Path("model").rename("moved")
    formal, informal = translate("moved", [f"<F> {FRENCH}", f"<I> {FRENCH}"])
    assert formal.startswith("I am going to") and informal.startswith("I'm gonna")
    transformers.MarianMTModel.from_pretrained("moved/base")


def test_fine_tuning_resumes_exactly(base, toy):
    train = f"fsmt-train --init {base} {toy}/train.tagged --dev {toy}/dev.tagged --dropout 0.1"
    run(f"{train} -o a --max-updates 8; {train} -o b --max-updates 4")
    run(f"{train} -o b --max-updates 8 --continue")
    for file in "adapter_model.safetensors", "formal/adapter_model.safetensors":
        assert Path("a", file).read_bytes() == Path("b", file).read_bytes()
    assert "differs in rank" in refusal(f"{train} -o b --max-updates 9 --continue --rank 2")


def test_one_register_can_be_trained_alone(adapter, toy):
    train = f"fsmt-train --init {adapter} --registers-only --max-updates 3 -o new"
    run(f"grep '^<I>' {toy}/dev.tagged > informal; {train} informal --dev informal")
    files = [Path(part, "adapter_model.safetensors") for part in (".", "formal", "informal")]
    same = [(adapter / file).read_bytes() == ("new" / file).read_bytes() for file in files]
    assert same == [True, True, False]
    assert "no tagged pairs" in refusal(f"{train}2 {toy}/dev.tsv --dev {toy}/dev.tsv")
    assert "not both" in run(f"{train}3 --full informal --dev informal", status=2).err


def test_an_adapter_notices_another_base(adapter, toy):
    manifest = shutil.copytree(adapter, Path("copy")) / "model.json"
    details = json.loads(manifest.read_text())
    for place, message in (toy / "random", "is changed"), (toy / "gone", "is missing"):
        manifest.write_text(json.dumps(details | {"base": details["base"] | {"name": str(place)}}))
        with pytest.raises(FsmtError, match=message):
            load_model("copy")


def test_our_own_models_can_be_trained_further(model, adapter, toy):
    data = f"{toy}/dev.tagged --dev {toy}/dev.tagged --max-updates 1 --learning-rate 1e-5"
    for number, earlier in enumerate([model, adapter]):
        run(f"fsmt-train --init {earlier} {data} -o further{number}")
        assert translate(f"further{number}", [FRENCH], "<I>") == [INFORMAL]


def test_a_transformer_from_nothing(toy, model):
    run(
        f"fsmt-train --arch transformer {toy}/train.tagged --dev {toy}/dev.tagged --bpe {toy}/bpe"
        " -o model --hidden-size 48 --heads 4 --feed-size 96 --layers 1 --warmup 20"
        f" --batch-size 32 --learning-rate 0.008 --epochs 8 {EXACT}"
    )
    assert translate("model", [f"<F> {FRENCH}", f"<I> {FRENCH}"]) == [FORMAL, INFORMAL]
    assert run(f"fsmt-decode -m model -m {model}", text(f"<F> {FRENCH}")).lines == [FORMAL]
    assert "made with --init" in refusal("fsmt-train export -m model -o out")


def test_moses_steps_are_recorded_and_the_text_stays_raw(toy):
    run(
        f"fsmt-train {toy}/train.tagged --dev {toy}/dev.tagged --moses fr,en --bpe-size 600"
        f" -o model {SMALL_NETWORK} --max-updates 450"
    )
    vocabulary = load_model("model").vocabulary
    pieces = [vocabulary.pieces[id_] for id_ in vocabulary.encode(FRENCH)]
    assert "".join(pieces) == "▁Je▁vais▁réparer▁le▁vélo▁demain▁."
    lines = run("fsmt-decode -m model", text(f"<I> {FRENCH}", "<F> Je vais voir {x} demain.")).lines
    assert lines[0] == INFORMAL and lines[1].count("{x}") == 1


@pytest.mark.parametrize(
    "options",
    ["--heads 2", "--arch transformer --attention dot", "--rank 2", "--init {} --layers 2"],
)
def test_options_for_another_kind_of_network_are_refused(options, base):
    done = run(f"fsmt-train -o model --dev dev {options.format(base)}", status=2)
    assert "does not go with" in done.err
