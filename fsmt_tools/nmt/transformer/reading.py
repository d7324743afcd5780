"""One step's attention to cached keys and values.

Each head of each hypothesis makes two products of a vector with a small matrix, for which a
processor's BLAS spends longer copying than multiplying. Such a product is a weighted sum of the
matrix's rows, which is what `embedding_bag` does, in place and for the live hypotheses alone.
"""

import torch
from torch import Tensor

# Keys [sentences, heads, size, slots] and values [sentences, heads, slots, size].
Cache = list[Tensor]


class Reading:
    """Serves every layer whose cache has the shape of `like`."""

    def __init__(self, like: Cache, owners: Tensor, bias: Tensor, scale: float) -> None:
        """`owners` [rows] are the hypotheses' sentences. `bias` is [rows, heads or 1, slots]."""
        _, heads, self._size, self._slots = like[0].shape
        self._bias, self._scale = bias, scale
        self._shape = len(owners), heads, self._slots
        matrices = (owners[:, None] * heads + torch.arange(heads, device=owners.device)).view(-1, 1)
        self._keys, self._values = _bags(matrices, self._size), _bags(matrices, self._slots)

    def __call__(self, query: Tensor, cache: Cache) -> Tensor:
        """[rows, heads * size], in and out."""
        energies = _sums(cache[0].view(-1, self._slots), *self._keys, query).view(self._shape)
        weights = torch.add(self._bias, energies, alpha=self._scale).softmax(-1).to(query.dtype)
        return _sums(cache[1].view(-1, self._size), *self._values, weights).view(query.shape)


class GridReading:
    """The same for all hypotheses of all sentences, by the batched products that suit a GPU."""

    def __init__(self, like: Cache, _owners: Tensor, bias: Tensor, scale: float) -> None:
        sentences, heads, size, _ = like[0].shape
        self._shape, self._scale = (sentences, -1, heads, size), scale
        self._bias = bias.unflatten(0, (sentences, -1)).transpose(1, 2)

    def __call__(self, query: Tensor, cache: Cache) -> Tensor:
        energies = query.view(self._shape).transpose(1, 2) @ cache[0]
        weights = torch.add(self._bias, energies, alpha=self._scale).softmax(-1).to(query.dtype)
        return (weights @ cache[1]).transpose(1, 2).reshape(query.shape)


def _bags(matrices: Tensor, height: int) -> tuple[Tensor, Tensor]:
    """The rows of these matrices [bags, 1] in a stack of them, and where each bag starts."""
    rows = matrices.int() * height + torch.arange(height, dtype=torch.int32, device=matrices.device)
    starts = torch.arange(0, rows.numel() + 1, height, dtype=torch.int32, device=matrices.device)
    return rows.view(-1), starts


def _sums(table: Tensor, rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    return torch.embedding_bag(table, rows, starts, False, 0, False, weights.view(-1), True)[0]
