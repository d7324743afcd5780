"""A Transformer's sizes and variant, and what Hugging Face checkpoints call its parts."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from fsmt_tools.errors import FsmtError
from fsmt_tools.untrusted import count, number

SIDES = ("encoder", "decoder")
MOST_LAYERS = 1000
_FAMILIES = {"t5": "t5", "mt5": "t5", "bart": "bart", "marian": "marian"}
_ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "gelu_new": "gelu_tanh", "silu": "silu"}
_ACTIVATIONS |= {"gelu_pytorch_tanh": "gelu_tanh", "swish": "silu"}


@dataclass(frozen=True)
class Shape:
    """T5 normalises before each block and has relative positions. The others normalise after."""

    family: str
    vocabulary: int
    size: int
    heads: int
    head_size: int
    layers: tuple[int, int]  # of the encoder and the decoder
    activation: str
    gated: bool = False
    embedding_scale: float = 1.0
    attention_scale: float = 1.0
    output_scale: float = 1.0
    epsilon: float = 1e-6
    buckets: int = 32
    farthest: int = 128
    positions: int = 1 << 20

    def __post_init__(self) -> None:
        """These come from a file, and some decide how much is built before a weight is read."""
        count("the vocabulary's size", self.vocabulary, 5_000_000)
        for name in "size", "heads", "head_size", "buckets", "farthest":
            count(name, getattr(self, name), 1 << 16)
        for layers in self.layers:
            count("the number of layers", layers, MOST_LAYERS)
        count("the number of positions", self.positions, 1 << 20, 8)
        count("the number of buckets", self.buckets, 2 * self.farthest - 1, 4)
        number("epsilon", self.epsilon, 0, 1)

    @classmethod
    def of(cls, config: dict[str, Any]) -> "Shape":
        """From a checkpoint's `config.json`."""
        kind = config.get("model_type")
        if kind not in _FAMILIES:
            raise _unsupported(f"the architecture {kind!s:.40}")
        return _t5(config) if _FAMILIES[kind] == "t5" else _bart(config, kind)

    def linears(self) -> dict[str, list[str]]:
        """Our linear layers, each with the checkpoint's modules that are stacked in it."""
        found: dict[str, list[str]] = {}
        for ours, modules, _ in self._blocks():
            if ours.endswith("feed"):
                found |= {ours: modules[:-1], f"{ours}_out": modules[-1:]}
            elif ours.endswith("self"):
                found |= {ours: modules[:3], f"{ours}_out": modules[3:]}
            else:
                found |= {ours: modules[:1], f"{ours}_memory": modules[1:3]}
                found[f"{ours}_out"] = modules[3:]
        return found

    def norms(self) -> dict[str, str]:
        found = {f"{ours}_norm": norm for ours, _, norm in self._blocks()}
        if self.family == "t5":
            found |= {f"{side}.norm": f"{side}.final_layer_norm" for side in SIDES}
        if self.family == "bart":
            found |= {f"{side}.norm": f"model.{side}.layernorm_embedding" for side in SIDES}
        return found

    def names(self) -> dict[str, list[str]]:
        """Our tensors, but for the embeddings and the output, and the checkpoint's in each."""
        modules = self.linears() | {ours: [theirs] for ours, theirs in self.norms().items()}
        found = {
            f"{ours}.{kind}": [f"{module}.{kind}" for module in theirs]
            for ours, theirs in modules.items()
            for kind in (["weight"] if self.family == "t5" else ["weight", "bias"])
        }
        table = {
            "t5": "{}.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
            "bart": "model.{}.embed_positions.weight",
        }.get(self.family)
        return found | {f"{side}.positions": [table.format(side)] for side in SIDES if table}

    def check(self, tensors: Iterable[tuple[str, Tensor]]) -> Iterator[tuple[str, Tensor]]:
        """Pass on tensors in the order of `names`, unless one is not of its name's size."""
        feed = 0
        for name, tensor in tensors:
            if name.endswith("feed.weight"):  # which sets the width of its block
                feed = len(tensor) // (1 + self.gated)
            if tensor.shape != self._size(name, feed):
                raise ValueError(f"{name} does not have the size that the settings give")
            yield name, tensor

    def _size(self, name: str, feed: int) -> tuple[int, ...]:
        size, inner = self.size, self.heads * self.head_size
        *_, layer, kind = "", *name.split(".")
        if not layer:
            return (self.vocabulary,) if kind == "output_bias" else (self.vocabulary, size)
        if kind == "positions":
            return (self.buckets, self.heads) if self.family == "t5" else (self.positions + 2, size)
        if layer.endswith("norm"):
            return (size,)
        if layer.endswith("_out"):
            matrix = size, feed if layer == "feed_out" else inner
        else:
            parts = {"self": 3, "cross": 1, "cross_memory": 2, "feed": 1 + self.gated}[layer]
            matrix = parts * (feed if layer == "feed" else inner), size
        return matrix[:1] if kind == "bias" else matrix

    def _blocks(self) -> list[tuple[str, list[str], str]]:
        """Each block's name here, and its linear modules and its norm in a checkpoint."""
        found = []
        for side, layers in zip(SIDES, self.layers, strict=True):
            kinds = ["self", "feed"] if side == "encoder" else ["self", "cross", "feed"]
            for layer in range(layers):
                for place, kind in enumerate(kinds):
                    if self.family == "t5":
                        stem, parts = f"{side}.block.{layer}.layer.{place}.", _t5_block(kind, self)
                    else:
                        stem, parts = f"model.{side}.layers.{layer}.", _bart_block(kind)
                    *modules, norm = (stem + part for part in parts)
                    found.append((f"{side}.{layer}.{kind}", modules, norm))
        return found


def _t5_block(kind: str, shape: Shape) -> list[str]:
    feed = ["wi_0", "wi_1", "wo"] if shape.gated else ["wi", "wo"]
    owner = {"self": "SelfAttention", "cross": "EncDecAttention", "feed": "DenseReluDense"}[kind]
    return [*(f"{owner}.{part}" for part in (feed if kind == "feed" else "qkvo")), "layer_norm"]


def _bart_block(kind: str) -> list[str]:
    if kind == "feed":
        return ["fc1", "fc2", "final_layer_norm"]
    owner = "self_attn" if kind == "self" else "encoder_attn"
    return [*(f"{owner}.{part}_proj" for part in ("q", "k", "v", "out")), f"{owner}_layer_norm"]


def _t5(config: dict[str, Any]) -> Shape:
    mt5 = config["model_type"] == "mt5"
    feed = config.get("feed_forward_proj", "gated-gelu" if mt5 else "relu")
    # transformers 5 says "tied" of every T5, and has a setting of its own for the scale.
    scaled = not mt5 and config.get(
        "scale_decoder_outputs", config.get("tie_word_embeddings", True)
    )
    return Shape(
        "t5",
        config["vocab_size"],
        config["d_model"],
        config["num_heads"],
        config["d_kv"],
        (config["num_layers"], config.get("num_decoder_layers") or config["num_layers"]),
        _activation("gelu_new" if feed == "gated-gelu" else feed.removeprefix("gated-")),
        gated=feed.startswith("gated-"),
        output_scale=config["d_model"] ** -0.5 if scaled else 1.0,
        epsilon=config.get("layer_norm_epsilon", 1e-6),
        buckets=config.get("relative_attention_num_buckets", 32),
        farthest=config.get("relative_attention_max_distance", 128),
    )


def _bart(config: dict[str, Any], family: str) -> Shape:
    size, heads = config["d_model"], config["encoder_attention_heads"]
    if config["decoder_attention_heads"] != heads:
        raise _unsupported("a model with unequal numbers of attention heads")
    if not config.get("share_encoder_decoder_embeddings", True):
        raise _unsupported("a model with two vocabularies")
    return Shape(
        family,
        config["vocab_size"],
        size,
        heads,
        size // heads,
        (config["encoder_layers"], config["decoder_layers"]),
        _activation(config.get("activation_function", "gelu")),
        embedding_scale=math.sqrt(size) if config.get("scale_embedding") else 1.0,
        attention_scale=(size // heads) ** -0.5,
        epsilon=1e-5,
        positions=config.get("max_position_embeddings", 1024),
    )


def _activation(name: str) -> str:
    if name not in _ACTIVATIONS:
        raise _unsupported(f"the activation {name!s:.40}")
    return _ACTIVATIONS[name]


def _unsupported(what: str) -> FsmtError:
    return FsmtError(
        f"{what} is not supported", "use a T5, Flan-T5, BART or Marian (Opus-MT) model"
    )
