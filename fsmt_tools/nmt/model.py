"""A trained model and its self-contained folder."""

from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from fsmt_tools import manifest
from fsmt_tools.nmt.lstm import LstmNetwork
from fsmt_tools.nmt.settings import LstmSettings
from fsmt_tools.nmt.shortlist import Shortlist
from fsmt_tools.streams import replacing
from fsmt_tools.text.subwords import FOLDER_FILE, Subwords

KIND, _FORMAT = "translation", 1
_WEIGHTS, _SHORTLIST = "weights.safetensors", "shortlist.safetensors"


def write_tensors(
    path: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    # Through Python's own writing, so that a full disk is reported as it is everywhere else.
    data = save({name: t.detach().to("cpu", copy=True) for name, t in tensors.items()}, metadata)
    with replacing(path) as temporary:
        temporary.write_bytes(data)


@dataclass(frozen=True)
class Model:
    network: LstmNetwork
    subwords: Subwords
    shortlist: Shortlist
    tags: set[str]  # "" among them if it saw untagged lines
    alphabet: str  # the characters of its training sources
    longest: int  # the pieces in its longest training source

    def save(self, folder: Path, training: dict[str, object]) -> None:
        """`training` is kept in the manifest as a record of how the model was made."""
        details = {
            "arch": "lstm",
            "network": asdict(self.network.settings),
            "tags": sorted(self.tags),
            "alphabet": self.alphabet,
            "longest": self.longest,
            "training": training,
        }
        with manifest.publishing(folder, KIND, _FORMAT, details):
            self.subwords.save(folder / FOLDER_FILE)
            write_tensors(folder / _WEIGHTS, self.network.state_dict())
            write_tensors(folder / _SHORTLIST, asdict(self.shortlist))

    @classmethod
    def load(cls, folder: Path) -> "Model":
        with manifest.opening(folder, KIND, _FORMAT) as details:
            subwords = Subwords.load(folder)
            with torch.device("meta"):  # no memory and no random numbers for weights that follow
                network = LstmNetwork(len(subwords.pieces), LstmSettings(**details["network"]))
            network.load_state_dict(load_file(folder / _WEIGHTS), assign=True)
            shortlist = Shortlist(**load_file(folder / _SHORTLIST))
            tags, alphabet, longest = set(details["tags"]), details["alphabet"], details["longest"]
            return cls(
                network.eval().requires_grad_(False), subwords, shortlist, tags, alphabet, longest
            )
