"""The models that come with the package. Imports nothing heavy."""

from pathlib import Path

from fsmt_tools.errors import FsmtError

_FOLDERS = {"en-de": "en-de", "en-en": "into-en", "en-fr": "en-fr", "fr-en": "into-en"}
PAIRS = tuple(_FOLDERS)


def built_in(pair: str) -> Path:
    if pair not in _FOLDERS:
        cause = f"there is no built-in model for {pair}, only for {', '.join(PAIRS)}"
        remedy = (
            f"train one with `fsmt-train --init Helsinki-NLP/opus-mt-{pair} --dev dev.tsv "
            "-o MODEL tagged.tsv`, and pass -m MODEL"
        )
        raise FsmtError(cause, remedy)
    return Path(__file__).parent.parent / "data" / "models" / _FOLDERS[pair]
