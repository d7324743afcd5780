"""The terms that a lexicon scores: folded words, compounds and punctuation marks."""

import re
import unicodedata

from fsmt_tools.formality.words import cased_words

# Joining files that Windows saved leaves byte-order marks in mid-stream.
_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "…": "...", "\ufeff": ""})
_PLACEHOLDER = re.compile(r"</?\w+>")
_INNER_HYPHEN = re.compile(r"(?<=\w) - (?=\w)")


def fold(text: str) -> str:
    """The spelling under which a term is looked up."""
    return unicodedata.normalize("NFC", text.casefold()).translate(_PLAIN)


def terms(run: str) -> list[str]:
    """Those of a run of characters between spaces. Tags and `<unk>` have none."""
    if _PLACEHOLDER.fullmatch(run):
        return []
    words = cased_words(fold(run))
    return _INNER_HYPHEN.sub("-", " ".join(words)).split() if "-" in words else words
