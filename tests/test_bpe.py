from pathlib import Path

import pytest
import sentencepiece
from hypothesis import example, given
from hypothesis import strategies as st
from shell import lines_of, refusal, run, text, write

from fsmt_tools.text.subwords import UNKNOWN, Subwords

AWKWARD = [
    "…² ﬁ Ａ e\u0301 é",
    "  two  spaces, and at the edges ",
    "ok 👍 a < b {x} győri",
    "a ▁ b▁c ▁",
    "<0x0A> <unk> <s> </s> ⁇ ▅",
    "a\rb\u2028c\x85d\x0ce\0f\ufeff\xa0g",
    "<F> press <I> to go",
    "<F>",
    "<I> ",
    "<F>  two",
    "<F>x",
    "",
    " ",
    "a\t\t<I> b\t",
    "long " * 3000,
]
FIELDS = st.lists(
    st.text(st.characters(codec="utf-8", exclude_characters="\n\t"), max_size=4)
    | st.sampled_from([" ", "▁", "<F>", "<I> ", "<0x41>", "the", "\ue000"])
).map("".join)


@pytest.fixture(scope="module")
def subwords(toy):
    return Subwords.load(toy / "bpe")


@given(FIELDS)
@example("▁")
def test_nothing_is_lost(subwords, field):
    assert subwords.join(subwords.split(field)) == field
    assert UNKNOWN not in subwords.encode(field)
    assert subwords.decode(subwords.encode(field)) == field


@given(FIELDS.map(lambda field: field.replace("▁", "_")))
def test_word_by_word_equals_sentencepiece(subwords, field):
    oracle = sentencepiece.SentencePieceProcessor(model_proto=subwords.model)
    assert subwords.encode(field) == oracle.encode(field)


@pytest.mark.parametrize("learnt_from_it", [False, True])
def test_awkward_lines_survive_the_pipe(toy, learnt_from_it):
    model = toy / "bpe"
    if learnt_from_it:
        model = "bpe"
        assert "only" in run("fsmt-bpe learn -o bpe", text(*AWKWARD) * 20 + "y" * 70_000).err
    script = f"fsmt-bpe -m {model} | tee pieces | fsmt-bpe -m {model} --undo"
    assert run(script, text(*AWKWARD)).lines == AWKWARD
    assert len(Path("pieces").read_bytes().decode().splitlines()) == len(AWKWARD)


def test_only_a_leading_tag_stays_whole(toy):
    (line,) = run(f"fsmt-bpe -m {toy}/bpe", "<F> le <I> vélo\tthe\n").lines
    assert line.startswith("<F> ▁le ") and "<I>" not in line and line.endswith("\t▁the")


def test_the_pieces_are_joint_and_as_many_as_asked(toy):
    run(f"fsmt-bpe learn --size 500 -o bpe {toy}/train.tagged")
    pieces = Subwords.load(Path("bpe")).pieces
    assert len(pieces) == 500 and {"▁le", "▁the"} <= set(pieces)
    assert not [piece for piece in pieces if piece.startswith("▁<")]


def test_long_lines_are_learnt_from():
    run("fsmt-bpe learn -o bpe", "zebra " * 2000)
    assert run("fsmt-bpe -m bpe", "zebra\n").out == "▁zebra\n"


def test_generated_bytes_cannot_break_a_record(toy):
    assert run(f"fsmt-bpe -m {toy}/bpe --undo", "▁a <0x0A> b <0x09> c\n").out == "a b c\n"


def test_refusals(toy):
    bpe = f"fsmt-bpe -m {toy}/bpe"
    assert "--undo" in refusal(f"{bpe} | {bpe}", "le vélo\n")
    assert "--undo" in refusal(f"{bpe} --undo", "le vélo\n")
    assert "at least" in refusal(f"fsmt-bpe learn --size 280 -o out {toy}/pairs.tsv")
    assert "no text" in refusal("fsmt-bpe learn -o out", "\n")
    assert not Path("out").exists()
    for content in lines_of(toy / "test.fr"), []:
        assert "not made by fsmt-bpe" in refusal(f"fsmt-bpe -m {write('junk', *content)}")
