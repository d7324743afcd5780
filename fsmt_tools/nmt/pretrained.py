"""A pretrained model, as it came or with an adapter that fsmt-train made."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from fsmt_tools import manifest, untrusted
from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt import hub
from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.nmt.shortlist import Shortlist
from fsmt_tools.nmt.stepper import Stepper
from fsmt_tools.nmt.transformer import adapter as adapters
from fsmt_tools.nmt.transformer import export
from fsmt_tools.nmt.transformer.adapter import Adapter
from fsmt_tools.nmt.transformer.cache import int8_weights
from fsmt_tools.nmt.transformer.checkpoint import Checkpoint
from fsmt_tools.nmt.transformer.graphs import suited
from fsmt_tools.nmt.transformer.stepper import TransformerStepper, for_search
from fsmt_tools.text.alphabet import Alphabet
from fsmt_tools.text.tags import BY_NAME, LEVELS, UNTAGGED
from fsmt_tools.text.tokenisers import RISKY, Tokeniser

ARCH = "adapter"
OWN_BASE = "base"  # the folder, inside a model's, of weights that were trained in full
_LONGEST = 128  # pieces; translators begin to leave clauses out not far beyond


@dataclass(frozen=True)
class Pretrained:
    checkpoint: Checkpoint
    base: dict[str, Any]  # `name`, and the hub's `revision` or a local folder's `fingerprint`
    adapter: Adapter = field(default_factory=lambda: Adapter({}))
    adapter_files: tuple[Path, ...] = ()
    tags: set[str] = field(default_factory=lambda: {UNTAGGED})

    risky = RISKY

    @classmethod
    def open(cls, name: str, tell: Callable[[str], object], revision: str = "") -> "Pretrained":
        """A Hugging Face folder, or a name on the hub with an optional `@revision`."""
        if Path(name).is_dir():
            checkpoint = Checkpoint(Path(name))
            place = {"name": str(Path(name).resolve()), "fingerprint": _fingerprint(checkpoint)}
            return cls(checkpoint, place)
        if Path(name).exists():
            raise FsmtError("no such model folder", "name the folder, not a file in it", name)
        name, _, wanted = name.partition("@")
        folder = hub.fetch(name, revision or wanted or None, tell)
        return cls(Checkpoint(folder), {"name": name, "revision": folder.name})

    @classmethod
    def load(
        cls, folder: Path, details: dict[str, Any], tell: Callable[[str], object]
    ) -> "Pretrained":
        """The model that `details`, the manifest of this folder, describe."""
        base = details["base"]
        if "revision" in base:
            if not re.fullmatch("[0-9a-f]{40}", base["revision"]):
                raise ValueError("its base model's revision is not a commit")
            model = cls(Checkpoint(hub.fetch(base["name"], base["revision"], tell)), base)
        else:
            model = cls._local_base(folder, base["name"], base["fingerprint"])
        model.vocabulary.prefix = untrusted.text("prefix", details["prefix"], 10_000)
        modules = [part for parts in model.checkpoint.shape.linears().values() for part in parts]
        return replace(
            model,
            adapter=Adapter.load(folder, details["blocks"], modules),
            adapter_files=tuple(adapters.files(folder, details["blocks"])),
            tags=stored_tags(details),
        )

    @classmethod
    def _local_base(cls, folder: Path, name: str, fingerprint: str) -> "Pretrained":
        """A folder elsewhere serves only if the adapter's maker had the same weights."""
        place = folder / untrusted.text("its base model's name", name, 4096)
        if name != OWN_BASE and not Path(name).is_absolute():
            cause = f"its base model {name} is neither its own {OWN_BASE} folder nor a full path"
            raise FsmtError(cause, "if you trust it, give the full path in model.json", folder)
        try:
            model = cls.open(str(place), bool) if place.is_dir() else None
        except FsmtError:
            if name == OWN_BASE:
                raise
            model = None  # and nothing that was read there is shown
        if not model or model.base["fingerprint"] != fingerprint:
            state = "changed" if model else "missing or damaged"
            remedy = "put it back, or name its new place in model.json"
            raise FsmtError(f"its base model {place} is {state}", remedy, folder)
        return model

    def export(self, folder: Path) -> None:
        """A Hugging Face folder inside this one for each of the model's registers."""
        if (folder / manifest.MANIFEST).exists():
            raise FsmtError("holds a model already", "choose another -o", folder)
        for name, tag in {"neutral": UNTAGGED, **BY_NAME}.items():
            if tag in self.tags:
                tensors = self.checkpoint.tensors(self.adapter, LEVELS[tag])
                export.write(folder / name, self.checkpoint, tensors)

    def details(self) -> dict[str, Any]:
        return {
            "arch": ARCH,
            "base": self.base,
            "prefix": self.vocabulary.prefix,
            "blocks": list(self.adapter.blocks),
            "tags": sorted(self.tags),
        }

    @property
    def vocabulary(self) -> Tokeniser:
        return self.checkpoint.tokeniser

    @property
    def shortlist(self) -> Shortlist | None:
        if not (pieces := self.vocabulary.target_pieces()):
            return None
        return Shortlist(torch.tensor(pieces), torch.zeros(len(self.vocabulary.pieces), 0))

    @property
    def characters(self) -> str | None:
        return self.vocabulary.alphabet

    @property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.characters, self.risky)

    @property
    def longest(self) -> int:
        """Room is left for the end, and for a translation that is longer than its source."""
        positions = self.checkpoint.shape.positions
        return min(positions - 2, 1024 if self.search.max_length else min(_LONGEST, positions // 2))

    @property
    def search(self) -> SearchSettings:
        """The checkpoint's generation settings. Its lengths count the pieces that start it off."""
        own, usual, given = self.checkpoint.generation, SearchSettings(), len(self.vocabulary.start)
        shortest = max(1, own.get("min_length", 0) - given)
        return SearchSettings(
            beam=own.get("num_beams", 4),
            length_penalty=own.get("length_penalty", usual.length_penalty),
            min_length=shortest,
            # Only a summariser's limit is meant. A translator's would cut lines short or be idle.
            max_length=own["max_length"] - given - 1
            if shortest > 1 and "max_length" in own
            else None,
            no_repeat=own.get("no_repeat_ngram_size", 0),
            positions=self.checkpoint.shape.positions - given,
        )

    def stepper(self, level: float, device: torch.device, precision: str) -> Stepper:
        """The adapter is merged in, so that it costs nothing at each step."""

        def tensors() -> Iterator[tuple[str, Tensor]]:
            return for_search(self.checkpoint.tensors(self.adapter, level))

        shape, start = self.checkpoint.shape, self.vocabulary.start
        with manifest.reporting_damage(self.checkpoint.folder):
            if precision == "int8":
                sources = [*self.checkpoint.files, *self.adapter_files]
                sources.append(self.checkpoint.folder / "config.json")
                variant = f"{level if self.adapter.blocks else 0.0:z} {self.vocabulary.rows[:4]}"
                weights = int8_weights(sources, variant, tensors)
            else:
                weights = {name: tensor.to(device) for name, tensor in tensors()}
            return suited(TransformerStepper(shape, weights, start, precision), device)


def stored_tags(details: dict[str, Any]) -> set[str]:
    tags = set(details["tags"])
    if not tags or not tags <= LEVELS.keys():
        raise ValueError("its tags are not among <F>, <I> and none")
    return tags


def _fingerprint(checkpoint: Checkpoint) -> str:
    """Of some norms, which any training in full changes, and a layer, which any adapter does."""
    shape = checkpoint.shape
    modules = [*list(shape.norms().values())[:4], *shape.linears()["decoder.0.self"]]
    with manifest.reporting_damage(checkpoint.folder):
        data = b"".join(checkpoint.read(f"{name}.weight").numpy().tobytes() for name in modules)
    return hashlib.sha256(data).hexdigest()[:16]
