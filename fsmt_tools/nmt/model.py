"""A model trained from nothing, its self-contained folder, and opening a model of any kind."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from fsmt_tools import manifest, untrusted
from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt import pretrained
from fsmt_tools.nmt.lstm import LstmNetwork, LstmStepper
from fsmt_tools.nmt.pretrained import Pretrained
from fsmt_tools.nmt.settings import ARCHITECTURES, LstmSettings, SearchSettings, TransformerSettings
from fsmt_tools.nmt.shortlist import Shortlist
from fsmt_tools.nmt.stepper import Stepper
from fsmt_tools.nmt.tensors import write_tensors
from fsmt_tools.nmt.transformer.graphs import suited
from fsmt_tools.nmt.transformer.network import TransformerNetwork, own_shape
from fsmt_tools.nmt.transformer.shape import MOST_LAYERS
from fsmt_tools.nmt.transformer.stepper import TransformerStepper, for_search
from fsmt_tools.text.subwords import START, Subwords

KIND, FORMAT = "translation", 1
_WEIGHTS, _SHORTLIST = "weights.safetensors", "shortlist.safetensors"
_SHORTEST_LIMIT = 32  # even a model of short sentences does better whole than on fragments


@dataclass(frozen=True)
class Model:
    settings: LstmSettings | TransformerSettings
    weights: dict[str, torch.Tensor]
    vocabulary: Subwords
    shortlist: Shortlist
    tags: set[str]  # "" among them if it saw untagged lines
    characters: str  # those of its training sources
    longest: int  # the pieces that a source may have

    search = SearchSettings()
    risky = re.compile(r"(?<!\w)\d(?:[.,:]?\d){2,}+(?!\w)")  # numbers, which it would garble

    def network(self) -> LstmNetwork | TransformerNetwork:
        size = len(self.vocabulary.pieces)
        if isinstance(self.settings, TransformerSettings):
            shape = own_shape(size, self.settings)
            names = [*shape.names(), "embedding", "output_bias"]
            if self.weights.keys() != set(names):
                raise ValueError("the weights are not those of this network")
            weights = dict(shape.check((name, self.weights[name]) for name in names))
            return TransformerNetwork(shape, weights, dropout=self.settings.dropout)
        with torch.device("meta"):  # no memory and no random numbers for weights that follow
            network = LstmNetwork(size, self.settings)
        network.load_state_dict(self.weights, assign=True)
        return network

    def stepper(self, _level: float, device: torch.device, precision: str) -> Stepper:
        network = self.network().eval().requires_grad_(False).to(device)
        if isinstance(network, LstmNetwork):
            return LstmStepper(network, precision)
        tensors = dict(for_search(network.tensors().items()))
        return suited(TransformerStepper(network.shape, tensors, (START,), precision), device)

    def save(self, folder: Path, training: dict[str, object]) -> None:
        """`training` is kept in the manifest as a record of how the model was made."""
        details = {
            "arch": self.settings.arch,
            "network": asdict(self.settings),
            "tags": sorted(self.tags),
            "alphabet": self.characters,
            "longest": self.longest,
            "training": training,
        }
        with manifest.publishing(folder, KIND, FORMAT, details):
            details |= self.vocabulary.store(folder)
            write_tensors(folder / _WEIGHTS, self.weights)
            write_tensors(folder / _SHORTLIST, asdict(self.shortlist))

    @classmethod
    def load(cls, folder: Path, details: dict[str, Any]) -> "Model":
        settings = ARCHITECTURES[details["arch"]](**details["network"])
        untrusted.count("the number of layers", settings.layers, MOST_LAYERS)
        for name in filter(lambda name: name.endswith("_size"), details["network"]):
            untrusted.count(name, details["network"][name], 1 << 20)
        untrusted.number("dropout", settings.dropout, 0, 1)
        model = cls(
            settings,
            load_file(folder / _WEIGHTS),
            open_vocabulary(folder, details.get("moses")),
            Shortlist(**load_file(folder / _SHORTLIST)),
            pretrained.stored_tags(details),
            untrusted.text("alphabet", details["alphabet"], 0x110000),
            max(_SHORTEST_LIMIT, untrusted.count("longest", details["longest"], 1 << 20)),
        )
        model._check()
        return model

    def _check(self) -> None:
        """Parts that do not fit are damage, which is reported here and not in mid-search."""
        self.network()
        if any(weight.dtype != torch.float32 for weight in self.weights.values()):
            raise ValueError("the weights are not all fp32")
        size, common, table = len(self.vocabulary.pieces), *vars(self.shortlist).values()
        if (common.dim(), table.dim(), len(table)) != (1, 2, size) or not all(
            ids.dtype == torch.int32 and 0 <= ids.min() <= ids.max() < size
            for ids in (common, table)
        ):
            raise ValueError("the shortlist does not fit the pieces")


def open_vocabulary(folder: Path, moses: Sequence[str] | None) -> Subwords:
    """`moses` has the two languages of a model that was trained with Moses's steps."""
    if not moses:
        return Subwords.load(folder)
    if len(moses) != 2 or not all(re.fullmatch("[a-z]{2,3}", code) for code in moses):
        raise ValueError("moses does not name two languages")
    from fsmt_tools.text.preprocessed import Preprocessed, Steps  # sacremoses is slow to import

    return Preprocessed(Subwords.load(folder).model, Steps.load(folder, moses))


def load_model(
    name: Path | str, prefix: str | None = None, tell: Callable[[str], object] = bool
) -> Model | Pretrained:
    """A folder made by fsmt-train or by transformers, or a name on the Hugging Face hub.

    `prefix` replaces the text that a pretrained model reads before each source. `tell` hears of
    a download before it starts.
    """
    folder, model = Path(name), None
    if (folder / manifest.MANIFEST).exists():
        with manifest.opening(folder, KIND, FORMAT) as details:
            if details["arch"] == pretrained.ARCH:
                model = Pretrained.load(folder, details, tell)
            elif details["arch"] not in ARCHITECTURES:
                cause = f"the architecture {details['arch']!s:.40} is unknown to this program"
                raise FsmtError(cause, "upgrade fsmt-tools", folder)
            elif prefix:
                raise FsmtError("was trained from nothing", "leave out --prefix", folder)
            else:
                return Model.load(folder, details)
    elif (folder / "log.jsonl").exists():
        raise manifest.unfinished(folder)
    model = model or Pretrained.open(str(name), tell)
    model.vocabulary.set_prefix(prefix, name)
    return model
