"""A Transformer being trained: its weights, low-rank updates to them, or both."""

from collections.abc import Mapping
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsmt_tools.nmt import linear
from fsmt_tools.nmt.dropout import dropout
from fsmt_tools.nmt.hardware import float_type
from fsmt_tools.nmt.settings import TransformerSettings
from fsmt_tools.nmt.transformer.adapter import BLOCKS, Adapter, gates
from fsmt_tools.nmt.transformer.arithmetic import Pass
from fsmt_tools.nmt.transformer.shape import SIDES, Shape
from fsmt_tools.text.subwords import PAD, START

# An update is scaled by its weight's own size, which in T5 varies thirtyfold from layer to layer.
# Weights trained in full take a lower rate, which a higher gain makes up for.
_GAIN = 8.0


def own_shape(vocabulary: int, settings: TransformerSettings) -> Shape:
    """T5's layout, which trains stably, with the usual scaling of attention."""
    size, head_size = settings.hidden_size, settings.hidden_size // settings.heads
    layers = settings.layers, settings.layers
    scales = {"embedding_scale": size**0.5, "attention_scale": head_size**-0.5}
    return Shape("t5", vocabulary, size, settings.heads, head_size, layers, "relu", **scales)


def random_weights(shape: Shape, feed_size: int, frequencies: Tensor) -> dict[str, Tensor]:
    """It starts as a unigram model of the targets, as the LSTM does."""
    size, tensors = shape.size, {}
    for name, modules in shape.linears().items():
        outputs = feed_size if name.endswith("feed") else size * len(modules)
        inputs = feed_size if name.endswith("feed_out") else size
        tensors[f"{name}.weight"] = torch.randn(outputs, inputs) * (2 * inputs) ** -0.5
    tensors |= {f"{name}.weight": torch.ones(size) for name in shape.norms()}
    tensors |= {f"{side}.positions": torch.randn(shape.buckets, shape.heads) for side in SIDES}
    tensors["embedding"] = torch.randn(shape.vocabulary, size) * size**-0.5
    return tensors | {"output_bias": frequencies.log() - frequencies.log().mean()}


class TransformerNetwork(nn.Module):
    def __init__(
        self,
        shape: Shape,
        tensors: Mapping[str, Tensor],
        *,
        start: tuple[int, ...] | None = None,
        frozen: bool = False,
        ranks: tuple[int, ...] = (0, 0, 0),
        registers_only: bool = False,
        dropout: float = 0,
    ) -> None:
        """A pretrained decoder has its own `start` to read. `ranks` are the adapter blocks'."""
        super().__init__()
        self.shape, self._dropout, self._frozen = shape, dropout, frozen
        self._names, self._registers_only = list(tensors), registers_only
        self.output_bias: Tensor
        for name, tensor in tensors.items():
            # Pretrained models never learnt an output bias, and T5's files have no place for one.
            if frozen or name == "output_bias" and start is not None:
                self.register_buffer(_flat(name), tensor)
            else:
                self.register_parameter(_flat(name), nn.Parameter(tensor))
        self.start: Tensor
        self.blocks: Tensor  # [rank], the block that each belongs to
        self.register_buffer("start", torch.tensor(start or (START,)))
        self.register_buffer("blocks", torch.arange(3).repeat_interleave(torch.tensor(ranks)))
        self._fixed: dict[str, linear.Linear] = {}
        self._layers = shape.linears()
        self.downs, self.ups = nn.ParameterDict(), nn.ParameterDict()
        for name, modules in self._layers.items() if any(ranks) else ():
            weight = tensors[f"{name}.weight"].unflatten(0, (len(modules), -1))
            parts, outputs, inputs = weight.shape
            self.downs[_flat(name)] = torch.randn(parts, sum(ranks), inputs) * inputs**-0.5
            self.ups[_flat(name)] = torch.zeros(parts, outputs, sum(ranks))
            size = weight.norm(dim=(1, 2), keepdim=True) / (outputs * inputs) ** 0.5
            self.register_buffer(_flat(f"{name}.gain"), _GAIN * size * (1 if frozen else 8))

    def tensors(self) -> dict[str, Tensor]:
        return {name: getattr(self, _flat(name)) for name in self._names}

    @property
    def output_weight(self) -> Tensor:
        return getattr(self, "output" if "output" in self._names else "embedding")

    def forward(self, source: Tensor, previous: Tensor, precision: str) -> Tensor:
        """Teacher forcing. A tag comes as a first id past the vocabulary: formal, then informal."""
        past = source[:, 0] - self.shape.vocabulary  # [sentences]
        source = torch.where(past[:, None] >= 0, F.pad(source[:, 1:], (0, 1), value=PAD), source)
        levels = (past == 0).float() - (past == 1).float()
        dtype = float_type(precision)
        gate = gates(levels)[:, None, self.blocks].to(dtype)  # [sentences, 1, rank]
        if self._frozen and self.output_weight.dtype != dtype:  # once, not at every update
            self.output = self.output_weight.to(dtype)
            self._names.append("output")
        tensors = self.tensors()
        linears = {name: self._linear(name, tensors, precision, gate) for name in self._layers}
        drop = partial(dropout, rate=self._dropout if self.training else 0)
        previous = torch.cat([self.start.expand(len(previous), -1), previous[:, 1:]], 1)
        hidden = Pass(self.shape, tensors, linears, dtype, drop).force(source, previous)
        return hidden[:, len(self.start) - 1 :]

    def _linear(
        self, name: str, tensors: dict[str, Tensor], precision: str, gate: Tensor
    ) -> linear.Linear:
        weight, bias = tensors[f"{name}.weight"], tensors.get(f"{name}.bias")
        if self._frozen:
            if name not in self._fixed:
                self._fixed[name] = linear.fixed(weight, bias, precision)
            base = self._fixed[name]
        else:
            prepare = linear.trainable if torch.is_grad_enabled() else linear.frozen
            base = prepare(weight, bias, precision)
        if not len(self.blocks):
            return base
        down, up = (factor.to(gate.dtype) for factor in self._factors(name))

        def apply(x: Tensor) -> Tensor:
            x = x.to(gate.dtype)  # [sentences * length, inputs]
            low = F.linear(x, down.flatten(0, 1)).view(len(gate), -1, gate.shape[-1]) * gate
            wide = up[0] if len(up) == 1 else torch.block_diag(*up)
            return torch.addmm(base(x), low.view(len(x), -1), wide.t())

        return apply

    def _factors(self, name: str) -> tuple[Tensor, Tensor]:
        """[parts, rank, inputs] and [parts, outputs, rank], a part for each stacked module."""
        gain = getattr(self, _flat(f"{name}.gain"))
        down, up = self.downs[_flat(name)], self.ups[_flat(name)]
        if self._registers_only:
            down = torch.where(self.blocks[:, None] > 0, down, down.detach())
            up = torch.where(self.blocks > 0, up, up.detach())
        return down, up * gain

    @torch.no_grad()
    def adapter(self) -> Adapter:
        blocks: dict[str, dict[str, tuple[Tensor, Tensor]]] = {}
        for number in self.blocks.unique().tolist():
            own = self.blocks == number
            blocks[BLOCKS[number]] = {
                module: (down[own].cpu(), up[:, own].cpu())
                for name, modules in self._layers.items()
                for module, down, up in zip(modules, *self._factors(name), strict=True)
            }
        return Adapter(blocks)

    @torch.no_grad()
    def resume(self, adapter: Adapter) -> None:
        """Start from an adapter whose blocks have this network's ranks, or are left out of it."""
        for block, factors in adapter.blocks.items():
            own = self.blocks == BLOCKS.index(block)
            for name, modules in self._layers.items() if own.any() else ():
                gain = getattr(self, _flat(f"{name}.gain"))
                downs, ups = zip(*(factors[module] for module in modules), strict=True)
                self.downs[_flat(name)][:, own] = torch.stack(downs).float()
                self.ups[_flat(name)][:, :, own] = torch.stack(ups) / gain


def _flat(name: str) -> str:
    return name.replace(".", "_")
