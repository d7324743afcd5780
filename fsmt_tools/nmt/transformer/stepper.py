"""The Transformer as a stepper, with caches that are never reordered.

All of a sentence's hypotheses keep their keys and values in one row of slots. Each attends over
the whole row, through a mask that shows it only its ancestors. Choosing parents then moves the
masks alone, and a sentence's beam shares one copy of its keys, as it does of its source's.
Slots that no hypothesis descends from are used again, so a row is little longer than a prefix.

Rounding to int8 magnifies the last bit of a sum into another word. So a sentence's slots do not
depend on its neighbours, and rows grow by whole vectors of the processor, whose masked entries
leave every sum exactly as it was.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from fsmt_tools.nmt import linear
from fsmt_tools.nmt.hardware import float_type
from fsmt_tools.nmt.stepper import Choices, log_probabilities
from fsmt_tools.nmt.transformer.arithmetic import Pass, Rows
from fsmt_tools.nmt.transformer.reading import Cache, GridReading, Reading
from fsmt_tools.nmt.transformer.shape import Shape
from fsmt_tools.text.subwords import PAD

_VECTOR, _ALL = 16, slice(None)


def for_search(tensors: Iterable[tuple[str, Tensor]]) -> Iterator[tuple[str, Tensor]]:
    """A network's tensors, with its output as one more linear layer. A later name prevails."""
    for name, tensor in tensors:
        if name in ("embedding", "output"):
            yield "output.weight", tensor
        if name != "output":
            yield name.replace("output_bias", "output.bias"), tensor


def _prepare(
    tensors: Mapping[str, Tensor], name: str, precision: str, rows: Tensor | slice = _ALL
) -> linear.Linear:
    weight, bias = tensors[f"{name}.weight"][rows], tensors.get(f"{name}.bias")
    bias = bias[rows] if bias is not None and (bias.is_meta or bias.any()) else None
    if weight.dtype == torch.int8:
        return linear.int8(weight, tensors[f"{name}.scales"][rows], bias)
    return linear.frozen(weight, bias, precision)


@dataclass
class Search:
    output: linear.Linear
    penalty: Tensor  # [sentences or 1, 1, columns]
    padding: Tensor  # [sentences, 1, source]
    ancestry: Tensor  # [sentences, beam, slots], true at a hypothesis's own pieces
    places: Tensor  # [sentences, slots], the step at which each was written
    caches: dict[str, Cache]  # by block
    steps: int = 0


class TransformerStepper:
    def __init__(
        self, shape: Shape, tensors: Mapping[str, Tensor], start: tuple[int, ...], precision: str
    ) -> None:
        """Linear weights may be in int8 already, each with its `scales`."""
        self._shape, self._start = shape, start

        linears = {name: _prepare(tensors, name, precision) for name in shape.linears()}
        owners = {key: key.rpartition(".")[0] for key in tensors}
        rest = {key: tensors[key] for key in tensors if owners[key] not in {*linears, "output"}}
        output = {key: tensors[key] for key in tensors if owners[key] == "output"}
        self._prepare_output = partial(_prepare, output, "output", precision)
        self._output: tuple[Tensor, linear.Linear] | None = None  # for the last choice of pieces
        self._pass = Pass(shape, rest, linears, float_type(precision))
        # The caches are most of a search's memory, and fp16 is still far finer than int8.
        self._cached = torch.float16 if precision == "int8" else self._pass.dtype

    def start(self, source: Tensor, choices: Choices) -> Search:
        run, source = self._pass, F.pad(source, (0, -source.shape[1] % _VECTOR), value=PAD)
        real = (source != PAD).flatten().nonzero()[:, 0] if source.is_cpu else None
        rows = Rows(source.shape, real)
        memory, caches = run.encode(source, rows), {}
        for layer in range(self._shape.layers[1]):
            keys, values = rows.heads(run.recall(f"decoder.{layer}.cross", memory), run)
            keys, values = (
                x.to(self._cached, memory_format=torch.contiguous_format, copy=True)
                for x in (keys.mT, values)
            )
            caches[f"decoder.{layer}.cross"] = [keys, values]
            caches[f"decoder.{layer}.self"] = [keys[..., :0], values[:, :, :0]]
        output = self._output  # which a search in another thread may replace
        if not (output and output[0].equal(choices.pieces)):
            output = self._output = choices.pieces, self._prepare_output(choices.pieces)
        nothing = source[:, :0]
        state = Search(
            output[1],
            choices.penalty,
            run.padding(source)[:, 0],
            nothing[:, None].bool(),
            nothing,
            caches,
        )
        for piece in self._start[:-1]:
            self._decode(state, *self.open_slots(state, source[:, :1].clone().fill_(piece)), None)
        return state

    def step(
        self, state: Search, previous: Tensor, live: Tensor | None = None
    ) -> tuple[Tensor, Search]:
        return self.scores(state, *self.open_slots(state, previous, live), live), state

    def open_slots(
        self, state: Search, previous: Tensor, live: Tensor | None = None, growth: int = _VECTOR
    ) -> tuple[Tensor, Tensor]:
        """A step's bookkeeping. Returns the pieces to read and their slots: [sentences, beam]."""
        beam = previous.shape[1]
        if live is not None:
            dead = torch.ones_like(previous, dtype=torch.bool).flatten().index_fill_(0, live, False)
            state.ancestry.masked_fill_(dead.view(-1, beam, 1), False)
        taken = state.ancestry.any(1)  # [sentences, slots]
        # Counting them would make a GPU wait, so there the worst is assumed.
        most = int(taken.sum(1).max()) if taken.is_cpu else beam * state.steps
        if (lacking := most + beam - taken.shape[1]) > 0:
            more = -(-lacking // growth) * growth
            taken, state.ancestry, state.places = (
                F.pad(x, (0, more)) for x in (taken, state.ancestry, state.places)
            )
            for name in filter(lambda name: name.endswith("self"), state.caches):
                keys, values = state.caches[name]
                state.caches[name] = [F.pad(keys, (0, more)), F.pad(values, (0, 0, 0, more))]
        new = taken.byte().argsort(stable=True)[:, :beam]
        state.places.scatter_(1, new, state.steps)
        state.ancestry.scatter_(2, new[:, :, None], True)
        state.steps += 1
        if state.steps == len(self._start):
            previous = torch.full_like(previous, self._start[-1])
        return previous, new

    def scores(self, state: Search, previous: Tensor, new: Tensor, live: Tensor | None) -> Tensor:
        """A step's arithmetic, which never waits for the device."""
        logits = state.output(self._decode(state, previous, new, live))
        logits = logits[: previous.numel() if live is None else len(live)]
        return log_probabilities(logits, state.penalty, previous, live)

    def select(self, state: Search, parents: Tensor, sentences: Tensor | None) -> Search:
        if sentences is not None:
            # The search fills the places of finished sentences with the last ones, so few move.
            order = torch.arange(len(sentences), device=sentences.device)
            moved = (sentences != order).nonzero()[:, 0]
            for name, cache in state.caches.items():
                for side in cache if len(moved) else ():
                    side.index_copy_(0, moved, side.index_select(0, sentences[moved]))
                state.caches[name] = [side[: len(sentences)] for side in cache]
            state.padding, state.ancestry, state.places = (
                x[sentences] for x in (state.padding, state.ancestry, state.places)
            )
            state.penalty = state.penalty[sentences] if len(state.penalty) > 1 else state.penalty
        slots = state.ancestry.shape[2]
        state.ancestry = state.ancestry.gather(1, parents[:, :, None].expand(-1, -1, slots))
        return state

    def _decode(self, state: Search, previous: Tensor, new: Tensor, live: Tensor | None) -> Tensor:
        """The decoder's output [rows, size] for the `live` hypotheses, or for all."""
        run, shape, rows = self._pass, self._shape, Rows(previous.shape, live)
        arange = partial(torch.arange, device=new.device)
        owners = rows.pack(arange(len(new))[:, None].expand_as(new))  # [rows]
        place, slots = state.places[0].gather(0, new[0, :1]), state.places.shape[1]
        distances = run.distances("decoder", state.places - place).transpose(0, 1)[owners]
        bias = torch.where(rows.pack(state.ancestry)[:, None], distances, -math.inf)
        reading = GridReading if live is None and not new.is_cpu else Reading
        own, source = (
            reading(state.caches[f"decoder.0.{kind}"], owners, mask, shape.attention_scale)
            for kind, mask in (("self", bias), ("cross", state.padding[owners]))
        )
        # Where each number of a new key goes, and each head of a new value.
        size, slot = shape.head_size, rows.pack(new)[:, None]
        width = shape.heads * size
        key_places, value_places = (
            ((owners[:, None] * count + arange(count)) * slots + slot).view(-1)
            for count in (width, shape.heads)
        )

        def within(name: str, projections: Tensor) -> Tensor:
            parts = projections.to(self._cached).view(-1, 3, width).transpose(0, 1).contiguous()
            (query, key, value), cache = parts.unbind(), state.caches[name]
            cache[0].view(-1).scatter_(0, key_places, key.view(-1))
            cache[1].view(-1, size).index_copy_(0, value_places, value.view(-1, size))
            return own(query, cache).to(run.dtype)

        def across(name: str, query: Tensor) -> Tensor:
            return source(query.to(self._cached), state.caches[name]).to(run.dtype)

        return run.stack(
            "decoder", run.embed("decoder", rows.pack(previous), place), within, across
        )
