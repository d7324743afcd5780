"""Tiny random networks and batches, for tests below the level of the commands."""

import torch
from torch.nn.utils.rnn import pad_sequence

from fsmt_tools.nmt.lstm import LstmNetwork
from fsmt_tools.nmt.settings import LstmSettings, TrainingSettings
from fsmt_tools.nmt.stepper import Choices
from fsmt_tools.nmt.updater import Updater
from fsmt_tools.text.subwords import END, START

VOCABULARY = 40


def network(seed=0, vocabulary=VOCABULARY, **settings):
    torch.manual_seed(seed)
    sizes = {"embedding_size": 16, "hidden_size": 24, "attention_size": 20, "dropout": 0}
    made = LstmNetwork(vocabulary, LstmSettings(**sizes | settings))
    made.initialise(torch.rand(vocabulary) + 0.5)
    return made.eval()


def updater(made, precision="fp32", **settings):
    frequencies = torch.ones(len(made.output_bias))
    return Updater(made, TrainingSettings(**settings), frequencies, 20.0, precision)


def sentences(*lengths, seed=0, vocabulary=VOCABULARY):
    chance = torch.Generator().manual_seed(seed)
    rows = [torch.randint(END + 1, vocabulary, (n,), generator=chance) for n in lengths]
    return pad_sequence([torch.cat([row, torch.tensor([END])]) for row in rows], True)


def every_choice(count, vocabulary=VOCABULARY, device="cpu", first=0):
    """All pieces from `first` on."""
    pieces = torch.arange(first, vocabulary, device=device)
    return Choices(pieces, torch.zeros(count, 1, len(pieces), device=device))


def shifted(target):
    return torch.nn.functional.pad(target[:, :-1], (1, 0), value=START)


@torch.no_grad()
def forced(made, source, target, first=0):
    """Teacher-forced log probabilities [sentences, length, pieces from `first` on]."""
    logits = made(source, shifted(target), "fp32") @ made.output_weight.T + made.output_bias
    return logits[..., first:].log_softmax(-1)
