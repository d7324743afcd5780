"""Cut a line into sentences, keeping the space between them so that it can be put back."""

import re

from fsmt_tools.text.subwords import SLOTS

# A slot after the mark stands for something like `</b>` or a literal `\n`.
_BREAK = re.compile(
    rf"""[.!?…](?:\ ?[»”]|["'’)\]{SLOTS}])*(\s+|(?<=[{SLOTS}])(?=\w))|[。！？]+[」』”]*+(\s*)"""
)
_NEXT = re.compile(r"""(?:[-–—«“"'(\[¿¡]\s*)*(.)""")
_LAST_WORD = re.compile(r"[\w.]*\Z")
# "1. Open the file", "am 3. Mai"
_ORDINAL = re.compile(
    r"(?:^|\b(?:(?<!I )[Aa]m|[Ii]m|[Vv]om|[Zz]u[mr]|[Dd](?:e[mnrs]|ie|as)) )\d\d?\Z"
)
_ABBREVIATIONS = frozenset(
    "mr mrs ms dr drs prof st ste sr sra srta jr mm mme mmes mlle mlles mgr hr fr gen col lt sgt "
    "capt rev gov sen vs cf ca bzw ggf vgl nr av bd mt approx".split()
)
_BEFORE_NUMBERS = frozenset("no art vol fig p pp ch chap env tel tél".split())


def split_sentences(text: str) -> list[str]:
    """Sentences at the even places and what separates them at the odd ones."""
    parts, start = [], 0
    for match in _BREAK.finditer(text):
        end, resume = match.span(match.lastindex or 0)
        if resume < len(text) and _ends_sentence(text, match):
            parts += [text[start:end], text[end:resume]]
            start = resume
    return [*parts, text[start:]]


def _ends_sentence(text: str, match: re.Match[str]) -> bool:
    at, mark = match.start(), match[0].rstrip()
    following = _NEXT.match(text, match.end(), match.end() + 8)
    initial = following[1] if following else ""
    if match.lastindex == 2:
        return True
    if initial in ".!?,;:»”…":
        return False
    if mark[0] in "!?":
        return len(mark) == 1 or not initial.islower()  # "Quoi ?" dit-il.
    word = _LAST_WORD.findall(text[max(0, at - 30) : at])[0]
    if mark[0] == "…" or word.endswith("."):
        return initial.isupper()
    if word.isdigit():
        return initial.isupper() and not _ORDINAL.search(text, max(0, at - 8), at)
    if word.lower() in _ABBREVIATIONS or re.fullmatch(r"(\w\.)+\w|[A-Z]", word):
        return False
    if initial.isdigit():
        return word.lower() not in _BEFORE_NUMBERS
    return not initial.islower() or word.lower() not in ("etc", "ex", "inc", "ltd", "usw", "al")
