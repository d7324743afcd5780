"""CUDA where there is a GPU; everywhere, the meta device, which rejects stray CPU tensors."""

import pytest
import torch
from networks import every_choice, network, sentences, updater

from fsmt_tools.nmt.lstm import LstmStepper
from fsmt_tools.nmt.search import beam_search
from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.nmt.stepper import Ensemble
from fsmt_tools.text.subwords import END, START

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("samples", [0, 8])
def test_a_training_step_stays_on_its_device(precision, samples):
    made = network(dropout=0.2, layers=2).to("meta")
    training = updater(made, precision, softmax_samples=samples)
    training.update(sentences(3, 5), sentences(4, 2))
    assert training.moments["steps"].is_meta and training.summed_loss.is_meta
    assert all(parameter.grad.is_meta for parameter in made.parameters())


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_decoder_step_stays_on_its_device(precision):
    stepper = Ensemble([LstmStepper(network(s).to("meta"), precision) for s in (0, 1)])
    state = stepper.start(sentences(3, 5).to("meta"), every_choice(2, device="meta", first=END))
    _, state = stepper.step(state, torch.full((2, 1), START, device="meta"))
    parents = torch.zeros(1, 4, dtype=torch.long, device="meta")
    state = stepper.select(state, parents, parents[:, 0])
    scores, _ = stepper.step(state, parents)
    assert scores.is_meta and scores.shape == (1, 4, 37) and scores.dtype == torch.float32


@cuda
def test_recorded_cuda_updates_match_the_cpu():
    on_cpu, on_gpu = updater(network()), updater(network().cuda())
    for seed in range(12):  # each shape is warmed up, recorded and replayed
        batch = sentences(3, 5 + seed % 2 * 6, seed=seed), sentences(4, 2, seed=seed + 50)
        for training in on_cpu, on_gpu:
            training.rate.fill_(0.001 if seed < 8 else 0.0002)
            training.update(*batch)
    torch.testing.assert_close(on_gpu.summed_loss.cpu(), on_cpu.summed_loss, rtol=1e-4, atol=0)
    assert (on_gpu.weights.cpu() - on_cpu.weights).abs().mean() < 1e-5


@cuda
@pytest.mark.parametrize("samples", [0, 8])
def test_cuda_learns_in_bf16(samples):
    made = network(dropout=0.1).cuda()
    training = updater(made, "bf16", learning_rate=0.01, softmax_samples=samples)
    source, target = sentences(3, 5), sentences(3, 2, seed=1)
    for _ in range(150):
        training.update(source, target)
    choices = every_choice(2, device="cuda", first=END)
    found = beam_search(LstmStepper(made, "bf16"), source.cuda(), choices, SearchSettings())
    assert [best[0].pieces for best in found] == [target[0, :3].tolist(), target[1, :2].tolist()]


@cuda
def test_cuda_search_matches_the_cpu():
    source, found = sentences(3, 7, 1), []
    for device in "cpu", "cuda":
        stepper = LstmStepper(network().to(device), "fp32")
        choices = every_choice(3, device=device, first=END)
        results = beam_search(stepper, source.to(device), choices, SearchSettings(nbest=3))
        found.append([[hypothesis.pieces for hypothesis in best] for best in results])
    assert found[0] == found[1]
