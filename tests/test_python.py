"""The Python interface, against its manual and against the commands."""

import doctest
import unicodedata
from pathlib import Path

import pytest
from shell import ROOT, run, text, write
from stored import SAMPLES, unpack, use

import fsmt_tools
from fsmt_tools import Decoder, FsmtError, rerank_nbest, score, translate
from fsmt_tools.rerank.formats import own_line


def test_the_manuals_examples(model):
    Path("run1").symlink_to(model)
    results = doctest.testfile(str(ROOT / "docs/python.md"), False, encoding="utf-8")
    assert results.attempted > 10 and not results.failed


def test_importing_and_scoring_load_nothing_needless():
    script = "import sys, fsmt_tools; print('numpy' in sys.modules); fsmt_tools.score(['hi']);"
    script += "print({'torch', 'click'} & sys.modules.keys())"
    assert run(f'python -c "{script}"').lines == ["False", "set()"]
    assert all(getattr(fsmt_tools, name) for name in fsmt_tools.__all__)


def test_scores_are_the_commands():
    texts = ["<F> hey you", "", "a\tb lol", unicodedata.normalize("NFD", "The café is closed.")]
    lines = run("fsmt-formality-score -f 0", text(*texts)).lines
    assert [f"{value:z.4f}" for value in score(texts)] == [line.split("\t")[0] for line in lines]
    ced = fsmt_tools.load_scorer(f"ced:{unpack('ced')}")
    assert score(["the\ndelay", "lol"], scorer=ced) == score(["the delay", "lol"], scorer="ced:ced")
    assert score([]) == []
    with pytest.raises(FsmtError, match="looks like fr"):
        score(["Je ne sais pas où elle est."])


def test_translations_and_choices_are_the_commands():
    decoder = Decoder(unpack("adapter"), nbest=2, device="cpu", precision="fp32")
    lists = decoder.nbest(SAMPLES["adapter"]["input"])
    written = [own_line(number, *one) for number, some in enumerate(lists) for one in some]
    assert written == use("adapter")
    chosen = run(f"fsmt-rerank --level informal --strength 9 {write('list', *written)}").lines
    assert rerank_nbest(lists, "Informal", strength=9) == chosen
    assert rerank_nbest(Path("list"), ["informal"] * 2, strength=9) == chosen

    formal = decoder.translate(["bonjour", "oui merci"], "formal")
    assert decoder.translate(["bonjour\n\noui merci", ""], "Formal") == ["\n\n".join(formal), ""]
    assert translate(["bonjour"], "adapter", level=1, precision="fp32") == formal[:1]
    assert decoder.translate([], level=0.5) == []


def test_any_text_survives_reranking():
    texts = [" a ||| b ", "x@@ y\nz", "", "it 's |0-1|"]
    assert rerank_nbest([[(one, -1.0)] for one in texts], 0) == texts


def test_wrong_arguments_are_named():
    decoder, one = Decoder(unpack("lstm")), [[("hi", 0.0)]]
    for call, kind, message in [
        (lambda: score("hi"), TypeError, "a list of texts"),
        (lambda: decoder.translate("oui"), TypeError, "a list of texts"),
        (lambda: decoder.translate(["oui"], "posh"), ValueError, "formal or informal"),
        (lambda: decoder.translate(["oui"], level=2), ValueError, "from -1 to 1"),
        (lambda: decoder.translate(["oui"], "formal", level=1), ValueError, "only one"),
        (lambda: translate(["oui"]), ValueError, "name a model"),
        (lambda: translate(["oui"], languages="en-ja"), FsmtError, "no built-in model"),
        (lambda: rerank_nbest(one, 2), ValueError, "from -1 to 1"),
        (lambda: rerank_nbest(one, [0, 0]), ValueError, "2 levels"),
        (lambda: rerank_nbest(one * 2, [0]), ValueError, "1 levels"),
        (lambda: rerank_nbest([*one, []], 0), FsmtError, ":2: an empty list"),
    ]:
        with pytest.raises(kind, match=message):
            call()
