"""One optimiser update, and validation: the arithmetic of training, on any device."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsmt_tools.nmt import loss
from fsmt_tools.nmt.dataset import Dataset
from fsmt_tools.nmt.origins import Network
from fsmt_tools.nmt.settings import TrainingSettings
from fsmt_tools.nmt.team import ALONE, Team
from fsmt_tools.text.subwords import PAD, START

_CPU_SAMPLES = 2048


class _Objective(nn.Module):
    """A batch's summed loss. DistributedDataParallel must see every use of a parameter."""

    def __init__(self, network: Network, precision: str, proposal: Tensor) -> None:
        super().__init__()
        self.network, self._precision, self._proposal = network, precision, proposal

    def forward(self, source: Tensor, target: Tensor, samples: int) -> Tensor:
        network, previous = self.network, F.pad(target[:, :-1], (1, 0), value=START)
        hidden = network(source, previous, self._precision).flatten(0, 1)  # [tokens, size]
        outputs = hidden, network.output_weight, network.output_bias, target.flatten()
        return loss.sampled_cross_entropy(*outputs, self._precision, self._proposal, samples)


class Updater:
    def __init__(
        self,
        network: Network,
        settings: TrainingSettings,
        frequencies: Tensor,
        tokens_a_batch: float,
        precision: str,
        team: Team = ALONE,
    ) -> None:
        """`frequencies` [vocabulary] are the smoothed counts of target pieces."""
        self.network, self._settings, self.team = network, settings, team
        self.device = device = network.output_bias.device
        cuda = device.type == "cuda"
        # A batch's pairs are all short or all long. Dividing by its own tokens would give
        # those of short sentences more weight, and teach the model to stop early.
        # A team averages its gradients, where a batch's shares should add up.
        self._scale = team.size / tokens_a_batch
        usual = _CPU_SAMPLES if device.type == "cpu" else 0
        self.samples = usual if settings.softmax_samples is None else settings.softmax_samples

        # All parameters are views of one vector, so that each pass over them is one kernel.
        parameters = list(network.parameters())
        self.weights = torch.cat([parameter.detach().flatten() for parameter in parameters])
        self.weights.grad = self._gradient = torch.zeros_like(self.weights)
        sizes = [parameter.numel() for parameter in parameters]
        views = zip(parameters, self.weights.split(sizes), self._gradient.split(sizes), strict=True)
        for parameter, weight, gradient in views:
            parameter.data, parameter.grad = weight.view_as(parameter), gradient.view_as(parameter)
        self._objective = _Objective(network, precision, (frequencies**0.75).to(device))
        self._shared_objective = team.averaging(self._objective)

        # A recorded CUDA graph can see a new rate only in a tensor on its device.
        self.rate = torch.tensor(settings.learning_rate, device=device if cuda else "cpu")
        self.summed_loss = torch.zeros((), device=device)
        self.moments: dict[str, Tensor] = {}
        if settings.optimizer == "adam":
            self.moments = {name: torch.zeros_like(self.weights) for name in ("mean", "square")}
            self.moments["steps"] = torch.zeros((), device=device)
        self._graphs: dict[tuple[int, ...], tuple[torch.cuda.CUDAGraph, list[Tensor]] | None] = {}
        self._pool = torch.cuda.graph_pool_handle() if cuda else None

    def update(self, source: Tensor, target: Tensor) -> None:
        """Learn from a batch, and add its loss to `summed_loss` without waiting for the device."""
        if not self.network.training:
            self.network.train()
        if self.device.type != "cuda" or self.team.size > 1:
            self._update(source.to(self.device), target.to(self.device))
            return
        # The kernels are tiny, and launching them would take longer than running them. So
        # batches are padded to a few shapes, and each shape's launches are recorded once.
        batch = [
            F.pad(x, (0, _rounded(x.shape[1]) - x.shape[1]), value=PAD) for x in (source, target)
        ]
        shape = (*batch[0].shape, *batch[1].shape)
        if shape not in self._graphs:  # the first run of a shape warms its kernels up
            self._graphs[shape] = None
            self._update(*(x.to(self.device) for x in batch))
            return
        graph, inputs = self._graphs[shape] = self._graphs[shape] or self._record(batch)
        for fixed, x in zip(inputs, batch, strict=True):
            fixed.copy_(x.pin_memory(), non_blocking=True)
        graph.replay()

    def _record(self, batch: list[Tensor]) -> tuple[torch.cuda.CUDAGraph, list[Tensor]]:
        graph, inputs = torch.cuda.CUDAGraph(), [x.to(self.device) for x in batch]
        with torch.cuda.graph(graph, self._pool):
            self._update(*inputs)
        return graph, inputs

    def _update(self, source: Tensor, target: Tensor) -> None:
        self._gradient.zero_()
        total = self._shared_objective(source, target, self.samples)
        (total * self._scale).backward()
        self.summed_loss += total.detach()
        norm = self._gradient.dot(self._gradient).sqrt()
        excess = (norm / (self._settings.clip_norm or math.inf)).clamp(min=1)
        if not self.moments:
            self.weights -= self._gradient * (self.rate / excess)
            return
        self.moments["steps"] += 1
        # The kernel behind torch.optim.Adam(fused=True), whose import alone takes seconds.
        torch._fused_adam_(
            [self.weights],
            [self._gradient],
            [self.moments["mean"]],
            [self.moments["square"]],
            [],
            [self.moments["steps"]],
            lr=self.rate if self.rate.is_cuda else float(self.rate),
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
            grad_scale=excess,
        )

    @torch.no_grad()
    def perplexity(self, data: Dataset) -> float:
        """Always over the whole vocabulary."""
        self.network.eval()
        total = torch.zeros((), device=self.device)
        size = (256 if self.device.type == "cuda" else 64) * self.team.size
        for pairs in data.batches(size, 0, 0, self.team.rank, self.team.size):
            source, target = (torch.from_numpy(x).to(self.device) for x in data.padded(pairs))
            total += self._objective(source, target, 0)
        mean = self.team.sum(float(total)) / int(np.sum(data.lengths[:, 1]))
        return float(torch.tensor(mean, dtype=torch.float64).exp())  # which may be infinite


def _rounded(length: int) -> int:
    """Up to the next of 4, 8, 12, 16, 24, 32, 48, 64, 96..."""
    unit = max(4, 1 << max(0, (length - 1).bit_length() - 2))
    return -(-length // unit) * unit
