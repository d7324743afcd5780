"""Scorers of the form of address: Sie or du, vous or tu, usted or tú."""

from importlib import import_module

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.address.scorer import AddressScorer

LANGUAGES = ("de", "fr", "es")


def load(path: str | None, language: str | None) -> AddressScorer:
    if path:
        raise FsmtError("the scorer address reads no file", f"leave out :{path}")
    if language in (None, "en"):
        raise FsmtError("the scorer address is for de, fr and es", "choose one with -l")
    if language not in LANGUAGES:
        raise FsmtError(
            f"there is no built-in scorer for {language}",
            f"choose among en, {', '.join(LANGUAGES)}, or fit one with fsmt-formality-score learn",
        )
    return AddressScorer(language, import_module(f"{__name__}.{language}").rule_for)
