"""The network, its hand-made gradients and the loss, against plain torch."""

import pytest
import torch
import torch.nn.functional as F
from networks import VOCABULARY, every_choice, forced, network, sentences, shifted, updater

from fsmt_tools.nmt import linear, loss
from fsmt_tools.nmt.dropout import dropout
from fsmt_tools.nmt.lstm import LstmNetwork, LstmStepper, _Pass
from fsmt_tools.nmt.settings import LstmSettings, SearchSettings, Stopping, TrainingSettings
from fsmt_tools.nmt.stepper import Ensemble
from fsmt_tools.text.subwords import PAD

VARIANTS = [
    {},
    {"layers": 2, "tie_embeddings": False},
    {"attention": "dot", "layer_norm": False, "bidirectional": False},
]
PRECISIONS = ["bf16", "int8"] if torch.backends.cpu.get_cpu_capability()[:3] == "AVX" else ["bf16"]


def plain(weight, bias, precision=None):
    return lambda x: F.linear(x, weight, bias)


def stepwise(stepper, source, target):
    state, steps = stepper.start(source, every_choice(len(source))), []
    for previous in shifted(target).split(1, dim=1):
        scores, state = stepper.step(state, previous)
        steps.append(scores)
    return torch.cat(steps, 1)


def test_the_defaults_are_the_papers():
    with torch.device("meta"):
        made = LstmNetwork(32000, LstmSettings())
    assert [tuple(table.shape) for table in made.embeddings] == [(32000, 512)]
    assert made.directions == 2 and made.energy.shape == (512,) and len(made.norms) == 3
    training = TrainingSettings()
    assert (made.settings.hidden_size, made.settings.layers, made.settings.dropout) == (512, 1, 0.2)
    assert (training.bpe_size, training.batch_size, training.optimizer) == (32000, 64, "adam")
    assert (training.checkpoint_every, Stopping().patience, SearchSettings().beam) == (1000, 8, 5)


@torch.no_grad()
def test_the_encoder_is_torchs_bidirectional_lstm():
    made, source = network(), sentences(6, 2, 4)
    oracle = torch.nn.LSTM(16, 12, bidirectional=True)
    for direction, suffix in enumerate(["l0", "l0_reverse"]):
        layers = (made.linears[f"encoder_0_{direction}_{part}"] for part in ("input", "state"))
        for side, layer in zip(("ih", "hh"), layers, strict=True):
            getattr(oracle, f"weight_{side}_{suffix}").copy_(layer.weight)
            getattr(oracle, f"bias_{side}_{suffix}").copy_(0 if layer.bias is None else layer.bias)
    values = _Pass(made, plain, "fp32", 0).encode(source)[0].values
    for row, found in zip(source, values, strict=True):
        expected, _ = oracle(made.embeddings[0][row[row != PAD]] * 16**0.5)
        torch.testing.assert_close(found[: len(expected)], expected)


@pytest.mark.parametrize("layer_norm", [True, False])
@torch.no_grad()
def test_attention_is_the_textbook_mlp(layer_norm):
    made, query = network(layer_norm=layer_norm), torch.randn(1, 3, 24)
    norm = made.norms["attention"] if layer_norm else torch.nn.Identity()
    for parameter in norm.parameters():
        parameter.normal_()
    run = _Pass(made, plain, "fp32", 0)
    memory = run.encode(sentences(5))[0]
    sums = made.linears["key"](memory.values)[:, None] + made.linears["query"](query)[:, :, None]
    expected = (norm(sums).tanh() @ made.energy).softmax(-1) @ memory.values
    torch.testing.assert_close(run._attend(memory, query), expected)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    kept = dropout(torch.ones(100_001, 4), 0.2)
    assert kept.unique().tolist() == [0, 1.25] and (kept.mean(0) - 1).abs().max() < 0.01


@pytest.mark.parametrize("settings", VARIANTS)
def test_stepwise_scores_equal_teacher_forced_ones(settings):
    made, source, target = network(**settings), sentences(6, 1, 3), sentences(2, 7, 4, seed=1)
    found = stepwise(LstmStepper(made.requires_grad_(False), "fp32"), source, target)
    torch.testing.assert_close(found, forced(made, source, target))
    torch.testing.assert_close(found[1:2], forced(made, source[1:2, :2], target[1:2]))


@pytest.mark.parametrize("precision", PRECISIONS)
def test_reduced_precision_is_close(precision):
    made, source, target = network().requires_grad_(False), sentences(6, 1), sentences(2, 7)
    error = stepwise(LstmStepper(made, precision), source, target) - forced(made, source, target)
    assert 0 < error.abs().max() < 0.15


@pytest.mark.skipif("int8" not in PRECISIONS, reason="needs AVX2")
def test_int8_rows_do_not_share_a_scale():
    torch.manual_seed(0)
    layer, x = linear.frozen(torch.randn(30, 64), torch.randn(30), "int8"), torch.randn(3, 64)
    x[1] *= 1000
    assert torch.equal(layer(x)[:1], layer(x[:1]))


def test_an_ensemble_averages_probabilities():
    members = [network(0).requires_grad_(False), network(1, layers=2).requires_grad_(False)]
    source, target = sentences(6, 1), sentences(2, 7)
    found = stepwise(Ensemble([LstmStepper(made, "fp32") for made in members]), source, target)
    expected = sum(forced(made, source, target).exp() for made in members) / 2
    torch.testing.assert_close(found.exp(), expected)


@pytest.mark.parametrize("settings", VARIANTS)
@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_updates_equal_those_of_autograd_and_torchs_optimisers(settings, optimizer, monkeypatch):
    monkeypatch.setattr(loss, "_LOGITS_AT_ONCE", 5 * VOCABULARY)  # several blocks
    batches = [(sentences(6, 1, 3, seed=n), sentences(2, 7, 4, seed=9 + n)) for n in range(3)]
    ours = updater(network(**settings), optimizer=optimizer, learning_rate=0.01, clip_norm=0.1)
    for batch in batches:
        ours.update(*batch)

    monkeypatch.setattr(linear, "trainable", plain)
    monkeypatch.setattr("fsmt_tools.nmt.lstm.rows_of", lambda table, pieces: table[pieces])
    oracle = network(**settings)
    rule = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}[optimizer](oracle.parameters(), 0.01)
    for source, target in batches:
        rule.zero_grad()
        logits = F.linear(
            oracle(source, shifted(target), "fp32"), oracle.output_weight, oracle.output_bias
        )
        (F.cross_entropy(logits.mT, target, ignore_index=PAD, reduction="sum") / 20).backward()
        assert torch.nn.utils.clip_grad_norm_(oracle.parameters(), 0.1) > 0.1
        rule.step()
    expected = torch.nn.utils.parameters_to_vector(oracle.parameters())
    errors = (ours.weights - expected).abs()
    # Adam magnifies the rounding of the few gradients that are next to zero.
    assert errors.quantile(0.95 if optimizer == "adam" else 1) < 1e-6 and errors.max() < 1e-3


def test_bf16_gradients_point_the_same_way():
    gradients = []
    for precision in "fp32", "bf16":
        training = updater(network(), precision)
        training.update(sentences(6, 1, 3), sentences(2, 7, 4))
        gradients.append(training.weights.grad)
    assert F.cosine_similarity(*gradients, dim=0) > 0.999 and not torch.equal(*gradients)


def test_the_sampled_softmax_estimates_the_exact_one():
    torch.manual_seed(0)
    proposal = torch.arange(1, 2001.0) ** -0.75
    hidden, weight = torch.randn(30, 8) * 0.3, torch.randn(2000, 8)
    bias, targets = proposal.log().requires_grad_(), torch.multinomial(proposal, 30, True)
    arguments = hidden, weight, bias, targets, "fp32"
    exact = loss.cross_entropy(*arguments)
    estimates = torch.stack(
        [loss.sampled_cross_entropy(*arguments, proposal, 200) for _ in range(300)]
    )
    assert estimates.std() > 0 and abs(estimates.mean() / exact - 1) < 0.002
    (expected,), (found,) = (torch.autograd.grad(x, bias) for x in (exact, estimates.mean()))
    assert F.cosine_similarity(expected, found, dim=0) > 0.999
