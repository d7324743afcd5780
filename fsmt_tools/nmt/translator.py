"""Raw lines to raw translations."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, zip_longest
from pathlib import Path
from typing import NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.scorer import Scorer
from fsmt_tools.nmt import hardware, threads
from fsmt_tools.nmt.model import Model, load_model
from fsmt_tools.nmt.pretrained import Pretrained
from fsmt_tools.nmt.registers import Registers
from fsmt_tools.nmt.search import Hook, Hypothesis, beam_search, rescore
from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.nmt.shortlist import Chooser
from fsmt_tools.nmt.steering import Steering
from fsmt_tools.nmt.stepper import Stepper
from fsmt_tools.text.alphabet import Alphabet
from fsmt_tools.text.segments import Segment, Segmenter
from fsmt_tools.text.subwords import END, PAD
from fsmt_tools.text.tags import LEVELS, UNTAGGED, split_tag

_PRUNE = 1.5
_FEW = 8  # sentences, whose steps are mostly the reading of the weights


class Source(NamedTuple):
    level: float
    pieces: tuple[int, ...]


class Plan(NamedTuple):
    level: float
    parts: list[Segment | str]


Found = dict[tuple[float, str], tuple[Source, list[Hypothesis]]]  # by level and segment text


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
        scorer: Scorer | None = None,
        strength: float = 1.0,
        rewriting: bool = False,
        two_pass: bool = False,
    ) -> None:
        """Several models make an ensemble. Asking for fp32 turns the short cuts off by default.

        A `scorer` steers the search wherever a level is asked for. When `rewriting` text within
        a language, a formal version loses its shouting. With `two_pass`, a register is a rewrite of
        the neutral translation, which needs a model that can do both.
        """
        loaded = [load_model(m) if isinstance(m, Path | str) else m for m in models]
        first, self._hooks, self._rewriting = loaded[0], hooks, rewriting
        self._scorer, self._strength = scorer if strength else None, strength
        self._two_pass = two_pass and not rewriting
        self._device = hardware.choose_device(device)
        on_cpu = self._device.type == "cpu"
        self.precision = hardware.decoding_precision(precision, self._device)
        self.vocabulary = first.vocabulary
        for number, model in enumerate(loaded[1:], 2):
            if model.vocabulary != self.vocabulary:
                cause = f"the vocabulary or prefix of model {number} differs from the first's"
                raise FsmtError(cause, "train an ensemble's models with the same --bpe or --init")
        self.registers = Registers(loaded, self._device, self.precision)

        hurried, search = on_cpu and precision != "fp32", search or first.search
        usual = search.nbest == 1 and search.length_penalty <= 1 and isinstance(first, Pretrained)
        if search.prune is None and hurried and usual:
            search = replace(search, prune=_PRUNE)
        self._search = search
        shortlists = [model.shortlist for model in loaded if model.shortlist]
        wanted = hurried and not self._scorer if shortlist is None else shortlist
        self._choose = Chooser(self.vocabulary, shortlists if wanted else [])
        alphabets = [set(model.characters) for model in loaded if model.characters]
        self._segment = Segmenter(
            Alphabet("".join(set.intersection(*alphabets)) if alphabets else None, first.risky),
            lambda text: len(self.vocabulary.encode(text)),
            min(model.longest for model in loaded),
            split,
        )
        beam = max(search.beam, search.nbest)
        # Hooks and scorers need not be safe in threads.
        self._workers = threads.searches() if on_cpu and not (hooks or self._scorer) else 1
        rows = 2560 if not on_cpu else 384 if search.prune else 192
        if isinstance(first, Pretrained) and self.precision != "int8":  # whose caches are large
            rows //= min(2, self._workers)
        self._batch_size = batch_size or max(1, rows // beam)
        self._batch_pieces = self._batch_size * (
            1 << 20 if batch_size else 15 if search.prune else 32
        )

    def translate(
        self,
        lines: Sequence[str],
        tag: str = UNTAGGED,
        advance: Callable[[float], object] = bool,
        *,
        level: float | None = None,
        diverse: bool = False,
    ) -> list[list[Translation]]:
        """Each line's best translations, best first, under its own tag or else under `tag`.

        A `level` from -1 to 1 takes the place of tags. `diverse` lists draw on three levels.
        Errors carry the line's number in `lines`. `advance` hears how many lines' worth is done.
        """
        plans = []
        for number, line in enumerate(lines, 1):
            try:
                plans.append(self._plan(line, tag, 0.0 if diverse else level))
            except FsmtError as error:
                raise FsmtError(error.cause, error.remedy, line=number) from None
        if diverse:
            return self._diverse(plans, advance)
        found = self._find(plans, self._search, level is not None, advance)
        return [self._assemble(plan, found) for plan in plans]

    def _plan(self, line: str, default: str, level: float | None) -> Plan:
        tag, text = split_tag(line)
        if tag and level is not None:
            cause = f"the line is tagged {tag}, but the level is chosen by --level or --diverse"
            raise FsmtError(cause, "give lines without tags")
        if tag and default and tag != default:
            cause = f"the line is tagged {tag}, but {default} was asked for"
            raise FsmtError(cause, "leave out --formality, or retag the lines with fsmt-tag")
        tag, parts = tag or default, self._segment(text)
        if level is None and (tag or any(isinstance(part, Segment) for part in parts)):
            self.registers.check(tag)
        return Plan(LEVELS[tag] if level is None else level, parts)

    def _source(self, level: float, text: str) -> Source:
        return Source(level, (*self.vocabulary.encode(text, self.registers.tag(level)), END))

    def _batches(self, sources: Iterable[Source]) -> Iterator[list[Source]]:
        """Each distinct source once, beside others of its level and length."""
        ordered = sorted(set(sources), key=lambda one: (one.level, len(one.pieces), one.pieces))
        for _, group in groupby(ordered, lambda source: source.level):
            alike = list(group)
            while alike:  # from the longest, whose caches bound the batch
                size = min(self._batch_size, max(1, self._batch_pieces // len(alike[-1].pieces)))
                alike, batch = alike[:-size], alike[-size:]
                yield batch

    def _find(
        self,
        plans: list[Plan],
        search: SearchSettings,
        steered: bool,
        advance: Callable[[float], object],
    ) -> Found:
        sources = {
            (level, part.masked.text): self._source(level, part.masked.text)
            for level, parts in plans
            for part in parts
            if isinstance(part, Segment)
        }
        styled = [key for key in sources if key[0] and self._two_pass]
        neutral = {key: self._source(0.0, key[1]) for key in styled}
        share = len(plans) / max(1, len(sources) + len(neutral))
        plain = replace(search, nbest=1)
        drafts = self._run(neutral.values(), plain, False, lambda done: advance(done * share))
        for key, source in neutral.items():
            if drafts[source]:
                sources[key] = self._source(
                    key[0], self.vocabulary.decode(drafts[source][0].pieces)
                )
        results = self._run(sources.values(), search, steered, lambda done: advance(done * share))
        return {key: (source, results[source]) for key, source in sources.items()}

    def _run(
        self,
        sources: Iterable[Source],
        search: SearchSettings,
        steered: bool,
        advance: Callable[[int], object],
    ) -> dict[Source, list[Hypothesis]]:
        results: dict[Source, list[Hypothesis]] = {}
        for level, group in groupby(self._batches(sources), lambda batch: batch[0].level):
            run = partial(self._search_batch, self.registers.stepper(level), search, steered)
            for found in threads.each(run, list(group), self._workers):
                results.update(found)
                advance(len(found))
        return results

    def _search_batch(
        self, stepper: Stepper, search: SearchSettings, steered: bool, batch: list[Source]
    ) -> dict[Source, list[Hypothesis]]:
        level, steering, padded = batch[0].level, None, _padded(batch)
        if steered and level and self._scorer:
            steering = Steering(self._scorer, self.vocabulary.decode, level, self._strength)
        with threads.products_only() if len(batch) <= _FEW else nullcontext():
            choices, padded = self._choose(padded, self._device), padded.to(self._device)
            lists = beam_search(stepper, padded, choices, search, self._hooks, steering)
        return dict(zip(batch, lists, strict=True))

    def _diverse(
        self, plans: list[Plan], advance: Callable[[float], object]
    ) -> list[list[Translation]]:
        """Lists drawn in turn from three levels, and all scored by the neutral model."""
        count = self._search.nbest
        # The levels agree on some, so each gives more than its third.
        search = replace(self._search, nbest=-(-count // 2))
        variants = [[plan._replace(level=level) for plan in plans] for level in (0.0, 1.0, -1.0)]
        found = self._find(list(chain(*variants)), search, True, lambda done: advance(done / 3))

        neutral = {text: source for (level, text), (source, _) in found.items() if not level}
        wanted: dict[Source, dict[tuple[int, ...], Hypothesis]] = {}
        for (_, text), (_, hypotheses) in found.items():
            wanted.setdefault(neutral[text], {}).update((tuple(h.pieces), h) for h in hypotheses)
        for batch in self._batches(wanted):
            padded = _padded(batch)
            targets = [list(map(list, wanted[source])) for source in batch]
            choices = Chooser(self.vocabulary, [])(padded, self._device)
            padded = padded.to(self._device)
            lists = rescore(self.registers.stepper(0.0), padded, choices, targets, search)
            for source, scored in zip(batch, lists, strict=True):
                wanted[source] = {tuple(h.pieces): h for h in scored}
        for (level, text), (_, hypotheses) in found.items():
            source = neutral[text]
            found[level, text] = source, [wanted[source][tuple(h.pieces)] for h in hypotheses]

        def merged(versions: tuple[Plan, ...]) -> list[Translation]:
            turns = zip_longest(*(self._assemble(plan, found, ranked=True) for plan in versions))
            distinct = {line.text: line for line in filter(None, chain(*turns))}
            return sorted(list(distinct.values())[:count], key=lambda line: -line.score)

        return list(map(merged, zip(*variants, strict=True)))

    def _assemble(self, plan: Plan, found: Found, ranked: bool = False) -> list[Translation]:
        """The best combinations of the segments' hypotheses: by score, or by their ranks."""
        segments = [part for part in plan.parts if isinstance(part, Segment)]
        size = sum(len(found[plan.level, part.masked.text][0].pieces) for part in segments)
        best = [(0.0, Translation("", 0.0, 0, 0.0))]
        for part in plan.parts:
            if isinstance(part, str):
                best = [(merit, line._replace(text=line.text + part)) for merit, line in best]
                continue
            source, hypotheses = found[plan.level, part.masked.text]
            share, calm = len(source.pieces) / size, self._rewriting and plan.level > 0
            options: dict[str, Hypothesis] = {}
            # If hooks forbade every ending, the segment is copied.
            for hypothesis in hypotheses or [Hypothesis([], 0.0, 0.0)]:
                text = part.restore(self.vocabulary.decode(hypothesis.pieces), calm)
                options.setdefault(text, hypothesis)
            longer = (
                (
                    merit + (-rank if ranked else hypothesis.score * share),
                    Translation(
                        line.text + text,
                        line.log_probability + hypothesis.total,
                        line.length + len(hypothesis.pieces),
                        line.score + hypothesis.score * share,
                    ),
                )
                for merit, line in best
                for rank, (text, hypothesis) in enumerate(options.items())
            )
            best = heapq.nlargest(self._search.nbest, longer, key=lambda entry: entry[0])
        return [line for _, line in best]


def _padded(batch: list[Source]) -> torch.Tensor:
    return pad_sequence([torch.tensor(source.pieces) for source in batch], True, PAD)
