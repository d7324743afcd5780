"""Finding a pretrained model on this machine, or else downloading it once."""

import errno
import json
import logging
import re
import sys
from collections.abc import Callable
from pathlib import Path

from fsmt_tools.errors import FsmtError
from fsmt_tools.text.tokenisers import FILES

SETTINGS = ("config.json", "generation_config.json", *FILES)
_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?")


def fetch(name: str, revision: str | None, tell: Callable[[str], object]) -> Path:
    """The folder of a model on the Hugging Face hub. Its name is the revision's commit."""
    if folder := _cached(name, revision):
        return folder

    import filelock
    from huggingface_hub import constants

    locks = Path(constants.HF_HUB_CACHE, ".locks")
    try:
        locks.mkdir(parents=True, exist_ok=True)
        # The hub's own locks are for single files, and a second download remakes the first's links.
        with filelock.FileLock(locks / f"fsmt--{name.replace('/', '--')}.lock", mode=0o664):
            return _cached(name, revision) or _download(name, revision, tell)
    except FsmtError:
        raise
    except Exception as error:  # the hub and its HTTP client each raise their own
        reason = str(error).strip().partition("\n")[0][:200]
        cause = f"not a folder, and cannot be downloaded from the Hugging Face hub ({reason})"
        remedy = "check the name and the connection"
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = f"make room in {constants.HF_HUB_CACHE}, or set HF_HOME"
        raise FsmtError(cause, remedy, name) from error


def _cached(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    # The weights come last, so with them in the cache there is no need of the network.
    for weights in "model.safetensors", "model.safetensors.index.json", "pytorch_model.bin":
        try:
            found = try_to_load_from_cache(name, weights, revision=revision)
        except ValueError:
            raise FsmtError("no such model folder", "check the path", name) from None
        if isinstance(found, str) and any(Path(found).with_name(f).exists() for f in FILES):
            return Path(found).parent
    return None


def _download(name: str, revision: str | None, tell: Callable[[str], object]) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, model_info
    from tqdm import tqdm

    from fsmt_tools.nmt.transformer.shape import Shape

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    files = {file.rfilename for file in model_info(name, revision=revision).siblings or []}

    def get(file: str, bar: bool = False) -> Path:
        class Bar(tqdm):  # type: ignore[type-arg]
            def __init__(self, *arguments: object, **settings: object) -> None:
                settings = {key: value for key, value in settings.items() if key != "name"}
                settings |= {"disable": not (bar and sys.stderr.isatty()), "leave": False}
                super().__init__(*arguments, **settings)  # type: ignore[call-overload]

        return Path(hf_hub_download(name, file, revision=revision, tqdm_class=Bar))

    try:  # before hundreds of megabytes are spent on it
        Shape.of(json.loads(get("config.json").read_bytes()))
    except FsmtError as error:
        raise FsmtError(error.cause, error.remedy, name) from None
    weights = sorted(filter(_WEIGHTS.fullmatch, files)) or ["pytorch_model.bin"]
    # Mirrors of the hub leave sizes out of the listing, but each file's headers have its own.
    sizes = (get_hf_file_metadata(hf_hub_url(name, f, revision=revision)).size for f in weights)
    tell(f"downloading {name} ({sum(filter(None, sizes)) / 1e6:,.0f} MB), once")
    for file in filter(files.__contains__, SETTINGS):
        get(file)
    return [get(file, bar=True) for file in weights][-1].parent
