"""fsmt-clean."""

import random
import select
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import lines_of, refusal, run, start, text, write

from fsmt_tools.corpus.divergence import least_divergent
from fsmt_tools.corpus.hashes import HashSet, normalized_hashes
from fsmt_tools.errors import FsmtError
from fsmt_tools.metrics.similarity import load_similarity
from fsmt_tools.streams import read_lines

# Each line under the reason for which it is dropped.
JUDGED = [
    ("", "Où es-tu ?\tWhere are you?"),
    ("duplicate", "Où es-tu ?\tWhere are you?"),
    ("near-duplicate", "OÙ ES TU\twhere  are you…"),
    ("near-duplicate", unicodedata.normalize("NFD", "Où es-tu ?\tWhere are you?")),
    ("", "Ou es-tu ?\tWhere are you?"),
    ("", "Where are you?\tOù es-tu ?"),
    ("", "<F> Où es-tu ?\tWhere are you?"),
    ("", "<I> Où es-tu ?\tWhere are you?"),
    ("", "ab\tc"),
    ("", "a\tbc"),
    ("empty", "\t"),
    ("empty", "Salut\t "),
    ("empty", "<F>\tHello"),
    ("empty", "♪ ...\tLa la"),
    ("untranslated", "<F> Good bye !\tgood bye"),
    ("", "x " * 100 + "\t" + "y " * 100),
    ("long", "x " * 101 + "\t" + "y " * 100),
    ("", "<I> Non\t" + "no " * 9),
    ("ratio", "<I> Non\t" + "no " * 10),
    ("overlap", "Il pleut.\tRain falls."),
    ("overlap", "Ça tombe.\tit is raining"),
    ("", "a\rb\u2028c\0d\te\x85f"),
]
LINES = [line for _, line in JUDGED]


def test_each_pair_is_kept_or_counted_under_its_reason():
    write("test", "<F> IL PLEUT\tIt is raining!", "")
    done = run("fsmt-clean --exclude test --dropped dropped", text(*LINES))
    assert done.lines == [line for reason, line in JUDGED if not reason]
    assert lines_of("dropped") == [f"{reason}\t{line}" for reason, line in JUDGED if reason]
    assert done.err == (
        "fsmt-clean: kept 10 of 22 pairs; dropped 4 empty, 1 untranslated, 1 long, 1 ratio,"
        " 2 overlap, 1 duplicate, 2 near-duplicate\n"
    )


@pytest.mark.parametrize(
    ("options", "spared"),
    [
        ("--duplicates exact", {"near-duplicate"}),
        ("--duplicates keep", {"duplicate", "near-duplicate"}),
        ("--keep-untranslated", {"untranslated"}),
        ("--max-length 101 --max-ratio inf", {"long", "ratio"}),
    ],
)
def test_rules_can_be_relaxed(options, spared):
    done = run(f"fsmt-clean -q {options}", text(*LINES))
    assert done.lines == [line for reason, line in JUDGED if reason in {"", "overlap", *spared}]
    assert done.err == ""


def test_lengths_in_characters():
    done = run("fsmt-clean --unit characters --min-length 3", "我不知道\tI do not know\n不\tNope\n")
    assert done.out == "我不知道\tI do not know\n" and "1 short" in done.err


def test_duplicates_are_found_across_batches_files_and_workers():
    rng = random.Random(1)
    lines = [f"la phrase {n}\tthe sentence {n}" for n in rng.choices(range(60_000), k=90_000)]
    write("pairs", *lines)
    done = run("fsmt-clean pairs <(tr a-z A-Z < pairs) --dropped dropped.gz")
    assert done.lines == list(dict.fromkeys(lines))
    reasons = Counter(line.split("\t")[0] for line in read_lines(["dropped.gz"]))
    assert reasons == {
        "duplicate": 2 * (len(lines) - len(set(lines))),
        "near-duplicate": len(set(lines)),
    }


# Multiples of 2**40 all start at one cell.
hashes = st.integers(-(2**63), 2**63 - 1) | st.integers(-40, 40).map(lambda n: n << 40)


@given(st.lists(st.lists(hashes.filter(bool), max_size=40), max_size=6))
def test_the_hash_set_is_a_set(batches):
    table, oracle = HashSet(), set()
    for batch in batches:
        array = np.array(batch, np.int64)
        assert table.has(array).tolist() == [key in oracle for key in batch]
        expected = [key in oracle or key in batch[:index] for index, key in enumerate(batch)]
        assert table.add(array).tolist() == expected
        oracle.update(batch)


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n")), max_size=5))
def test_normalized_hashes_ignore_form_and_neighbours(texts):
    together = normalized_hashes(texts).tolist()
    assert together == [normalized_hashes([f"¡{one} !"])[0] for one in texts]
    assert together == normalized_hashes([unicodedata.normalize("NFD", t) for t in texts]).tolist()


def test_files_as_people_save_them_and_two_files():
    Path("saved").write_bytes("\ufeffun\tone\t\t\r\n\r\ndeux\ttwo".encode())
    write("fr", "un", "", "deux")
    Path("en").write_bytes("\ufeffone\r\n\r\ntwo".encode())
    for arguments in "saved", "--source fr --target en":
        assert run(f"fsmt-clean {arguments}").lines == ["un\tone", "deux\ttwo"]
    assert "kept 0 of 0" in run("fsmt-clean").err


def test_misshapen_input_is_refused_and_leaves_no_file():
    assert "<stdin>:2: 1 field" in refusal("fsmt-clean -o out --dropped gone", "a\tb\nc\n")
    assert "<stdin>:1: 3 fields" in refusal("fsmt-clean", "0.5\ta\tb\n")
    assert not list(Path().iterdir())
    run("seq 200000 > long; seq 7 > short; printf 'a\\nb\\tc\\n' > tabbed")
    assert "200000 lines, but short has 7" in refusal("fsmt-clean --source long --target short")
    assert "7 lines, but long has 200000" in refusal("fsmt-clean --source short --target long")
    assert "tabbed:2: a tab" in refusal("fsmt-clean --source short --target tabbed")


@pytest.mark.parametrize(
    "arguments",
    [
        "--source a",
        "--source a --target b c",
        "--exclude -",
        "--dev-size 5",
        "--dev a --test ./a",
        "--test a a",
        "--encoder x",
        "--max-ratio nan",
        "--min-length 101",
    ],
)
def test_senseless_options_are_usage_errors(arguments):
    run(f"fsmt-clean {arguments}", status=2)


def test_a_co_process_is_answered_at_once():
    with start("fsmt-clean") as process:
        for line in b"un\tone\n", b"deux\ttwo\n":
            process.stdin.write(line)
            assert select.select([process.stdout], [], [], 120)[0]
            assert process.stdout.readline() == line


def test_the_split_is_seeded_exact_and_without_leakage():
    rng = random.Random(1)
    # Sentences recur with other translations, and in other spellings.
    lines = [
        rng.choice([str, str.upper])(f"phrase {rng.randrange(9000)}\tline {rng.randrange(9000)}")
        for _ in range(60_000)
    ]
    write("pairs", *lines)
    split = "fsmt-clean --dev dev --dev-size 50 --test test --test-size 70 --dropped gone"

    def parts(script):
        return run(script).lines, lines_of("dev"), lines_of("test"), lines_of("gone")

    train, dev, test, gone = first = parts(f"{split} pairs")
    assert (len(dev), len(test)) == (50, 70)
    assert Counter(train + dev + test + [g.split("\t", 1)[1] for g in gone]) == Counter(lines)
    a, b, c = ({t.lower() for line in part for t in line.split("\t")} for part in first[:3])
    assert not a & b and not a & c and not b & c
    leaks = [line.lower().split("\t")[1:] for line in gone if line.startswith("leak")]
    assert leaks and all(set(texts) & (b | c) for texts in leaks)
    assert 20_000 < np.mean(list(map(lines.index, dev + test))) < 40_000
    assert parts(f"cat pairs | {split}") == first
    assert parts(f"{split} --seed 2 pairs")[1] != dev


def test_a_corpus_too_small_to_split_is_refused():
    assert "only 1 that" in refusal("fsmt-clean --dev dev --dev-size 2", "a\tb\na\tc\n")
    assert "none to train on" in refusal("fsmt-clean --dev dev --dev-size 2", "a\tb\nd\te\n")
    assert not Path("dev").exists()


class Stated:
    """A similarity that reads its answer from the source."""

    def compare(self, firsts, seconds):
        return np.array(list(map(float, firsts)))


@given(
    st.lists(st.integers(-4, 4).map(lambda n: n / 4), max_size=20),
    st.none() | st.integers(1, 25),
    st.sampled_from([None, 0.0, 0.5]),
)
def test_the_closest_pairs_are_kept_in_order(scores, most, lowest):
    lines = [f"<F> {score}\t{number}" for number, score in enumerate(scores)]
    dropped = []
    blocks = least_divergent(
        [lines[:7], lines[7:]], Stated(), most, lowest, lambda _, some: dropped.extend(some)
    )
    kept = [line for block in blocks for line in block]
    best = sorted(range(len(lines)), key=lambda number: -scores[number])[:most]
    assert kept == [lines[n] for n in sorted(best) if lowest is None or scores[n] >= lowest]
    assert sorted(kept + dropped) == sorted(lines)


def test_the_encoder_finds_planted_misalignments(corpora):
    from sklearn.metrics import roc_auc_score

    try:
        similarity = load_similarity()
    except FsmtError as error:
        pytest.skip(str(error))
    pairs = [line.split("\t") for line in read_lines([str(corpora / "fr-en/subtitles.dev.tsv")])]
    pairs = random.Random(1).sample(pairs, 200)
    planted = [(pairs[n][0], pairs[n + 1][1]) for n in range(50)]
    mixed = [*planted, *pairs[51:]]
    scores = similarity.compare(*zip(*mixed, strict=True))
    assert roc_auc_score([n >= 50 for n in range(len(mixed))], scores) >= 0.95
    lines = list(map("\t".join, mixed))
    done = run("fsmt-clean --least-divergent 130", text(*lines))
    assert len(done.lines) == 130 and "divergent" in done.err
    assert len(set(done.lines) & set(lines[:50])) <= 3
