"""The Transformer's arithmetic, for training and for search alike."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fsmt_tools.nmt.linear import Linear
from fsmt_tools.nmt.transformer.shape import SIDES, Shape
from fsmt_tools.text.subwords import PAD

# From a block's name and its projections of the input, to the mixed values.
Attend = Callable[[str, Tensor], Tensor]

_FEW_ROWS = 8
_CUBIC, _SLOPE = 0.044715, 2 * math.sqrt(2 / math.pi)


class _GeluTanh(torch.autograd.Function):
    """By tanh(x) = 2 sigmoid(2x) - 1: torch's own is several times slower on some processors."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        gate = (x * x).mul_(_CUBIC * _SLOPE).add_(_SLOPE).mul_(x).sigmoid_()
        ctx.save_for_backward(x, gate)
        return x * gate

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        x, gate = ctx.saved_tensors
        inner = (x * x).mul_(3 * _CUBIC * _SLOPE).add_(_SLOPE).mul_(x)
        return torch.ops.aten.sigmoid_backward(inner, gate).add_(gate).mul_(gradient)


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "silu": F.silu,
    "gelu_tanh": lambda x: _GeluTanh.apply(x) if x.is_cpu else F.gelu(x, approximate="tanh"),
}


class Pass:
    """`linears` are prepared for one precision and purpose, and `tensors` are all the rest."""

    def __init__(
        self,
        shape: Shape,
        tensors: Mapping[str, Tensor],
        linears: Mapping[str, Linear],
        dtype: torch.dtype,
        drop: Callable[[Tensor], Tensor] = lambda x: x,
    ) -> None:
        # Attention's type. On a CPU, bf16 would compile and keep kernels for each pair of lengths.
        self.shape, self.dtype = shape, torch.float32 if tensors["embedding"].is_cpu else dtype
        self._tensors, self._linears, self._drop = tensors, linears, drop
        self._activate = _ACTIVATIONS[shape.activation]

    def encode(self, source: Tensor, rows: "Rows") -> Tensor:
        """[sentences, length] to [rows, size]."""
        places = torch.arange(source.shape[1], device=source.device)
        bias = self.padding(source) + self.distances("encoder", places[None] - places[:, None])
        x = self.embed("encoder", rows.pack(source), rows.pack(places.expand_as(source)))
        attend = partial(self._attend_within, rows=rows, bias=bias)
        return self.stack("encoder", x, attend, attend)

    def force(self, source: Tensor, previous: Tensor) -> Tensor:
        """The output layer's inputs [sentences, length, size] after each of `previous`."""
        sources, targets = Rows(source.shape), Rows(previous.shape)
        memory, padding = self.encode(source, sources), self.padding(source)
        places = torch.arange(previous.shape[1], device=source.device)
        ahead = places[None] - places[:, None]
        bias = torch.where(ahead > 0, -math.inf, self.distances("decoder", ahead))

        def across(name: str, query: Tensor) -> Tensor:
            keys, values = sources.heads(self.recall(name, memory), self)
            return targets.join(self.attend(targets.heads(query, self)[0], keys, values, padding))

        x = targets.pack(self.embed("decoder", previous, places))
        within = partial(self._attend_within, rows=targets, bias=bias)
        return self.stack("decoder", x, within, across).unflatten(0, previous.shape)

    def stack(self, side: str, x: Tensor, within: Attend, across: Attend) -> Tensor:
        """All of one side's layers. The residual stream stays in fp32, as T5's grows very large."""
        blocks = {"self": within, "cross": across, "feed": self._feed}
        if side == "encoder":
            del blocks["cross"]
        before = self.shape.family == "t5"
        for layer in range(self.shape.layers[SIDES.index(side)]):
            for kind, mix in blocks.items():
                name = f"{side}.{layer}.{kind}"
                inner = self._linears[name](self._normalise(f"{name}_norm", x) if before else x)
                x = x + self._drop(self._linears[f"{name}_out"](mix(name, inner)))
                x = x if before else self._normalise(f"{name}_norm", x)
        x = self._normalise(f"{side}.norm", x) if before else x
        return x * self.shape.output_scale if side == "decoder" else x

    def embed(self, side: str, pieces: Tensor, places: Tensor) -> Tensor:
        shape = self.shape
        x = F.embedding(pieces, self._tensors["embedding"]).float() * shape.embedding_scale
        if shape.family == "bart":  # whose table starts with two unused rows
            x = x + F.embedding(places + 2, self._tensors[f"{side}.positions"])
            x = self._normalise(f"{side}.norm", x)
        elif shape.family == "marian":
            rates = 10000 ** (torch.arange(0, shape.size, 2, device=x.device) / -shape.size)
            angles = places[..., None] * rates
            x = x + torch.cat([angles.sin(), angles.cos()], -1)
        return self._drop(x)

    def distances(self, side: str, ahead: Tensor) -> Tensor:
        """T5's bias [heads, queries, keys] for keys that are `ahead` [queries, keys] of queries."""
        if self.shape.family != "t5":
            return torch.zeros(1, *ahead.shape, device=ahead.device)
        both_ways = side == "encoder"
        buckets = self.shape.buckets // (2 if both_ways else 1)
        distance, exact = ahead.abs(), buckets // 2
        growth = (distance.clamp(min=1) / exact).log() / math.log(self.shape.farthest / exact)
        far = (exact + (growth * (buckets - exact)).long()).clamp(max=buckets - 1)
        chosen = torch.where(distance < exact, distance, far) + (ahead > 0) * both_ways * buckets
        return F.embedding(chosen, self._tensors[f"{side}.positions"]).permute(2, 0, 1).contiguous()

    def padding(self, source: Tensor) -> Tensor:
        """[sentences, 1, 1, length], 0 or -inf."""
        return torch.where(source == PAD, -math.inf, 0.0)[:, None, None]

    def recall(self, name: str, memory: Tensor) -> Tensor:
        """The keys and values that a cross-attention block makes of the encoder's output."""
        return self._linears[f"{name}_memory"](memory)

    def attend(self, *parts: Tensor) -> Tensor:
        """Queries, keys and values, each [sentences, heads, length, size], and the bias."""
        query, keys, values, bias = parts
        scale = self.shape.attention_scale
        if query.is_cpu:  # where the fused kernel is the slower one at these lengths
            return torch.add(bias, query @ keys.mT, alpha=scale).softmax(-1) @ values
        bias = bias.to(self.dtype).expand(*query.shape[:3], -1)
        return F.scaled_dot_product_attention(query, keys, values, bias, scale=scale)

    def _attend_within(self, _name: str, projections: Tensor, rows: "Rows", bias: Tensor) -> Tensor:
        return rows.join(self.attend(*rows.heads(projections, self), bias))

    def _feed(self, _name: str, x: Tensor) -> Tensor:
        if not self.shape.gated:
            return self._activate(x)
        gate, linear = x.chunk(2, -1)
        return self._activate(gate) * linear

    def _normalise(self, name: str, x: Tensor) -> Tensor:
        weight, epsilon = self._tensors[f"{name}.weight"], self.shape.epsilon
        if self.shape.family == "t5":
            return torch.rms_norm(x, weight.shape, weight, epsilon)
        return torch.layer_norm(x, weight.shape, weight, self._tensors[f"{name}.bias"], epsilon)


class Rows:
    """The cells of a [sentences, length] grid that are worth computing: `wanted`, or all.

    Linear layers see only these, one a row, and attention sees the grid.
    """

    def __init__(self, grid: torch.Size, wanted: Tensor | None = None) -> None:
        self._grid, self._wanted = grid, wanted
        self._by_head: dict[int, tuple[Tensor, Tensor]] = {}
        if wanted is not None and len(wanted) > _FEW_ROWS:
            # Each new number of rows compiles new kernels, so the last is repeated to a round one.
            unit = max(_FEW_ROWS, (1 << len(wanted).bit_length()) // 32)
            self._wanted = torch.cat([wanted, wanted[-1:].expand(-len(wanted) % unit)])

    def pack(self, x: Tensor) -> Tensor:
        """[sentences, length, ...] to [rows, ...]."""
        return x.flatten(0, 1) if self._wanted is None else x.flatten(0, 1)[self._wanted]

    def heads(self, x: Tensor, run: Pass) -> Tensor:
        """Stacked projections [rows, ...] as [projections, sentences, heads, length, size]."""
        heads, size, (sentences, length) = run.shape.heads, run.shape.head_size, self._grid
        x = x.to(run.dtype).unflatten(1, (-1, heads, size))
        if self._wanted is None:
            return x.unflatten(0, self._grid).permute(2, 0, 3, 1, 4).contiguous()
        _, origins = self._indices(x.shape[1], heads)
        return x.reshape(-1, size).index_select(0, origins).view(-1, sentences, heads, length, size)

    def join(self, x: Tensor) -> Tensor:
        """[sentences, heads, length, size] to [rows, heads * size]."""
        if self._wanted is None:
            return x.transpose(1, 2).flatten(2).flatten(0, 1)
        places, _ = self._indices(1, x.shape[1])
        return x.flatten(0, 2).index_select(0, places).view(len(self._wanted), -1)

    def _indices(self, parts: int, heads: int) -> tuple[Tensor, Tensor]:
        """Where each head of each row lies in the grid's layout, and the reverse. Cells that are
        not wanted repeat the first row, as any finite value will do."""
        if parts not in self._by_head:
            assert self._wanted is not None
            sentences, length = self._grid
            cells = torch.arange(parts * sentences * heads * length, device=self._wanted.device)
            places = self.pack(cells.view(parts, sentences, heads, length).permute(1, 3, 0, 2))
            places = places.flatten()
            order = torch.arange(len(places), device=places.device)
            self._by_head[parts] = places, torch.zeros_like(cells).index_copy_(0, places, order)
        return self._by_head[parts]
