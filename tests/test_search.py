import itertools
import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import every_choice, forced, network, sentences
from torch.nn.utils.rnn import pad_sequence

from fsmt_tools.nmt.lstm import LstmStepper
from fsmt_tools.nmt.search import beam_search
from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.text.subwords import END, PAD


def search(made, source, hooks=(), **options):
    choices = every_choice(len(source), len(made.output_bias), first=END)
    return beam_search(LstmStepper(made, "fp32"), source, choices, SearchSettings(**options), hooks)


def totals(made, source, outputs):
    target = pad_sequence([torch.tensor([*pieces, END]) for pieces in outputs], True)
    scores = forced(made, source.expand(len(target), -1), target, first=END)
    return (scores.gather(2, (target - END).clamp(min=0)[..., None])[..., 0] * (target != PAD)).sum(
        1
    )


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([0, 0.6, 1]), st.sampled_from([1, 7, 120]))
def test_a_wide_beam_equals_exhaustive_search(seed, penalty, nbest):
    made, source = network(seed, vocabulary=7), sentences(3, seed=seed, vocabulary=7)
    outputs = [list(p) for n in range(1, 5) for p in itertools.product(range(END + 1, 7), repeat=n)]
    lengths = torch.tensor([len(pieces) + 1 for pieces in outputs])
    scores, order = (totals(made, source, outputs) / lengths**penalty).topk(nbest)
    (found,) = search(made, source, beam=120, nbest=nbest, max_length=4, length_penalty=penalty)
    assert found[0].pieces == outputs[order[0]]
    assert [hypothesis.score for hypothesis in found] == pytest.approx(scores.tolist(), abs=1e-5)


@settings(max_examples=15)
@given(st.integers(0, 999), st.lists(st.integers(1, 9), min_size=2, max_size=5), st.integers(1, 5))
def test_batching_changes_nothing_and_totals_are_the_models(seed, lengths, beam):
    made, source = network(seed, vocabulary=10), sentences(*lengths, seed=seed, vocabulary=10)
    for row, together in zip(source, search(made, source, beam=beam, nbest=beam), strict=True):
        row = row[row != PAD][None]
        outputs = [hypothesis.pieces for hypothesis in together]
        assert [h.pieces for h in search(made, row, beam=beam, nbest=beam)[0]] == outputs
        assert search(made, row, beam=beam)[0][0].pieces == outputs[0]
        expected = totals(made, row, outputs).tolist()
        assert [hypothesis.total for hypothesis in together] == pytest.approx(expected, abs=1e-3)


def biased(piece):
    made = network()
    made.output_bias.data[piece] += 30
    return made


def test_the_empty_output_never_wins():
    (found,) = search(biased(END), sentences(4), beam=30, nbest=30)
    assert len(found) == 30 and all(hypothesis.pieces for hypothesis in found)


def test_lengths_are_limited_for_each_sentence():
    found = search(biased(9), sentences(1, 6), stop_loops=False)
    assert [best[0].pieces for best in found] == [[9] * 14, [9] * 24]
    found = search(biased(END), sentences(1, 6), min_length=5, max_length=5)
    assert [len(best[0].pieces) for best in found] == [5, 5]


def test_a_loop_is_stopped_unless_the_source_has_one():
    def longest_run(source):
        pieces = search(biased(9), source)[0][0].pieces
        return max(len(list(run)) for _, run in itertools.groupby(pieces))

    assert longest_run(torch.tensor([[5, 6, 7, 8, END]])) == 5
    assert longest_run(torch.tensor([[5] * 9 + [END]])) >= 9


def test_a_hook_adds_scores_at_each_step():
    def copy_the_source(step):
        wanted = step.source[:, step.prefixes.shape[2]]
        return torch.where(step.pieces == wanted[:, None, None], 1.0, -math.inf)

    made, source = network(), sentences(5, 2, 7)
    for row, (found,) in zip(source, search(made, source, [copy_the_source]), strict=True):
        row = row[row != PAD]
        assert found.pieces == row[:-1].tolist()
        assert found.total == pytest.approx(
            float(totals(made, row, [found.pieces])) + len(row), abs=1e-3
        )
