"""Raw lines to raw translations."""

import heapq
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt import hardware
from fsmt_tools.nmt.lstm import LstmStepper
from fsmt_tools.nmt.model import Model
from fsmt_tools.nmt.search import Hook, Hypothesis, beam_search
from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.nmt.shortlist import Chooser
from fsmt_tools.nmt.stepper import Ensemble, Stepper
from fsmt_tools.text.segments import Segment, Segmenter
from fsmt_tools.text.subwords import END, PAD
from fsmt_tools.text.tags import UNTAGGED, describe, split_tag

_SHORTEST_LIMIT = 32  # even a model of short sentences does better whole than on fragments

Source = tuple[int, ...]


class Translation(NamedTuple):
    text: str
    log_probability: float
    length: int  # in pieces
    score: float  # the mean of its segments' length-normalised log probabilities


class Translator:
    def __init__(
        self,
        folders: Sequence[Path | str],
        search: SearchSettings | None = None,
        *,
        device: str = "auto",
        precision: str = "auto",
        shortlist: bool | None = None,
        split: bool = True,
        batch_size: int | None = None,
        hooks: Sequence[Hook] = (),
    ) -> None:
        """Several folders make an ensemble. Asking for fp32 turns the shortlist off by default."""
        self._search, self._hooks = search or SearchSettings(), hooks
        self._device = hardware.choose_device(device)
        on_cpu = self._device.type == "cpu"
        self.precision = hardware.decoding_precision(precision, self._device)
        models = [Model.load(Path(folder)) for folder in folders]
        self.subwords = models[0].subwords
        for folder, model in zip(folders, models, strict=True):
            if model.subwords.pieces != self.subwords.pieces:
                cause = f"its vocabulary differs from that of {folders[0]}"
                raise FsmtError(cause, "train an ensemble's models with the same --bpe", folder)
        self.tags = set.intersection(*(model.tags for model in models))
        if not self.tags:
            raise FsmtError("the models have no tag in common", "combine models tagged alike")

        steppers = [LstmStepper(m.network.to(self._device), self.precision) for m in models]
        self._stepper: Stepper = steppers[0] if len(steppers) == 1 else Ensemble(steppers)
        if shortlist is None:
            shortlist = on_cpu and precision != "fp32"
        self._choose = Chooser(self.subwords, [model.shortlist for model in models if shortlist])
        self._segment = Segmenter(
            "".join(set.intersection(*(set(model.alphabet) for model in models))),
            lambda text: len(self.subwords.encode(text)),
            max(_SHORTEST_LIMIT, min(model.longest for model in models)),
            split,
        )
        beam = max(self._search.beam, self._search.nbest)
        self._batch_size = batch_size or max(1, (192 if on_cpu else 2560) // beam)

    def check_tag(self, tag: str) -> None:
        if tag not in self.tags:
            cause = f"the model was trained on {describe(self.tags)} lines, not {describe({tag})}"
            remedy = "pass --formality, or tag the lines with fsmt-tag"
            if tag:
                remedy = "leave the tag or --formality out" if UNTAGGED in self.tags else "use that"
            raise FsmtError(cause, remedy)

    def translate(
        self, lines: Sequence[str], tag: str = UNTAGGED, advance: Callable[[float], object] = bool
    ) -> list[list[Translation]]:
        """Each line's best translations, best first, under its own tag or else under `tag`.

        Errors carry the line's number in `lines`. `advance` hears how many lines' worth is done.
        """
        plans = []
        for number, line in enumerate(lines, 1):
            try:
                plans.append(self._plan(line, tag))
            except FsmtError as error:
                raise FsmtError(error.cause, error.remedy, line=number) from None

        # Each distinct segment is searched once, beside others of its length.
        sources = sorted({source for plan in plans for _, source in plan if source}, key=len)
        found: dict[Source, list[Hypothesis]] = {}
        for start in range(0, len(sources), self._batch_size):
            batch = sources[start : start + self._batch_size]
            padded = pad_sequence([torch.tensor(source) for source in batch], True, PAD)
            choices = self._choose(padded, self._device)
            results = beam_search(
                self._stepper, padded.to(self._device), choices, self._search, self._hooks
            )
            found.update(zip(batch, results, strict=True))
            advance(len(lines) * len(batch) / len(sources))
        return [self._assemble(plan, found) for plan in plans]

    def _plan(self, line: str, default: str) -> list[tuple[Segment | str, Source]]:
        tag, text = split_tag(line)
        if tag and default and tag != default:
            cause = f"the line is tagged {tag}, but {default} was asked for"
            raise FsmtError(cause, "leave out --formality, or retag the lines with fsmt-tag")
        tag, parts = tag or default, self._segment(text)
        if tag or any(isinstance(part, Segment) for part in parts):
            self.check_tag(tag)
        return [
            (
                part,
                ()
                if isinstance(part, str)
                else (*self.subwords.encode(part.masked.text, tag), END),
            )
            for part in parts
        ]

    def _assemble(
        self, plan: list[tuple[Segment | str, Source]], found: dict[Source, list[Hypothesis]]
    ) -> list[Translation]:
        """The best combinations of the segments' hypotheses."""
        size = sum(len(source) for _, source in plan)
        best = [Translation("", 0.0, 0, 0.0)]
        for part, source in plan:
            if isinstance(part, str):
                best = [line._replace(text=line.text + part) for line in best]
                continue
            options: dict[str, Hypothesis] = {}
            # If hooks forbade every ending, the segment is copied.
            for hypothesis in found[source] or [Hypothesis([], 0.0, 0.0)]:
                options.setdefault(
                    part.restore(self.subwords.decode(hypothesis.pieces)), hypothesis
                )
            longer = (
                Translation(
                    line.text + text,
                    line.log_probability + hypothesis.total,
                    line.length + len(hypothesis.pieces),
                    line.score + hypothesis.score * len(source) / size,
                )
                for line in best
                for text, hypothesis in options.items()
            )
            best = heapq.nlargest(self._search.nbest, longer, key=lambda line: line.score)
        return best
