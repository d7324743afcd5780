"""Opening a Hugging Face model, from a folder or the hub, without running code of its own."""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import AutoTokenizer
from transformers.utils import logging as transformers_logging

from fsmt_tools import untrusted
from fsmt_tools.errors import FsmtError
from fsmt_tools.manifest import reporting_damage


class Pretrained(NamedTuple):
    network: Any
    tokenizer: Any
    # The weights that the files lack, and that are random for now.
    untrained: list[str]


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back the libraries' remarks, and their progress bars unless a person is watching."""
    levels = {log: log.level for log in map(logging.getLogger, ("transformers", "huggingface_hub"))}
    hide_bars = transformers_logging.is_progress_bar_enabled() and not sys.stderr.isatty()
    for log in levels:
        log.setLevel(logging.CRITICAL)
    if hide_bars:
        transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
        if hide_bars:
            transformers_logging.enable_progress_bar()


def open_pretrained(auto_class: Any, name: str, **settings: Any) -> Pretrained:
    """`settings` go to `from_pretrained`."""
    # A shell leaves the tilde in `neural:~/model` alone.
    source = str(Path(name).expanduser()) if name.startswith("~/") else name
    is_folder = Path(source).is_dir()
    if not is_folder and (Path(source).exists() or source.startswith(("/", "."))):
        raise FsmtError("no such model folder", "check the path", name)
    if is_folder and not Path(source, "config.json").exists():
        cause = "no config.json, so this is not a Hugging Face model"
        raise FsmtError(cause, "name a folder made by `fsmt-neural learn` or transformers", name)
    if is_folder:
        _check_confined(Path(source))
    # Otherwise, loading a `.bin` from the hub also asks a service there to convert it.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    try:
        with quietly():
            network, report = auto_class.from_pretrained(
                source,
                trust_remote_code=False,
                weights_only=True,
                attn_implementation=None,  # a config could name a kernel on the hub
                dtype=torch.float32,
                output_loading_info=True,
                **settings,
            )
            # A literal `<s>` or `[SEP]` in a text is text.
            tokenizer = AutoTokenizer.from_pretrained(
                source, trust_remote_code=False, split_special_tokens=True
            )
    except MemoryError:
        raise
    except Exception as error:  # the hub, json, safetensors and tokenizers each raise their own
        raise _explained(error, name, is_folder) from error
    # Given no tokenizer files, transformers makes one to which every word is unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise FsmtError("the model has no tokenizer", "save its tokenizer beside it", name)
    # Decoders such as GPT-2 have no padding token, yet find a text's end by looking for it.
    if getattr(network.config, "pad_token_id", None) is None:
        spare = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        network.config.pad_token_id = spare
    return Pretrained(network, tokenizer, sorted(report["missing_keys"]))


def _check_confined(folder: Path) -> None:
    """transformers opens whichever files an index, the configs or a PEFT adapter names."""
    with reporting_damage(folder):
        untrusted.check_folder(folder)
        if (folder / "adapter_config.json").exists():
            raise FsmtError("is a PEFT adapter, which names another model", "merge the two first")
        for path in [*folder.glob("*.index.json"), *folder.glob("*config.json")]:
            settings = json.loads(path.read_bytes())
            names = [*settings.get("weight_map", {}).values()]
            for key in "transformers_weights", "gguf_file", "vocab", "merges":
                names += [settings[key]] if isinstance(settings.get(key), str) else []
            for key in "fast_tokenizer_files", "configuration_files":
                names += settings.get(key, ())
            for name in names:
                if Path(name).name != name or not untrusted.is_models(Path(name)):
                    cause = f"names {name[:100]}, which is not one of the model's own files"
                    raise FsmtError(cause, "save the model again with transformers", path)


def _explained(error: Exception, name: str, is_folder: bool) -> FsmtError:
    if "trust_remote_code" in str(error):
        cause = "the model needs code of its own, which is never run"
        return FsmtError(cause, "use one whose architecture is in transformers", name)
    reason = str(error).strip().partition("\n")[0][:200]
    if is_folder:
        return FsmtError(f"cannot load the model ({reason})", "copy it or make it again", name)
    cause = f"not a folder, and cannot be loaded from the Hugging Face hub ({reason})"
    return FsmtError(cause, "check the name and the connection", name)
