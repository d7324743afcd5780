"""Search steps of fixed shape, so that a GPU can replay each as one recorded CUDA graph."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from fsmt_tools.nmt.stepper import Choices
from fsmt_tools.nmt.transformer.stepper import Search, TransformerStepper

_STEPS_AT_ONCE = 32  # the caches grow by this much, and each growth needs a new recording


@dataclass
class _Fixed:
    search: Search
    rows: Tensor  # [unfinished sentences], their places in the batch, which never shrinks
    shape: tuple[int, ...] = ()
    inputs: list[Tensor] = field(default_factory=list)
    replay: Callable[[], Tensor] | None = None


class GraphedStepper:
    def __init__(self, stepper: TransformerStepper) -> None:
        self._stepper = stepper

    def start(self, source: Tensor, choices: Choices) -> _Fixed:
        rows = torch.arange(len(source), device=source.device)
        return _Fixed(self._stepper.start(source, choices), rows)

    def step(
        self, state: _Fixed, previous: Tensor, live: Tensor | None = None
    ) -> tuple[Tensor, _Fixed]:
        search, beam = state.search, previous.shape[1]
        whole = previous.new_zeros(len(search.padding), beam).index_copy_(0, state.rows, previous)
        inputs = list(self._stepper.open_slots(search, whole, growth=beam * _STEPS_AT_ONCE))

        def compute() -> Tensor:
            return self._stepper.scores(search, state.inputs[0], state.inputs[1], None)

        if state.shape != search.ancestry.shape:  # the first run of a shape warms its kernels up
            state.shape, state.inputs, state.replay = search.ancestry.shape, inputs, None
            scores = compute()
        else:
            for fixed, value in zip(state.inputs, inputs, strict=True):
                fixed.copy_(value)
            state.replay = state.replay or (_record(compute) if previous.is_cuda else compute)
            scores = state.replay()
        scores = scores.index_select(0, state.rows)
        return scores if live is None else scores.flatten(0, 1)[live], state

    def select(self, state: _Fixed, parents: Tensor, sentences: Tensor | None) -> _Fixed:
        search, before = state.search, state.search.ancestry
        state.rows = state.rows if sentences is None else state.rows[sentences]
        whole = parents.new_zeros(len(before), parents.shape[1]).index_copy_(0, state.rows, parents)
        self._stepper.select(search, whole, None)
        if search.ancestry.shape == before.shape:  # a recording reads the same memory every time
            search.ancestry = before.copy_(search.ancestry)
        return state


def _record(compute: Callable[[], Tensor]) -> Callable[[], Tensor]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = compute()

    def replay() -> Tensor:
        graph.replay()
        return output

    return replay


def suited(
    stepper: TransformerStepper, device: torch.device
) -> TransformerStepper | GraphedStepper:
    return GraphedStepper(stepper) if device.type == "cuda" else stepper
