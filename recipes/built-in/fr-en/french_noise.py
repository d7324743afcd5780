"""French as it is spoken and typed, and the shapes of subtitles and interface strings."""

import random
import re
from collections.abc import Callable

from chat_noise import respelling, spelling_table
from paraphrases import capitalise

_colloquial = respelling(spelling_table("french"))
_SPOKEN: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"\b[Nn](?:e |')(?=(?:[\w']+ ){1,3}(?:pas|plus|jamais|rien|personne)\b)", ""),
    (r"\b([Jj])e (?=[aeéiouy])", r"\1'"),
    (r"\b([Cc])e (?=est|était)", r"\1'"),
    (r"\b([Tt])u (?=as\b|es\b|avais|étais|en |aimes|aurais)", r"\1'"),
    (r"\b[Ii]l y a\b", "y a"),
    (r"\b[Ii]l (?=faut)", ""),
    (r"^(?:Est-ce que )(?=.*\?)", ""),
    (r"^(Peux|Veux|Sais|Penses|Crois|Vas|Aimes|Connais)-tu", lambda m: f"Tu {m[1].lower()}"),
    (r"^(\w+ez)-vous(?=.*\?)", lambda m: f"Vous {m[1].lower()}"),
    (r"^Non,", "Nan,"),
    (r"^As-tu", "T'as"),
    (r"^Es-tu", "T'es"),
    (r"^Puis-je", "Je peux"),
    (r"\b[Nn]ous devons", "on doit"),
    (r"\b[Nn]ous allons", "on va"),
    (r"(?<!nous )\b[Nn]ous avons", "on a"),
    (r"(?<!nous )\b[Nn]ous pouvons", "on peut"),
]


def colloquial(french: str, chance: random.Random) -> str:
    changed = _colloquial(french, chance, 0.8)
    return capitalise(changed) if changed != french else french


def spoken(french: str) -> str:
    for pattern, replacement in _SPOKEN:
        french = re.sub(pattern, replacement, french)
    return capitalise(french)


def reshape(french: str, english: str, chance: random.Random) -> tuple[str, str]:
    """Most pairs stay as they are."""
    draw, has_stops = chance.random(), french[-1] == english[-1] == "."
    if draw < 0.03:
        return f"- {french}", f"- {english}"
    if draw < 0.045 and has_stops:
        return f"{french}..", f"{english}.."
    if draw < 0.065 or (draw < 0.3 and len(french.split()) < 5):
        return (french[:-1], english[:-1]) if has_stops else (french, english)
    if draw < 0.09:
        return french[0].lower() + french[1:].rstrip("."), english
    if draw < 0.15:
        return re.sub(r" (?=[?!])", "", french), english
    return french, english
