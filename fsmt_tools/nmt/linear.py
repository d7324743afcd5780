"""Linear layers prepared for being applied again and again, as a recurrent network does."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fsmt_tools.nmt import hardware, threads

Linear = Callable[[Tensor], Tensor]
Prepare = Callable[[Tensor, Tensor | None], Linear]  # from a weight and a bias


def frozen(weight: Tensor, bias: Tensor | None, precision: str, pack: bool = True) -> Linear:
    """`x @ weight.T + bias` without gradients. Packing pays when the layer is used many times."""
    if precision == "int8":
        return int8(*quantise(weight.detach()), None if bias is None else bias.detach())
    dtype = hardware.float_type(precision)
    weight, bias = weight.detach().to(dtype), None if bias is None else bias.detach().to(dtype)
    if not _suits_onednn(weight):
        multiply = threads.product(F.linear, weight.numel())
        return lambda x: multiply(x.to(dtype), weight, bias)
    # At a few dozen rows, oneDNN is up to three times as fast as the BLAS behind F.linear.
    if pack:
        weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 64)
    multiply = threads.product(torch.ops.mkldnn._linear_pointwise, weight.numel())
    return lambda x: multiply(x.to(dtype), weight, bias, "none", [], "")


def _suits_onednn(weight: Tensor) -> bool:
    if weight.device.type != "cpu" or torch.backends.cpu.get_cpu_capability()[:3] != "AVX":
        return False
    return weight.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()


def quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The weight in int8, and each output's scale."""
    # Without integer dot products, sums of two products saturate 16 bits unless weights have 7.
    top = 127 if hardware.has_int8_products() else 63
    scales = weight.abs().amax(1).clamp_(min=1e-12) / top  # [outputs]
    return (weight / scales[:, None]).round_().to(torch.int8), scales


def int8(
    weight: Tensor, scales: Tensor, bias: Tensor | None, dtype: torch.dtype = torch.float32
) -> Linear:
    packed = torch.ops.onednn.qlinear_prepack(weight, [64, weight.shape[1]])
    zeros = torch.zeros(len(scales), dtype=torch.long)
    middle = torch.full(weight.shape[1:], 128.5)  # as a scalar, it would not be vectorised
    multiply = threads.product(torch.ops.onednn.qlinear_pointwise.default, weight.numel())

    def apply(x: Tensor) -> Tensor:
        # A scale for each row, so that no sentence depends on its neighbours in the batch.
        # A row of zeros is rounded to nonsense, which its scale turns into zeros again.
        scale = x.abs().amax(-1, True)  # [..., 1]
        rows = torch.addcdiv(middle, x, scale, value=127)
        # torch vectorises the two conversions, but not the direct one.
        rows = (rows.short() if rows.shape[0] > 16 else rows).byte()
        y = multiply(rows, 1 / 127, 128, packed, scales, zeros, None, 1.0, 0, dtype, "none", [], "")
        return y.mul_(scale) if bias is None else torch.addcmul(bias, y, scale, out=y)

    return apply


def fixed(weight: Tensor, bias: Tensor | None, precision: str) -> Linear:
    """Like `frozen`, but gradients pass through it to its input.

    Where int8 is the quicker, it stands in for bf16: an adapter's gradient barely turns.
    """

    def prepare(weight: Tensor, bias: Tensor | None) -> Linear:
        if precision == "bf16" and weight.is_cpu and hardware.has_int8_products():
            return int8(*quantise(weight.contiguous()), bias, torch.bfloat16)
        return frozen(weight, bias, precision)

    layers = prepare(weight, bias), prepare(weight.t(), None)
    return lambda x: _Through.apply(x, *layers)


class _Through(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, layer: Linear, transpose: Linear) -> Tensor:
        ctx.transpose = transpose
        return layer(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.transpose(gradient.contiguous()), None, None


def trainable(weight: Tensor, bias: Tensor | None, precision: str) -> Linear:
    """Like `frozen`, for one forward and backward pass.

    Autograd would make a weight-sized gradient at every time step and add them up. Here the
    steps only note their inputs and gradients, and one large product follows the last of them.
    """
    uses = _Uses(weight.detach().to(hardware.float_type(precision)), bias, precision)
    anchor = _WeightGradient.apply(weight, bias, uses)
    return lambda x: _Use.apply(x, anchor, uses)


class _Uses:
    def __init__(self, weight: Tensor, bias: Tensor | None, precision: str) -> None:
        self.weight, self._bias, self._precision = weight, bias, precision
        self.inputs: list[Tensor] = []  # each [rows, inputs]
        self.gradients: list[Tensor] = []  # each [rows, outputs]

    def forward(self, x: Tensor) -> Tensor:
        if self._worth_packing(x):
            return self._packed(x)
        return frozen(self.weight, self._bias, self._precision, pack=False)(x)

    def backward(self, gradient: Tensor) -> Tensor:
        if self._worth_packing(gradient):
            return self._packed_transpose(gradient)
        return gradient @ self.weight

    def _worth_packing(self, x: Tensor) -> bool:
        """One time step of many is; a whole sequence at once is not."""
        return x.numel() == len(x) * x.shape[-1]

    @cached_property
    def _packed(self) -> Linear:
        return frozen(self.weight, self._bias, self._precision)

    @cached_property
    def _packed_transpose(self) -> Linear:
        return frozen(self.weight.t(), None, self._precision)


class _Use(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, _anchor: Tensor, uses: _Uses) -> Tensor:
        ctx.uses, ctx.input = uses, x.detach().to(uses.weight.dtype)
        return uses.forward(ctx.input)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        gradient = gradient.contiguous()
        ctx.uses.inputs.append(ctx.input.flatten(0, -2))
        ctx.uses.gradients.append(gradient.flatten(0, -2))
        return ctx.uses.backward(gradient), None, None


class _WeightGradient(torch.autograd.Function):
    """Every use depends on this node's output, so its backward pass runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, _bias: Tensor | None, uses: _Uses) -> Tensor:
        ctx.uses = uses
        return weight.new_empty(0)

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, Tensor | None, None]:
        inputs, gradients = (
            parts[0] if len(parts) == 1 else torch.cat(parts)
            for parts in (ctx.uses.inputs, ctx.uses.gradients)
        )
        return gradients.t() @ inputs, gradients.sum(0) if ctx.needs_input_grad[1] else None, None
