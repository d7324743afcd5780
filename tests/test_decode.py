import re
import shutil
import unicodedata
from pathlib import Path

import pytest
import torch
from shell import ROOT, SMALL_NETWORK, lines_of, refusal, run, text
from test_network import PRECISIONS

from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt import shortlist
from fsmt_tools.nmt.dataset import Dataset
from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.nmt.translator import Translator
from fsmt_tools.text.subwords import END, Subwords

FRENCH = "Je vais réparer le vélo demain."
FORMAL, INFORMAL = "I am going to repair the bicycle tomorrow.", "I'm gonna fix the bike tomorrow."


def translate(model, lines, tag="", search=None, **options):
    return [best[0].text for best in Translator([model], search, **options).translate(lines, tag)]


def test_tags_choose_the_register(model):
    decode = f"fsmt-decode -m {model}"
    assert run(decode, text(f"<F> {FRENCH}", "", f"<I> {FRENCH}")).lines == [FORMAL, "", INFORMAL]
    assert run(f"{decode} --formality informal", text(FRENCH)).lines == [INFORMAL]


@pytest.mark.parametrize("precision", ["fp32", *PRECISIONS])
def test_every_precision_translates_and_ignores_batching(model, toy, precision):
    lines = [*lines_of(toy / "test.fr"), "€18.10", "le vélo " * 12]
    batched = translate(model, lines, "<F>", precision=precision)
    single = translate(model, lines, "<F>", precision=precision, batch_size=1)
    assert sum(map(str.__ne__, batched, single)) <= (precision != "fp32")
    assert sum(map(str.__eq__, batched, lines_of(toy / "test.formal.en"))) >= 95


def test_sentences_are_split_and_rejoined_in_one_register(model):
    line = f" {FRENCH}  {unicodedata.normalize('NFD', FRENCH)}\t{FRENCH.upper()} "
    assert translate(model, [line], "<I>") == [f" {INFORMAL}  {INFORMAL}\t{INFORMAL.upper()} "]
    assert translate(model, [f"{FRENCH} {FRENCH}"], "<I>", split=False) != [
        f"{INFORMAL} {INFORMAL}"
    ]


@pytest.mark.parametrize("which", ["model", "weak_model"])
def test_real_text(which, request):
    folder, tag = request.getfixturevalue(which), "<F> " * (which == "model")
    copied = ["", " ", "-", "€18.10", "12 345", "https://x.org", "谢谢"]
    kept = ["{name}", "%s", "https://x.org/a?b=1", "<b>me@x.org</b>", "%1$s", "%(n)d", "{{x}}"]
    kept += ["\\n", "👍", " < ", "győri", "<I>"]
    lines = [*copied, "le " + " la ".join(kept) + " vélo", "le vélo " * 400, "OMG NOOOO WAY!!!!!!"]
    found = translate(folder, [tag + line for line in lines], search=SearchSettings(beam=12))
    *same, mixed, long, shouted = found
    assert same == copied
    assert [mixed.count(span) for span in kept] == [1] * len(kept)
    assert len(long.split()) > 20 and "<F>" not in "".join(found)
    assert shouted.endswith("!!!!!!") and len(shouted) < 300


def test_nothing_that_breaks_a_line_can_be_written(weak_model):
    subwords = Subwords.load(weak_model)
    unwanted = torch.tensor(
        [subwords.ids[p] for p in ("<0x0A>", "<0x09>", "<F>", "<unk>", "\ue000")]
    )

    def tempt(step):
        return 50.0 * torch.isin(step.pieces, unwanted)

    (found,) = translate(weak_model, ["le vélo"], hooks=[tempt], precision="fp32")
    assert found.strip() and not re.search("[\n\t⁇\ue000]|<F>", found)


def test_n_best_lists(model, toy):
    decode = f"fsmt-decode -m {model} --formality formal"
    Path("a").write_text(text(f"{FRENCH} {FRENCH}", "", "le ||| vélo"))
    entries = [line.split(" ||| ") for line in run(f"{decode} --nbest 7 a a").lines]
    assert all(
        re.fullmatch(r"NMT0= -?[\d.]+ WordPenalty0= -?\d+", e[2]) and len(e) == 4 for e in entries
    )
    lists = [[entry for entry in entries if entry[0] == str(n)] for n in range(6)]
    assert sum(lists, []) == entries and list(map(len, lists[:2])) == [7, 1]
    for found in lists:
        scores = [float(entry[3]) for entry in found]
        assert scores == sorted(scores, reverse=True) and len({e[1] for e in found}) == len(found)
    firsts = [found[0][1].replace("&#124;", "|") for found in lists]
    assert firsts == run(f"{decode} --beam 7 a a").lines and firsts[0] == f"{FORMAL} {FORMAL}"


def test_pieces_in_and_out(model):
    bpe, decode = f"fsmt-bpe -m {model}", f"fsmt-decode -m {model}"
    source = text(f"<F> {FRENCH} 👍", "")
    done = run(f"{bpe} | {decode} --pieces | tee pieces | {bpe} --undo", source)
    assert done.lines == [f"{FORMAL} 👍", ""] and lines_of("pieces")[0].startswith("▁I ")
    assert "pass --pieces" in refusal(f"{bpe} | {decode}", source)
    assert "leave out --pieces" in refusal(f"{decode} --pieces", source)


def test_a_model_refuses_tags_that_it_never_saw(model, weak_model):
    message = refusal(f"fsmt-decode -m {model}", text("<F> le vélo", "", "le vélo"))
    assert "<stdin>:3: the model was trained on <F> and <I> lines, not untagged" in message
    assert "not <F>" in refusal(f"fsmt-decode -m {weak_model} --formality formal")
    with pytest.raises(FsmtError, match="trained on untagged lines, not <I>"):
        translate(weak_model, ["<I> le vélo"])
    with pytest.raises(FsmtError, match="tagged <I>, but <F> was asked for"):
        translate(model, ["<I> le vélo"], "<F>")


def test_ensembles(model, weak_model, toy):
    train = f"fsmt-train {SMALL_NETWORK} {toy}/train.tagged --dev {toy}/dev.tagged --max-updates 2"
    run(f"{train} -o same --bpe {model} --layers 2; {train} -o other --bpe-size 500")
    decode = f"fsmt-decode --formality formal -m same -m {model}"
    assert run(decode, text(FRENCH)).lines == [FORMAL]
    assert "of model 3 differs" in refusal(f"{decode} -m other")
    with pytest.raises(FsmtError, match="no tag in common"):
        Translator([model, weak_model])


@pytest.mark.parametrize("name", ["weights.safetensors", "subwords.model", "model.json"])
def test_a_damaged_folder_is_named(model, name):
    shutil.copytree(model, "copy")
    Path("copy", name).write_bytes((model / name).read_bytes()[:99])
    with pytest.raises(FsmtError, match="^copy.*damaged"):
        Translator(["copy"])


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_gpu_is_named(model):
    assert "--device cpu" in refusal(f"fsmt-decode -m {model} --device cuda")


def test_a_shortlist_holds_the_translation_and_is_a_sentences_own(toy, monkeypatch):
    monkeypatch.setattr(shortlist, "_COMMON", 10)
    monkeypatch.setattr(shortlist, "_TRANSLATIONS", 8)
    subwords = Subwords.load(toy / "bpe")
    Dataset.write(Path("data"), (p.split("\t") for p in lines_of(toy / "pairs.tsv")), subwords, 99)
    learnt = shortlist.Shortlist.learn(Dataset(Path("data")), len(subwords.pieces))

    def allowed(*lines):
        rows = [torch.tensor([*subwords.encode(line), END]) for line in lines]
        source = torch.nn.utils.rnn.pad_sequence(rows, True)
        choices = shortlist.Chooser(subwords, [learnt])(source, torch.device("cpu"))
        return set(choices.pieces[choices.penalty[0, 0] == 0].tolist())

    alone = allowed(FRENCH)
    assert set(subwords.encode(FORMAL) + subwords.encode(INFORMAL)) < alone and len(alone) < 100
    assert allowed(FRENCH, "Nous devons payer le frigo avec les enfants.") == alone


def test_the_manuals_python_example(model):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/decoding.md").read_text(), re.S)[1]
    Path("model").symlink_to(model)
    (line,) = run("python -", example).lines
    assert line.startswith("I am going to repair the ") and "bicycle" not in line
