"""Each fast path against the plain way of doing its job."""

from unittest.mock import patch

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from sacrebleu.metrics.bleu import BLEU

from fsmt_tools.formality import kneser_ney
from fsmt_tools.formality.words import END, START, TOKENIZERS, Numberer
from fsmt_tools.metrics.bleu import with_word_cache
from fsmt_tools.text import runs
from fsmt_tools.text.decimals import with_scores

# Runs that share their first 8 or 16 bytes, or differ only by a NUL.
RUNS = st.tuples(st.sampled_from(["", "a" * 7, "a" * 15]), st.text("a\0\x80é👍\n", max_size=3))


@given(st.lists(st.lists(RUNS.map("".join)).map(" ".join)), st.integers(1, 9), st.integers(0, 40))
def test_the_run_cache_gives_what_it_caches(texts, bits, most):
    def split(run):
        return list(run[len(run) % 3 :])

    with patch.object(runs, "_BITS", bits), patch.object(runs, "_MOST_RUNS", most):
        cache = runs.RunCache(split, lambda words: map(ord, words))
        for text in texts * 2:
            assert cache(text).tolist() == [ord(c) for run in text.split(" ") for c in split(run)]


BITS = st.sampled_from([*"aZz  ..,'’É\u0301ß1`{", "<s>", "a" * 15])


@given(st.lists(st.lists(BITS).map("".join), min_size=5), st.sampled_from(list(TOKENIZERS)))
def test_numbered_lines_are_the_tokenisers_words(lines, name):
    number, expected = Numberer(name), []
    with patch.object(runs, "_OPENING", 20):
        stream = number(lines).tolist()
    vocabulary = number.vocabulary()
    for line in lines:
        words = [word for word in TOKENIZERS[name](line) if word != "<s>"]
        expected += [START, *map(vocabulary.index, words), END]
    assert stream == expected and len(set(vocabulary)) == len(vocabulary)


HALVES = st.integers(-(10**8), 10**8).map(lambda n: n / 2e6)


@given(st.lists(st.floats() | st.floats(-11, 11) | HALVES), st.sampled_from([4, 6]))
@example([-0.0, -4e-7, 9.9999996, 0.00005, -0.99999951, 1e308], 6)
def test_scores_are_written_as_python_writes_them(scores, places):
    lines = with_scores(np.array(scores, float), ["é\tx"] * len(scores), places)
    assert lines == [f"{score:z.{places}f}\té\tx" for score in scores]


@given(st.lists(st.tuples(st.integers(0, 40) | st.integers(0, 2**64 - 1), st.booleans())))
def test_sorting_with_places_in_the_low_bits(items):
    keys = np.array([key for key, _ in items], np.uint64)
    ordered, places = kneser_ney._sorted(keys, np.array([wanted for _, wanted in items], bool))
    expected = sorted((key, at) for at, (key, wanted) in enumerate(items) if wanted)
    assert list(zip(ordered.tolist(), places.tolist(), strict=True)) == expected


def test_estimates_do_not_depend_on_the_size_of_blocks():
    lines = np.random.default_rng(0).zipf(1.5, (2, 300, 9)).clip(max=50).astype(np.int32) + 2
    lines[:, :, [0, -1]] = 1, 2
    whole = kneser_ney.estimate(*lines.reshape(2, -1), 4)
    with patch.object(kneser_ney, "_ROWS_AT_ONCE", 37):
        for ours, theirs in zip(kneser_ney.estimate(*lines.reshape(2, -1), 4), whole, strict=True):
            np.testing.assert_array_equal(ours.values, theirs.values)


PARTS = st.sampled_from([*"1a.,-' \t\xa0É&", "&amp;", "quot;", "<skipped>"])


@given(st.lists(st.lists(PARTS).map("".join), min_size=10))
def test_bleu_tokenises_words_as_it_does_lines(lines):
    cached, plain = with_word_cache(BLEU()).tokenizer, BLEU().tokenizer
    assert [cached(line).split() for line in lines] == [plain(line).split() for line in lines]
