"""Where a run's network comes from, and so what it reads and how it is stored."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from torch import Tensor

from fsmt_tools import manifest
from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt import pretrained
from fsmt_tools.nmt.dataset import Dataset, Pair
from fsmt_tools.nmt.lstm import LstmNetwork
from fsmt_tools.nmt.model import FORMAT, KIND, Model, open_vocabulary
from fsmt_tools.nmt.pretrained import Pretrained
from fsmt_tools.nmt.settings import AdapterSettings, LstmSettings, TransformerSettings
from fsmt_tools.nmt.shortlist import Shortlist
from fsmt_tools.nmt.transformer import export
from fsmt_tools.nmt.transformer.adapter import BLOCKS
from fsmt_tools.nmt.transformer.network import TransformerNetwork, own_shape, random_weights
from fsmt_tools.text.sentences import split_sentences
from fsmt_tools.text.spans import mask_pair
from fsmt_tools.text.subwords import Subwords
from fsmt_tools.text.tags import FORMAL, INFORMAL, UNTAGGED
from fsmt_tools.text.vocabulary import Vocabulary

Network = LstmNetwork | TransformerNetwork
Passes = Callable[[], Iterable[Pair]]  # each call reads the same sample of pairs again


@dataclass(frozen=True)
class Learnt:
    """What a model's folder records of its training."""

    data: Dataset
    tags: set[str]
    characters: str
    record: dict[str, object]


class Origin(Protocol):
    def identity(self) -> dict[str, Any]:
        """Whatever must not change when a run is resumed."""

    def prepare(self, state: Path, pairs: Passes, size: int) -> None:
        """Keep in `state` whatever is learnt from the untagged pairs before training."""

    def vocabulary(self, state: Path) -> Vocabulary: ...

    def examples(self, source: str, target: str, training: bool) -> Iterable[Pair]:
        """An untagged pair, in the form that the model will meet in use."""

    def network(self, frequencies: Tensor, tags: set[str]) -> Network: ...

    def save(self, folder: Path, state: Path, network: Network, learnt: Learnt) -> None: ...


@dataclass(frozen=True)
class OwnNetwork:
    """One of this toolbox's networks: new, or with the weights of an earlier model."""

    settings: LstmSettings | TransformerSettings
    subwords: Subwords | None = None  # None: learn them
    moses: tuple[str, ...] = ()  # the source's and the target's language, to apply Moses's steps
    earlier: Model | None = None

    def identity(self) -> dict[str, Any]:
        weights = self.earlier and sum(float(w.sum()) for w in self.earlier.weights.values())
        return {
            "arch": self.settings.arch,
            "bpe": self.subwords and hashlib.sha256(self.subwords.model).hexdigest(),
            "moses": list(self.moses),
            "init": weights and f"{weights:.3g}",
            **asdict(self.settings),
        }

    def prepare(self, state: Path, pairs: Passes, size: int) -> None:
        texts = (text for pair in pairs() for text in pair)
        if self.moses and not self.earlier:
            from fsmt_tools.text.preprocessed import Steps  # sacremoses is slow to import

            steps = Steps.learn(self.moses, pairs())
            steps.save(state)
            texts = (t for a, b in pairs() for t in (steps.source.apply(a), steps.target.apply(b)))
        (self.subwords or Subwords.learn(texts, size)).store(state)

    def vocabulary(self, state: Path) -> Subwords:
        return open_vocabulary(state, self.moses)

    def examples(self, source: str, target: str, training: bool) -> Iterable[Pair]:
        return [mask_pair(source, target) if training else (source, target)]

    def network(self, frequencies: Tensor, tags: set[str]) -> Network:
        if self.earlier:
            return self.earlier.network()
        if isinstance(self.settings, TransformerSettings):
            shape = own_shape(len(frequencies), self.settings)
            weights = random_weights(shape, self.settings.feed_size, frequencies)
            return TransformerNetwork(shape, weights, dropout=self.settings.dropout)
        network = LstmNetwork(len(frequencies), self.settings)
        network.initialise(frequencies)
        return network

    def save(self, folder: Path, state: Path, network: Network, learnt: Learnt) -> None:
        vocabulary = self.vocabulary(state)
        model = Model(
            self.settings,
            network.state_dict() if isinstance(network, LstmNetwork) else network.tensors(),
            vocabulary,
            Shortlist.learn(learnt.data, len(vocabulary.pieces)),
            learnt.tags,
            learnt.characters,
            int(learnt.data.lengths[:, 0].max()),
        )
        if earlier := self.earlier:  # which knows more than the new data shows
            model = replace(
                model,
                shortlist=model.shortlist.joined(earlier.shortlist),
                tags=model.tags | earlier.tags,
                characters="".join(sorted({*model.characters, *earlier.characters})),
                longest=max(model.longest, earlier.longest),
            )
        model.save(folder, learnt.record)


class FineTuning:
    def __init__(self, model: Pretrained, settings: AdapterSettings) -> None:
        self._model, self._settings, self._alphabet = model, settings, model.alphabet

    def identity(self) -> dict[str, Any]:
        adapter = [hashlib.sha256(f.read_bytes()).hexdigest() for f in self._model.adapter_files]
        own = {"init": [self._model.base, adapter], "prefix": self._model.vocabulary.prefix}
        return own | asdict(self._settings)

    def prepare(self, state: Path, pairs: Passes, size: int) -> None:
        """The vocabulary is the base model's."""

    def vocabulary(self, state: Path) -> Vocabulary:
        return self._model.vocabulary

    def examples(self, source: str, target: str, training: bool) -> Iterator[Pair]:
        """Sentence by sentence, as lines are translated, where the two sides plainly agree."""
        sides = [split_sentences(text)[::2] for text in (source, target)]
        pairs = list(zip(*sides, strict=False))
        ratio = len(target) / len(source)
        if len(sides[0]) != len(sides[1]) or not all(
            abs(len(t) - ratio * len(s)) < 12 + 0.4 * len(t) for s, t in pairs
        ):
            pairs = [(source, target)]
        for one, other in pairs:
            masked = mask_pair(one, other, self._alphabet.unreadable(one), names_only=True)
            yield self._alphabet.respell(masked[0])[0], self._alphabet.respell(masked[1])[0]

    def network(self, frequencies: Tensor, tags: set[str]) -> Network:
        model, own = self._model, self._settings
        if own.registers_only and tags == {UNTAGGED}:
            raise FsmtError("--registers-only has no tagged pairs", "tag them with fsmt-tag")
        wanted = (
            own.rank * (not own.registers_only),
            own.register_rank * (FORMAL in tags),
            own.register_rank * (INFORMAL in tags),
        )
        ranks = [
            model.adapter.rank(name) or rank for name, rank in zip(BLOCKS, wanted, strict=True)
        ]
        network = TransformerNetwork(
            model.checkpoint.shape,
            # Trained in full, the weights themselves take the place of the shared block.
            dict(model.checkpoint.tensors(None if own.lora else model.adapter)),
            start=model.vocabulary.start,
            frozen=own.lora,
            ranks=(ranks[0] * own.lora, *ranks[1:]),
            registers_only=own.registers_only,
            dropout=own.dropout,
        )
        if model.adapter_files:
            with manifest.reporting_damage(model.adapter_files[0].parent):
                network.resume(model.adapter)
        return network

    def save(self, folder: Path, state: Path, network: Network, learnt: Learnt) -> None:
        assert isinstance(network, TransformerNetwork)
        tags = self._model.tags | learnt.tags | {UNTAGGED}
        model = replace(self._model, adapter=network.adapter(), tags=tags)
        details: dict[str, Any] = model.details() | {"training": learnt.record}
        with manifest.publishing(folder, KIND, FORMAT, details):
            if not self._settings.lora:
                own = folder / pretrained.OWN_BASE
                export.write(own, model.checkpoint, network.tensors().items())
                details["base"] = Pretrained.open(str(own), bool).base | {"name": own.name}
            model.adapter.save(folder, details["base"]["name"], details["base"].get("revision"))
