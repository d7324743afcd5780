"""The Transformer as a stepper, with caches that are never reordered.

All of a sentence's hypotheses write their keys and values to one row of slots. Each attends over
the whole row, through a mask that shows it only its ancestors. Choosing parents then moves the
masks alone, and a sentence's keys are read once for its whole beam, as those of its source are.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor

from fsmt_tools.nmt import linear
from fsmt_tools.nmt.hardware import float_type
from fsmt_tools.nmt.stepper import Choices, log_probabilities
from fsmt_tools.nmt.transformer.arithmetic import Pass
from fsmt_tools.nmt.transformer.shape import Shape

_SLOTS_AT_ONCE = 16


def for_search(tensors: Iterable[tuple[str, Tensor]]) -> Iterator[tuple[str, Tensor]]:
    """A network's tensors, with its output as one more linear layer. A later name prevails."""
    for name, tensor in tensors:
        if name in ("embedding", "output"):
            yield "output.weight", tensor
        if name != "output":
            yield name.replace("output_bias", "output.bias"), tensor


@dataclass
class Search:
    output: linear.Linear
    penalty: Tensor  # [sentences or 1, 1, columns]
    padding: Tensor  # [sentences, 1, 1, source]
    ancestry: Tensor  # [sentences, beam, slots], 0 or -inf
    places: Tensor  # [slots], the step at which each was written
    # By block: keys [sentences, heads, size, slots] and values [sentences, heads, slots, size].
    caches: dict[str, list[Tensor]] = field(default_factory=dict)
    used: int = 0  # slots
    steps: int = 0


class TransformerStepper:
    def __init__(
        self, shape: Shape, tensors: Mapping[str, Tensor], start: tuple[int, ...], precision: str
    ) -> None:
        """Linear weights may be in int8 already, each with its `scales`."""
        self._shape, self._start, self._precision = shape, start, precision

        def prepare(name: str) -> linear.Linear:
            weight, bias = tensors[f"{name}.weight"], tensors.get(f"{name}.bias")
            if weight.dtype == torch.int8:
                return linear.int8(weight, tensors[f"{name}.scales"], bias)
            return linear.frozen(weight, bias, precision)

        linears = {name: prepare(name) for name in [*shape.linears(), "output"]}
        rest = {key: tensors[key] for key in tensors if key.rpartition(".")[0] not in linears}
        self._output = linears.pop("output")
        self._pass = Pass(shape, rest, linears, float_type(precision))

    def start(self, source: Tensor, choices: Choices) -> Search:
        run, count = self._pass, len(source)
        output = self._output
        if len(choices.pieces) < self._shape.vocabulary:
            output = lambda x: self._output(x)[:, choices.pieces]  # noqa: E731
        ancestry = torch.zeros(count, 1, 0, device=source.device)
        state = Search(output, choices.penalty, run.padding(source), ancestry, source[0, :0])
        memory = run.encode(source)
        for layer in range(self._shape.layers[1]):
            keys, values = run.recall(f"decoder.{layer}.cross", memory)
            own = [keys.mT.contiguous(), values.contiguous()]
            state.caches[f"decoder.{layer}.cross"] = own
            state.caches[f"decoder.{layer}.self"] = [own[0][..., :0], own[1][:, :, :0]]
        for piece in self._start[:-1]:
            pieces = source.new_full((count, 1), piece)
            self._decode(state, pieces, self.open_slots(state, pieces, _SLOTS_AT_ONCE)[1], None)
        return state

    def step(
        self, state: Search, previous: Tensor, live: Tensor | None = None
    ) -> tuple[Tensor, Search]:
        return self.scores(state, *self.open_slots(state, previous, _SLOTS_AT_ONCE), live), state

    def open_slots(self, state: Search, previous: Tensor, growth: int) -> tuple[Tensor, slice]:
        """A step's bookkeeping. Returns the pieces to read, and the slots that they will fill."""
        new = slice(state.used, state.used + previous.shape[1])
        if new.stop > len(state.places):
            self._grow(state, -(-previous.shape[1] // growth) * growth)
        state.places[new] = state.steps
        state.ancestry[:, :, new].diagonal(dim1=1, dim2=2).zero_()
        state.used, state.steps = new.stop, state.steps + 1
        if state.steps == len(self._start):
            previous = torch.full_like(previous, self._start[-1])
        return previous, new

    def scores(
        self, state: Search, previous: Tensor, new: slice | Tensor, live: Tensor | None
    ) -> Tensor:
        """A step's arithmetic, which never waits for the device."""
        logits = state.output(self._decode(state, previous, new, live))
        return log_probabilities(logits, state.penalty, previous, live)

    def select(self, state: Search, parents: Tensor, sentences: Tensor | None) -> Search:
        if sentences is not None:
            # The search fills the places of finished sentences with the last ones, so few move.
            moved = (sentences != torch.arange(len(sentences), device=sentences.device)).nonzero()
            moved, origins = moved[:, 0], sentences[moved[:, 0]]
            for cache in state.caches.values():
                for side, tensor in enumerate(cache):
                    if len(moved):
                        tensor.index_copy_(0, moved, tensor.index_select(0, origins))
                    cache[side] = tensor[: len(sentences)]
            state.padding, state.ancestry = state.padding[sentences], state.ancestry[sentences]
            state.penalty = state.penalty[sentences] if len(state.penalty) > 1 else state.penalty
        slots = state.ancestry.shape[2]
        state.ancestry = state.ancestry.gather(1, parents[:, :, None].expand(-1, -1, slots))
        return state

    def _decode(
        self, state: Search, previous: Tensor, new: slice | Tensor, live: Tensor | None
    ) -> Tensor:
        """The decoder's output [rows, size] for the `live` hypotheses, or for all."""
        run, shape, (count, beam) = self._pass, self._shape, previous.shape
        place = state.places[new][:1]
        distances = run.distances("decoder", state.places[None] - place)
        within_bias = _rows(state.ancestry[:, None] + distances, shape.heads, beam)
        across_bias = _rows(state.padding, shape.heads, beam)

        def spread(x: Tensor) -> tuple[Tensor, ...]:
            if live is not None:
                x = x.new_zeros(count * beam, x.shape[1]).index_copy_(0, live, x)
            return run.heads(x.view(count, beam, -1))

        def attend(name: str, query: Tensor, bias: Tensor) -> Tensor:
            keys, values = (tensor.flatten(0, 1) for tensor in state.caches[name])
            energies = torch.bmm(query.flatten(0, 1), keys)  # [sentences * heads, beam, slots]
            weights = torch.add(bias, energies, alpha=shape.attention_scale).softmax(-1)
            mixed = torch.bmm(weights.to(run.dtype), values).view(count, shape.heads, beam, -1)
            mixed = mixed.transpose(1, 2).reshape(count * beam, -1)
            return mixed if live is None else mixed.index_select(0, live)

        def within(name: str, projections: Tensor) -> Tensor:
            query, keys, values = spread(projections)
            state.caches[name][0][..., new], state.caches[name][1][:, :, new] = keys.mT, values
            return attend(name, query, within_bias)

        def across(name: str, projections: Tensor) -> Tensor:
            return attend(name, spread(projections)[0], across_bias)

        pieces = previous.flatten() if live is None else previous.flatten()[live]
        x = run.embed("decoder", pieces, place)
        return run.stack("decoder", x, within, across)

    def _grow(self, state: Search, slots: int) -> None:
        state.places = F.pad(state.places, (0, slots))
        state.ancestry = F.pad(state.ancestry, (0, slots), value=-math.inf)
        for name, (keys, values) in state.caches.items():
            if name.endswith("self"):
                state.caches[name] = [F.pad(keys, (0, slots)), F.pad(values, (0, 0, 0, slots))]


def _rows(bias: Tensor, heads: int, beam: int) -> Tensor:
    """As [sentences * heads, beam, slots]."""
    return bias.expand(-1, heads, beam, -1).flatten(0, 1)
