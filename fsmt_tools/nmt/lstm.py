"""The attentional LSTM encoder-decoder, with input feeding, as Sockeye 1 built it."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsmt_tools.nmt import linear
from fsmt_tools.nmt.dropout import dropout
from fsmt_tools.nmt.hardware import float_type
from fsmt_tools.nmt.settings import LstmSettings
from fsmt_tools.nmt.stepper import Choices, log_probabilities
from fsmt_tools.text.subwords import PAD


class LstmNetwork(nn.Module):
    """The parameters. `_Pass` computes with them, for training and for search alike."""

    def __init__(self, vocabulary: int, settings: LstmSettings) -> None:
        super().__init__()
        self.settings = settings
        embedding, hidden = settings.embedding_size, settings.hidden_size
        self.directions = 2 if settings.bidirectional else 1
        half = hidden // self.directions

        # Input and output sizes of each linear layer, and whether it has a bias.
        shapes = {"bridge": (hidden, 2 * hidden * settings.layers, True)}
        for layer in range(settings.layers):
            inputs = hidden if layer else embedding
            for direction in range(self.directions):
                shapes[f"encoder_{layer}_{direction}_input"] = inputs, 4 * half, True
                shapes[f"encoder_{layer}_{direction}_state"] = half, 4 * half, False
            shapes[f"decoder_{layer}_input"] = inputs, 4 * hidden, True
            shapes[f"decoder_{layer}_state"] = (
                hidden + (0 if layer else embedding),
                4 * hidden,
                False,
            )
        shapes["combine"] = 2 * hidden, embedding, True
        sizes = {"bridge": shapes["bridge"][1], "combine": embedding}
        if settings.attention == "mlp":
            shapes["key"] = hidden, settings.attention_size, True
            shapes["query"] = hidden, settings.attention_size, False
            sizes["attention"] = settings.attention_size
            self.energy = nn.Parameter(torch.empty(settings.attention_size))

        self.linears = nn.ModuleDict({name: nn.Linear(*shape) for name, shape in shapes.items()})
        self.norms = nn.ModuleDict(
            {n: nn.LayerNorm(s) for n, s in sizes.items() if settings.layer_norm}
        )
        # Source, target and output, or one for all three.
        self.embeddings = nn.ParameterList(
            torch.empty(vocabulary, embedding) for _ in range(1 if settings.tie_embeddings else 3)
        )
        self.output_bias = nn.Parameter(torch.empty(vocabulary))

    @torch.no_grad()
    def initialise(self, frequencies: Tensor) -> None:
        """Start as a unigram model of the targets, which the first updates would go to learning."""
        self.output_bias.copy_(frequencies.log() - frequencies.log().mean())
        for table in self.embeddings:
            table.normal_(0, table.shape[1] ** -0.5)
        if self.settings.attention == "mlp":
            self.energy.normal_(0, len(self.energy) ** -0.5)

    @property
    def output_weight(self) -> Tensor:
        return self.embeddings[-1]

    def forward(self, source: Tensor, previous: Tensor, precision: str) -> Tensor:
        """Teacher forcing: the output layer's inputs [sentences, length, embedding]."""
        prepare = linear.trainable if torch.is_grad_enabled() else linear.frozen
        rate = self.settings.dropout if self.training else 0
        run = _Pass(self, partial(prepare, precision=precision), precision, rate)
        memory, state = run.encode(source)
        outputs = []
        for gates in run.read(previous).split(1, dim=1):
            state = run.advance(memory, state, gates)
            outputs.append(state[0])
        return torch.cat(outputs, 1)


class _Memory(NamedTuple):
    keys: Tensor  # [sentences, 1, source, attention]
    values: Tensor  # [sentences, source, hidden]
    padding: Tensor  # [sentences, 1, source], 0 or -inf


def _cell(inputs: Tensor, recurrent: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """One LSTM step from the two parts of its gates. The cell stays in fp32, as it accumulates."""
    if cell.is_cuda:  # one kernel in place of ten
        flat = (part.flatten(0, -2).float() for part in (inputs, recurrent, cell))
        hidden, new_cell, _ = torch.ops.aten._thnn_fused_lstm_cell(*flat)
        return hidden.view_as(cell), new_cell.view_as(cell)
    admit, keep, candidate, emit = (inputs + recurrent).float().chunk(4, -1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell


class _Pass:
    """The network's arithmetic, on layers prepared for one precision and one purpose.

    The decoder's state is a list of [sentences, beam, size] tensors: the attentional output,
    then each layer's hidden state and cell.
    """

    def __init__(
        self, network: LstmNetwork, prepare: linear.Prepare, precision: str, rate: float
    ) -> None:
        self._network, self._settings = network, network.settings
        self._dtype = float_type(precision)
        self._drop: Callable[[Tensor], Tensor] = partial(dropout, rate=rate)
        self._layers = {
            name: prepare(layer.weight, layer.bias)
            for name, layer in network.linears.items()
            if isinstance(layer, nn.Linear)
        }
        # Attention uses tanh(x) = 2 sigmoid(2x) - 1, as the sigmoid is several times faster on
        # some processors. The factors go into its weights, and the softmax cancels the constant.
        self._norms = {
            name: [
                (p * (2 if name == "attention" else 1)).to(self._dtype) for p in norm.parameters()
            ]
            for name, norm in network.norms.items()
        }
        if self._settings.attention == "mlp":
            self._energy = (2 * network.energy).to(self._dtype)

    def encode(self, source: Tensor) -> tuple[_Memory, list[Tensor]]:
        real = source != PAD  # [sentences, source]
        lengths = real.sum(1, keepdim=True)
        # Reverses each sentence within its length, so that padding never comes before a word.
        places = torch.arange(source.shape[1], device=source.device)
        mirror = torch.where(real, lengths - 1 - places, places)[:, :, None]

        def reverse(x: Tensor) -> Tensor:
            return x.gather(1, mirror.expand_as(x))

        x = self._embed(0, source)  # [sentences, source, embedding]
        for layer in range(self._settings.layers):
            runs = [self._scan(f"encoder_{layer}_0", x)]
            if self._settings.bidirectional:
                runs.append(reverse(self._scan(f"encoder_{layer}_1", reverse(x))))
            x = self._drop(torch.cat(runs, 2))  # [sentences, source, hidden]

        keys = self._layers["key"](x) if self._settings.attention == "mlp" else x.to(self._dtype)
        padding = torch.where(real, 0.0, -math.inf)[:, None]
        mean = (x * real[:, :, None]).sum(1, keepdim=True) / lengths[:, :, None]
        initial = self._normalise("bridge", self._layers["bridge"](mean)).float().tanh()
        output = initial.new_zeros(len(source), 1, self._settings.embedding_size)
        state = [output, *initial.chunk(2 * self._settings.layers, -1)]
        return _Memory(keys[:, None], x.to(self._dtype), padding), state

    def read(self, previous: Tensor) -> Tensor:
        """The share of the first layer's gates that depends only on the previous pieces."""
        return self._layers["decoder_0_input"](self._embed(1, previous))

    def advance(self, memory: _Memory, state: list[Tensor], gates: Tensor) -> list[Tensor]:
        recurrent = self._layers["decoder_0_state"](torch.cat([state[0], state[1]], -1))
        new = list(_cell(gates, recurrent, state[2]))
        for layer in range(1, self._settings.layers):
            gates = self._layers[f"decoder_{layer}_input"](self._drop(new[-2]))
            recurrent = self._layers[f"decoder_{layer}_state"](state[1 + 2 * layer])
            new += _cell(gates, recurrent, state[2 + 2 * layer])
        query = new[-2].to(self._dtype)  # [sentences, beam, hidden]
        both = torch.cat([query, self._attend(memory, query)], -1)
        output = self._normalise("combine", self._layers["combine"](both)).float().tanh()
        return [self._drop(output), *new]

    def _attend(self, memory: _Memory, query: Tensor) -> Tensor:
        # A sentence's hypotheses share its keys and values, which are never copied for the beam.
        if self._settings.attention == "mlp":
            sums = memory.keys + self._layers["query"](query)[:, :, None]
            doubled = self._normalise("attention", sums) if self._norms else 2 * sums
            energies = doubled.sigmoid_() @ self._energy
        else:
            energies = query @ memory.keys[:, 0].mT * query.shape[-1] ** -0.5
        weights = (energies + memory.padding).softmax(-1)  # [sentences, beam, source]
        return weights.to(self._dtype) @ memory.values

    def _scan(self, name: str, inputs: Tensor) -> Tensor:
        steps = self._layers[f"{name}_input"](inputs).unbind(1)  # each [sentences, 4 * size]
        recurrent = torch.zeros_like(steps[0])
        cell = recurrent.new_zeros(len(inputs), recurrent.shape[1] // 4, dtype=torch.float32)
        outputs: list[Tensor] = []
        for gates in steps:
            if outputs:
                recurrent = self._layers[f"{name}_state"](outputs[-1])
            hidden, cell = _cell(gates, recurrent, cell)
            outputs.append(hidden)
        return torch.stack(outputs, 1)

    def _embed(self, side: int, pieces: Tensor) -> Tensor:
        table = self._network.embeddings[side % len(self._network.embeddings)]
        return self._drop(rows_of(table, pieces) * table.shape[1] ** 0.5)

    def _normalise(self, name: str, x: Tensor) -> Tensor:
        if name not in self._norms:
            return x
        weight, bias = self._norms[name]
        return F.layer_norm(x, x.shape[-1:], weight, bias)


def rows_of(table: Tensor, pieces: Tensor) -> Tensor:
    """On a CPU, a dense gradient for a few rows would cost more than the rest of the look-up."""
    return F.embedding(pieces, table, sparse=table.device.type == "cpu")


class _Search(NamedTuple):
    memory: _Memory
    penalty: Tensor
    output: linear.Linear
    decoder: list[Tensor]


class LstmStepper:
    def __init__(self, network: LstmNetwork, precision: str) -> None:
        self._network = network
        self._prepare = partial(linear.frozen, precision=precision)
        self._pass = _Pass(network, self._prepare, precision, rate=0)
        self._whole_output: linear.Linear | None = None
        # Each piece's share of the gates, filled in as pieces turn up. Unused rows take no memory.
        pieces = len(network.output_bias)
        self._gates = torch.empty(pieces, 4 * network.settings.hidden_size)
        self._known = torch.zeros(pieces, dtype=torch.bool)

    def start(self, source: Tensor, choices: Choices) -> _Search:
        weight, bias = self._network.output_weight, self._network.output_bias
        if len(choices.pieces) < len(weight):
            output = self._prepare(weight[choices.pieces], bias[choices.pieces])
        else:
            output = self._whole_output = self._whole_output or self._prepare(weight, bias)
        memory, decoder = self._pass.encode(source)
        return _Search(memory, choices.penalty, output, decoder)

    def step(
        self, state: _Search, previous: Tensor, live: Tensor | None = None
    ) -> tuple[Tensor, _Search]:
        decoder = self._pass.advance(state.memory, state.decoder, self._read(previous))
        rows = decoder[0].flatten(0, 1)
        logits = state.output(rows if live is None else rows[live])
        return log_probabilities(logits, state.penalty, previous, live), state._replace(
            decoder=decoder
        )

    def _read(self, previous: Tensor) -> Tensor:
        if previous.device.type != "cpu":  # where finding the new pieces would stall the device
            return self._pass.read(previous)
        if len(new := previous[~self._known[previous]].unique()):
            self._gates[new], self._known[new] = self._pass.read(new).float(), True
        return F.embedding(previous, self._gates)

    def select(self, state: _Search, parents: Tensor, sentences: Tensor | None) -> _Search:
        memory, penalty, output, decoder = state
        if sentences is None:
            sentences = torch.arange(len(parents), device=parents.device)
        else:
            memory = _Memory(*(part[sentences] for part in memory))
            penalty = penalty[sentences] if len(penalty) > 1 else penalty
        return _Search(memory, penalty, output, [x[sentences[:, None], parents] for x in decoder])
