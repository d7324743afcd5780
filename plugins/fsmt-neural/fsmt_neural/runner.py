"""Running a network over texts of any length, in batches with little padding."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from fsmt_neural.pretrained import Pretrained
from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt.hardware import choose_device, training_precision

_TEXTS_AT_ONCE = 8192  # a tokenizer's results take far more memory than its texts
_TOKENS_AT_ONCE = {"cpu": 1024, "cuda": 16384}
_PADDING = {"cpu": 64, "cuda": 16384}  # tokens that cost about as much as one more batch

# The network's output and the attention mask [windows, tokens] -> [windows, values]
Readout = Callable[[Any, torch.Tensor], torch.Tensor]


class Window(NamedTuple):
    """All of a text, or as much of it as the network can read at once."""

    text: int
    ids: list[int]
    share: float


class Runner:
    def __init__(
        self, model: Pretrained, device: str = "auto", precision: str = "auto", longest: int = 512
    ) -> None:
        self.device = choose_device(device)
        self.precision = training_precision(precision, self.device)
        self.network, self.tokenizer = model.network.to(self.device), model.tokenizer
        self._longest = min(longest, self.tokenizer.model_max_length)
        positions = getattr(self.network.config, "max_position_embeddings", None)
        if positions and 0 < positions < self._longest + 2:
            # RoBERTa's positions start after its padding index.
            embeddings = getattr(self.network.base_model, "embeddings", None)
            unused = getattr(embeddings, "padding_idx", -1) + 1
            self._longest = min(self._longest, positions - unused)

    def windows(self, texts: Sequence[str]) -> list[Window]:
        """Each text whole, or in equal parts that each have the text's start and end tokens."""
        encoded = self.tokenizer(
            [unicodedata.normalize("NFC", text).strip() for text in texts],
            truncation=False,
            padding=False,
            verbose=False,
            return_attention_mask=False,
            return_token_type_ids=False,
            return_special_tokens_mask=True,
        )
        windows = []
        for number, (ids, special) in enumerate(
            zip(encoded["input_ids"], encoded["special_tokens_mask"], strict=True)
        ):
            if len(ids) <= self._longest:
                windows += [Window(number, ids, 1.0)] if ids else []
                continue
            start, end = special.index(0), len(ids) - special[::-1].index(0)
            size, room = end - start, self._longest - len(ids) + end - start
            count = -(-size // room)
            for a, b in pairwise(start + size * n // count for n in range(count + 1)):
                windows.append(Window(number, ids[:start] + ids[a:b] + ids[end:], (b - a) / size))
        return windows

    def batches(self, windows: Sequence[Window]) -> Iterator[list[Window]]:
        """Windows of like length together, the longest first."""
        most, most_padding = _TOKENS_AT_ONCE[self.device.type], _PADDING[self.device.type]
        batch: list[Window] = []
        padding = 0
        for window in sorted(windows, key=lambda window: -len(window.ids)):
            width = len(batch[0].ids) if batch else 0
            padding += max(0, width - len(window.ids))
            if width * (len(batch) + 1) > most or padding > most_padding:
                yield batch
                batch, padding = [], 0
            batch.append(window)
        if batch:
            yield batch

    def forward(self, batch: Sequence[Window], readout: Readout) -> torch.Tensor:
        lengths = np.array([len(window.ids) for window in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]  # [windows, tokens]
        if self.tokenizer.padding_side == "left":
            mask = mask[:, ::-1]
        ids = np.full(mask.shape, self.network.config.pad_token_id or 0, np.int64)
        ids[mask] = [token for window in batch for token in window.ids]
        tokens, attended = (
            torch.from_numpy(array).to(self.device) for array in (ids, mask.astype(np.int64))
        )
        try:
            with torch.autocast(self.device.type, torch.bfloat16, self.precision == "bf16"):
                output = self.network(input_ids=tokens, attention_mask=attended)
        except torch.OutOfMemoryError:
            remedy = "use a smaller model, or the CPU by setting CUDA_VISIBLE_DEVICES to nothing"
            raise FsmtError("the GPU is out of memory", remedy) from None
        return readout(output, attended)

    @torch.inference_mode()
    def apply(self, texts: Sequence[str], readout: Readout, size: int) -> NDArray[np.float64]:
        """[texts, size]: the mean of the readout over each text's windows; 0 for a blank text."""
        self.network.eval()
        numbers: dict[str, int] = {}
        rows = [numbers.setdefault(text, len(numbers)) if text.strip() else -1 for text in texts]
        distinct = list(numbers)
        results = np.zeros((len(distinct) + 1, size))  # the last row is that of blank texts
        for first in range(0, len(distinct), _TEXTS_AT_ONCE):
            batches = list(self.batches(self.windows(distinct[first : first + _TEXTS_AT_ONCE])))
            # All are queued before any is fetched, so that a GPU works while the next is padded.
            outputs = [self.forward(batch, readout) for batch in batches]
            for batch, output in zip(batches, outputs, strict=True):
                shares = np.array([[window.share] for window in batch])
                owners = [first + window.text for window in batch]
                np.add.at(results, owners, output.cpu().numpy() * shares)
        if not np.isfinite(results).all():
            raise FsmtError("the model's output is not a number", "train or copy it again")
        return results[rows]
