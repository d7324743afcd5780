"""fsmt-mix: the counts and tags of the 2018 paper's Figure 2."""

import tracemalloc
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from shell import refusal, run, text, write

from fsmt_tools.corpus import spool

REWRITES = [f"hey {n}\tGood day {n}." for n in range(5)]
TRANSFER = [f"<F> hey {n}\tGood day {n}." for n in range(5)]
TRANSFER += [f"<I> Good day {n}.\they {n}" for n in range(5)]
POOL = [f"phrase {n}\tsentence {n}" for n in range(100)]
# As fsmt-tag --top 20 --keep-middle writes it.
TAGGED = [f"<F> {line}" for line in POOL[:20]] + POOL[20:80] + [f"<I> {p}" for p in POOL[80:]]
MIX = "fsmt-mix --transfer rewrites"


@pytest.fixture(autouse=True)
def _rewrites(_in_scratch_folder):
    write("rewrites", *REWRITES)


def bilingual_half(lines, k):
    """Checks on the way that the other half is k copies of the transfer data."""
    assert Counter(line for line in lines if "phrase" not in line) == Counter(TRANSFER * k)
    half = [line for line in lines if "phrase" in line]
    assert len(half) == len(set(half)) == k * len(TRANSFER)
    return half


def test_transfer_data_goes_both_ways_under_the_tag_of_its_target():
    assert sorted(run(f"{MIX} -k 0").lines) == TRANSFER
    sides = "--informal <(cut -f1 rewrites) --formal <(cut -f2 rewrites)"
    assert sorted(run(f"fsmt-mix {sides} {sides} -k 0").lines) == sorted(TRANSFER * 2)


@pytest.mark.parametrize("k", [1, 3, 4])
def test_tag_style_and_style_differ_only_in_the_bilingual_tags(k):
    tagged = bilingual_half(run(f"{MIX} --scheme tag-style -k {k}", text(*TAGGED)).lines, k)
    assert set(tagged) <= set(TAGGED)
    assert Counter(line[:3] for line in tagged) == {"<F>": 5 * k, "<I>": 5 * k}
    bare = bilingual_half(run(f"{MIX} --scheme style -k {k}", text(*TAGGED)).lines, k)
    assert sorted(bare) == sorted(line[4:] for line in tagged)


def test_random_draws_from_the_whole_pool_without_tags():
    done = run(f"{MIX} --scheme random -k 3", text(*POOL))
    half = set(bilingual_half(done.lines, 3))
    assert half <= set(POOL) and half & set(POOL[:20]) and half & set(POOL[80:])
    assert done.err == "fsmt-mix: k = 3: 3 x 10 transfer pairs, 30 of 100 bilingual pairs\n"
    again = run(f"{MIX} --scheme random -k 3", text(*TAGGED))
    assert again.out == done.out and "had tags" in again.err


def test_k_is_by_default_the_largest_possible():
    bilingual_half(run(MIX, text(*TAGGED[1:])).lines, 3)
    done = run(f"{MIX} --scheme style", text(*POOL[:29]))
    bilingual_half(done.lines, 2)
    assert "have no tags" in done.err


def test_the_seed_alone_decides_sample_and_order():
    write("pool", *(f"phrase {n}\tsentence {n}" for n in range(80_000)))
    mix = f"{MIX} --scheme random -k 5000"
    first = run(f"{mix} pool").lines
    half = bilingual_half(first, 5000)
    assert 400 < sum("phrase" in line for line in first[:1000]) < 600
    assert 38_000 < np.mean([int(line.split()[1]) for line in half[:5000]]) < 42_000
    assert run(f"gzip < pool | gzip -d | {mix}").lines == first
    assert set(run(f"{mix} --seed 2 pool").lines) != set(first)


def test_a_shuffle_holds_a_small_part_of_its_lines_at_once(monkeypatch):
    monkeypatch.setattr(spool, "_SHUFFLED_BYTES", 20_000)
    monkeypatch.setattr(spool, "_BLOCK_BYTES", 10_000)
    monkeypatch.setattr(spool, "_MOST_PILES", 8)  # so that piles are dealt again
    count, order = 30_000, np.zeros(30_001, int)
    with closing(spool.Spool()) as lines:
        lines.add([f"{n:99}" for n in range(count)] + [f"{count:30000}"])
        tracemalloc.start()
        done = 0
        for block in spool.shuffled(lines, lines.size, np.random.default_rng(1)):
            order[done : done + len(block)] = list(map(int, block))
            done += len(block)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < lines.size / 4
    assert sorted(order) == list(range(count + 1))
    assert abs(np.corrcoef(order, np.arange(count + 1))[0, 1]) < 0.03


def test_blank_sides_are_counted_and_saved_files_read_alike():
    expected = run(MIX, text(*TAGGED)).out
    saved = "\ufeff" + text(*REWRITES, "", "alone\t").replace("\n", "\t\r\n")
    Path("rewrites").write_bytes(saved.encode())
    done = run(MIX, text("<F>\tno source", *TAGGED))
    assert done.out == expected and "left out 3 with a blank side" in done.err


def test_what_cannot_make_the_figure_is_refused():
    message = refusal(f"{MIX} -k 5 -o out", text(*TAGGED))
    assert "needs 25 bilingual pairs under each tag, but got 20 <F> and 20 <I>" in message
    assert "--top 25, or use -k 4" in message and not Path("out").exists()
    assert "got 0 <F> and 0 <I>" in refusal(MIX, text(*POOL))
    assert "but got 100;" in refusal(f"{MIX} --scheme random -k 11", text(*POOL))
    assert "-k 0" in refusal(MIX)
    assert "<stdin>:2: 3 fields" in refusal(MIX, "a\tb\n0.1\ta\tb\n")
    assert "<stdin>:1: 1 field" in refusal("fsmt-mix --transfer - -k 0", "a\n")
    assert "has a tag already" in refusal("fsmt-mix --transfer - -k 0", text(*TRANSFER))
    assert "no rewrites" in refusal("fsmt-mix --transfer - -k 0")
    assert "3 lines, but b has 2" in refusal(
        "seq 3 > a; seq 2 > b; fsmt-mix --informal a --formal b -k 0"
    )
    for arguments in "", "--formal a", "--transfer -", "--transfer a -k 0 b":
        run(f"fsmt-mix {arguments}", status=2)
