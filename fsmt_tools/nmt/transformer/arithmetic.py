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
        self.shape, self.dtype = shape, dtype
        self._tensors, self._linears, self._drop = tensors, linears, drop
        self._activate = _ACTIVATIONS[shape.activation]

    def encode(self, source: Tensor) -> Tensor:
        """[sentences, length] to [sentences, length, size]."""
        places = torch.arange(source.shape[1], device=source.device)
        bias = self.padding(source) + self.distances("encoder", places[None] - places[:, None])
        attend = partial(self._attend_within, bias=bias.to(self.dtype))
        return self.stack("encoder", self.embed("encoder", source, places), attend, attend)

    def force(self, source: Tensor, previous: Tensor) -> Tensor:
        """The output layer's inputs [sentences, length, size] after each of `previous`."""
        memory, padding = self.encode(source), self.padding(source).to(self.dtype)
        places = torch.arange(previous.shape[1], device=source.device)
        ahead = places[None] - places[:, None]
        bias = torch.where(ahead > 0, -math.inf, self.distances("decoder", ahead))

        def cross(name: str, query: Tensor) -> Tensor:
            return self._attend(*self.heads(query), *self.recall(name, memory), padding)

        within = partial(self._attend_within, bias=bias.to(self.dtype))
        return self.stack("decoder", self.embed("decoder", previous, places), within, cross)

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

    def recall(self, name: str, memory: Tensor) -> tuple[Tensor, ...]:
        """The keys and values that a cross-attention block makes of the encoder's output."""
        return self.heads(self._linears[f"{name}_memory"](memory))

    def heads(self, x: Tensor) -> tuple[Tensor, ...]:
        """Stacked projections [sentences, length, ...] as [sentences, heads, length, size]."""
        x = x.to(self.dtype).unflatten(2, (-1, self.shape.heads, self.shape.head_size))
        return x.permute(2, 0, 3, 1, 4).unbind()

    def _attend_within(self, _name: str, projections: Tensor, bias: Tensor) -> Tensor:
        query, keys, values = self.heads(projections)
        return self._attend(query, keys, values, bias)

    def _attend(self, *parts: Tensor) -> Tensor:
        query, keys, values, bias = parts
        scale = self.shape.attention_scale
        if query.is_cpu:  # where the fused kernel is the slower one at these lengths
            energies = torch.add(bias.float(), query @ keys.mT, alpha=scale)
            mixed = energies.softmax(-1).to(self.dtype) @ values
        else:
            bias = bias.expand(*query.shape[:3], -1)
            mixed = F.scaled_dot_product_attention(query, keys, values, bias, scale=scale)
        return mixed.transpose(1, 2).flatten(2)

    def _feed(self, _name: str, x: Tensor) -> Tensor:
        if not self.shape.gated:
            return self._activate(x)
        gate, linear = x.chunk(2, -1)
        return self._activate(gate) * linear

    def _normalise(self, name: str, x: Tensor) -> Tensor:
        weight, epsilon = self._tensors[f"{name}.weight"], self.shape.epsilon
        if self.shape.family == "t5":
            return F.rms_norm(x, weight.shape, weight, epsilon)
        return F.layer_norm(x, weight.shape, weight, self._tensors[f"{name}.bias"], epsilon)
