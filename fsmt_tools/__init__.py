"""Measure and control formality in machine translation.

Every command imports this package, so each of its names is imported only when it is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fsmt_tools.errors import FsmtError

if TYPE_CHECKING:
    from fsmt_tools.api import rerank_nbest, score, translate
    from fsmt_tools.formality.scorer import load_scorer
    from fsmt_tools.nmt.decoder import Decoder

__all__ = ["Decoder", "FsmtError", "load_scorer", "rerank_nbest", "score", "translate"]

_MODULES = {"Decoder": "nmt.decoder", "load_scorer": "formality.scorer"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
