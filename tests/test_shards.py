"""A corpus cut into shards gives the bytes that the whole gives."""

import random
import shlex
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import ROOT, lines_of, refusal, run, text, write

from fsmt_tools.corpus.extremes import by_rank, candidates

needs_parallel = pytest.mark.skipif(not shutil.which("parallel"), reason="needs GNU parallel")
# Each opens a shard, where it must be read as it is in the middle of a file.
OPENINGS = [
    "\ufeff<F> de Windows\tfrom Windows\r",
    "",
    "0 ||| pas une liste ||| 1\t0 ||| not a list ||| 1",
    "▁un ▁mot\t▁a ▁word",
    "<I> a\u2028b\x85\tOMG 👍 it’s https://x.org/a?b=1",
    "je ne sais pas\tje ne sais pas où il est",
]


@pytest.fixture
def corpus(toy):
    """Shards of 50 lines."""
    pairs = iter(lines_of(toy / "pairs.tsv"))
    lines = [line for first in OPENINGS for line in (first, *(next(pairs) for _ in range(49)))]
    Path("corpus").write_bytes(text("un\tone", *lines[1:50], *lines).encode()[:-1])
    return "corpus"


@needs_parallel
@pytest.mark.parametrize(
    "command",
    [
        "fsmt-bpe -m {toy}/bpe",
        "fsmt-ced -m {toy}/ced",
        "fsmt-formality-score --explain",
        "fsmt-prep -l fr,en",
        "fsmt-tag -q --formality formal",
        "fsmt-ced -m {toy}/ced | fsmt-tag -q --by ced --formal-from -1 --informal-from 1",
    ],
)
def test_gnu_parallel_changes_no_byte(toy, corpus, command):
    command = command.format(toy=toy)
    whole = run(f"< {corpus} {command}").stdout
    script = f"parallel --pipe -k -N 50 --halt now,fail=1 {shlex.quote(command)} < {corpus}"
    assert run(script, PARALLEL_HOME=".").stdout == whole != b""


def from_the_manual(*words):
    """The script that has these words, scaled down."""
    blocks = (ROOT / "docs/scale.md").read_text("utf-8").split("```")[1::2]
    (block,) = (block for block in blocks if all(word in block for word in words))
    small = block.partition("\n")[2].replace("1250000", "20").replace("500M", "6k")
    return small.replace("16", "3")


@pytest.mark.parametrize("engine", [pytest.param("parallel", marks=needs_parallel), "slurm"])
def test_the_manuals_scripts_select_what_one_process_does(toy, corpus, engine):
    run(f"ln -s {toy}/ced ced; ln -s {corpus} pool.tsv")
    if engine == "parallel":
        run(from_the_manual("parallel", "--shard"), PARALLEL_HOME=".")
    else:
        for task in "123":
            run(from_the_manual("#SBATCH", "--shard"), SLURM_ARRAY_TASK_ID=task)
        run(from_the_manual("#SBATCH", "tagged.tsv"))
    expected = run("fsmt-ced -m ced pool.tsv | fsmt-tag --top 20 --by ced")
    assert Path("tagged.tsv").read_bytes() == expected.stdout and len(expected.lines) == 40


@given(st.lists(st.lists(st.integers(0, 40), max_size=20)), st.integers(1, 12))
def test_selection_merges_across_shards(shards, size):
    # With ties, repeats, blank sides, and shards too small to fill both ends.
    scored = [[(n // 6, f"{n}\t{'x' * (n % 9)}") for n in shard] for shard in shards]
    merged = [block for shard in scored for block in candidates([shard], size)]
    assert all(len(block) <= 2 * size for block in merged)
    assert list(by_rank(merged, size, False)) == list(by_rank(scored, size, False))


@pytest.mark.parametrize("by", ["ced", "formality"])
def test_a_shard_keeps_every_digit_of_its_scores(by):
    chance = random.Random(1)
    write("all", *(f"{1 + chance.random() / 1e12}\t<I> {n}\tx" for n in range(90)))
    top = f"fsmt-tag --top 7 --by {by}"
    merged = run(f"split -l 31 all; for f in xa?; do {top} --shard $f; done | {top}")
    assert merged.out == run(f"{top} all").out
    run(f"{top} --shard --keep-middle all", status=2)


def test_a_whole_file_of_the_wrong_kind_is_still_refused(toy):
    assert "--nbest" in refusal(f"fsmt-ced -m {toy}/ced", text("", *[OPENINGS[2]] * 20, "a"))
    assert "--undo" in refusal(f"fsmt-ced -m {toy}/ced", text("▁a ▁b", "", "<F>", "▁c"))
