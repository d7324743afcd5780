"""Raw lines to raw translations."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt import hardware
from fsmt_tools.nmt.model import Model, load_model
from fsmt_tools.nmt.pretrained import Pretrained
from fsmt_tools.nmt.search import Hook, Hypothesis, beam_search
from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.nmt.shortlist import Chooser
from fsmt_tools.nmt.stepper import Ensemble, Stepper
from fsmt_tools.text.alphabet import Alphabet
from fsmt_tools.text.segments import Segment, Segmenter
from fsmt_tools.text.subwords import END, PAD
from fsmt_tools.text.tags import FORMAL, INFORMAL, UNTAGGED, describe, split_tag

_LEVELS = {INFORMAL: -1.0, UNTAGGED: 0.0, FORMAL: 1.0}
_PRUNE = 4.0


class Source(NamedTuple):
    level: float  # at which an adapter is applied
    pieces: tuple[int, ...]


Plan = list[str | tuple[Segment, Source]]


class Translation(NamedTuple):
    text: str
    log_probability: float
    length: int  # in pieces
    score: float  # the mean of its segments' length-normalised log probabilities


class Translator:
    def __init__(
        self,
        models: Sequence[Model | Pretrained | Path | str],
        search: SearchSettings | None = None,
        *,
        device: str = "auto",
        precision: str = "auto",
        shortlist: bool | None = None,
        split: bool = True,
        batch_size: int | None = None,
        hooks: Sequence[Hook] = (),
    ) -> None:
        """Several models make an ensemble. Asking for fp32 turns the short cuts off by default."""
        self._models = [load_model(m) if isinstance(m, Path | str) else m for m in models]
        first, self._hooks = self._models[0], hooks
        self._device = hardware.choose_device(device)
        on_cpu = self._device.type == "cpu"
        self.precision = hardware.decoding_precision(precision, self._device)
        self.vocabulary = first.vocabulary
        for number, model in enumerate(self._models[1:], 2):
            if model.vocabulary != self.vocabulary:
                cause = f"the vocabulary or prefix of model {number} differs from the first's"
                raise FsmtError(cause, "train an ensemble's models with the same --bpe or --init")
        self.tags = set.intersection(*(model.tags for model in self._models))
        if not self.tags:
            raise FsmtError("the models have no tag in common", "combine models tagged alike")

        hurried, search = on_cpu and precision != "fp32", search or first.search
        if search.prune is None and hurried and first.takes_levels and search.nbest == 1:
            search = replace(search, prune=_PRUNE)
        self._search = search
        self._stepper = lru_cache(3)(self._make_stepper)
        shortlists = [m.shortlist for m in self._models if m.shortlist]
        wanted = hurried if shortlist is None else shortlist
        self._choose = Chooser(self.vocabulary, shortlists if wanted else [])
        alphabets = [set(model.characters) for model in self._models if model.characters]
        self._segment = Segmenter(
            Alphabet("".join(set.intersection(*alphabets)) if alphabets else None, first.risky),
            lambda text: len(self.vocabulary.encode(text)),
            min(model.longest for model in self._models),
            split,
        )
        beam = max(search.beam, search.nbest)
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

        # Each distinct segment is searched once, beside others of its level and length.
        distinct = {part[1] for plan in plans for part in plan if not isinstance(part, str)}
        ordered = sorted(distinct, key=lambda source: (source.level, len(source.pieces), source))
        found: dict[Source, list[Hypothesis]] = {}
        for level, group in groupby(ordered, lambda source: source.level):
            sources = list(group)
            for start in range(0, len(sources), self._batch_size):
                batch = sources[start : start + self._batch_size]
                padded = pad_sequence([torch.tensor(source.pieces) for source in batch], True, PAD)
                choices = self._choose(padded, self._device)
                results = beam_search(
                    self._stepper(level),
                    padded.to(self._device),
                    choices,
                    self._search,
                    self._hooks,
                )
                found.update(zip(batch, results, strict=True))
                advance(len(lines) * len(batch) / len(ordered))
        return [self._assemble(plan, found) for plan in plans]

    def _make_stepper(self, level: float) -> Stepper:
        members = [model.stepper(level, self._device, self.precision) for model in self._models]
        return members[0] if len(members) == 1 else Ensemble(members)

    def _plan(self, line: str, default: str) -> Plan:
        tag, text = split_tag(line)
        if tag and default and tag != default:
            cause = f"the line is tagged {tag}, but {default} was asked for"
            raise FsmtError(cause, "leave out --formality, or retag the lines with fsmt-tag")
        tag, parts = tag or default, self._segment(text)
        if tag or any(isinstance(part, Segment) for part in parts):
            self.check_tag(tag)
        level, tag = (_LEVELS[tag], UNTAGGED) if self._models[0].takes_levels else (0.0, tag)
        return [
            part
            if isinstance(part, str)
            else (part, Source(level, (*self.vocabulary.encode(part.masked.text, tag), END)))
            for part in parts
        ]

    def _assemble(self, plan: Plan, found: dict[Source, list[Hypothesis]]) -> list[Translation]:
        """The best combinations of the segments' hypotheses."""
        size = sum(len(part[1].pieces) for part in plan if not isinstance(part, str))
        best = [Translation("", 0.0, 0, 0.0)]
        for part in plan:
            if isinstance(part, str):
                best = [line._replace(text=line.text + part) for line in best]
                continue
            segment, source = part
            options: dict[str, Hypothesis] = {}
            # If hooks forbade every ending, the segment is copied.
            for hypothesis in found[source] or [Hypothesis([], 0.0, 0.0)]:
                text = segment.restore(self.vocabulary.decode(hypothesis.pieces))
                options.setdefault(text, hypothesis)
            longer = (
                Translation(
                    line.text + text,
                    line.log_probability + hypothesis.total,
                    line.length + len(hypothesis.pieces),
                    line.score + hypothesis.score * len(source.pieces) / size,
                )
                for line in best
                for text, hypothesis in options.items()
            )
            best = heapq.nlargest(self._search.nbest, longer, key=lambda line: line.score)
        return best
