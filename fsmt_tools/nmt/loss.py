"""The output layer and cross-entropy as one step, over all pieces or over a sample of them."""

from typing import Any

import torch
from torch import Tensor

from fsmt_tools.nmt import linear
from fsmt_tools.nmt.hardware import float_type
from fsmt_tools.nmt.lstm import rows_of
from fsmt_tools.text.subwords import PAD

_LOGITS_AT_ONCE = 1 << 25


def cross_entropy(
    hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, precision: str
) -> Tensor:
    """The summed loss of `targets` [tokens], padding aside, given `hidden` [tokens, size]."""
    return _OutputLoss.apply(
        hidden, weight, bias, targets, targets != PAD, precision, torch.is_grad_enabled()
    )


def sampled_cross_entropy(
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor,
    targets: Tensor,
    precision: str,
    proposal: Tensor,
    samples: int,
) -> Tensor:
    """`cross_entropy` over the batch's own targets and at least `samples` other pieces.

    The others are drawn by priority sampling on `proposal` [vocabulary], and each is weighted by
    the inverse of its chance of being drawn, so the softmax's denominator is unbiased.
    """
    size = samples + len(targets)
    if not samples or 3 * size > 2 * len(weight):
        return cross_entropy(hidden, weight, bias, targets, precision)
    proposal = proposal.index_fill(0, targets, torch.inf)
    priorities, pieces = (proposal / (1 - torch.rand_like(proposal))).topk(size + 1)
    pieces = pieces[:-1].sort().values  # [size]
    chances = (proposal[pieces] / priorities[-1]).clamp(max=1)
    corrected = bias.index_select(0, pieces) - chances.log()
    columns = torch.searchsorted(pieces, targets)
    return _OutputLoss.apply(
        hidden, rows_of(weight, pieces), corrected, columns, targets != PAD, precision, True
    )


class _OutputLoss(torch.autograd.Function):
    """Makes its gradients while the logits are at hand, a block of tokens at a time."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        bias: Tensor,
        targets: Tensor,
        real: Tensor,
        precision: str,
        differentiate: bool,
    ) -> Tensor:
        dtype = float_type(precision)
        hidden, weight = hidden.to(dtype), weight.to(dtype)
        output = linear.frozen(weight, bias, precision, pack=False)
        total = bias.new_zeros(())
        by_hidden: list[Tensor] = []
        by_weight = by_bias = None
        rows = max(1, _LOGITS_AT_ONCE // len(weight))
        blocks = (x.split(rows) for x in (hidden, targets[:, None], real[:, None]))
        for inputs, wanted, counted in zip(*blocks, strict=True):
            scores = output(inputs).float()  # [rows, pieces]
            torch.log_softmax(scores, 1, out=scores)
            correct = scores.gather(1, wanted)
            total -= (correct * counted).sum()
            if not differentiate:
                continue
            # The gradient of the logits is the softmax, less one at the target.
            errors = scores.exp_().scatter_(1, wanted, correct.expm1()).mul_(counted)
            if ctx.needs_input_grad[2]:
                by_bias = errors.sum(0) if by_bias is None else by_bias + errors.sum(0)
            errors = errors.to(dtype)
            if by_weight is not None:
                by_weight.addmm_(errors.t(), inputs)
            elif ctx.needs_input_grad[1]:
                by_weight = errors.t() @ inputs
            by_hidden.append(errors @ weight)
        ctx.by_hidden, ctx.by_weight, ctx.by_bias = by_hidden, by_weight, by_bias
        return total

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients = torch.cat(ctx.by_hidden), ctx.by_weight, ctx.by_bias
        scaled = (None if part is None else part.float().mul_(scale) for part in gradients)
        return *scaled, None, None, None, None
