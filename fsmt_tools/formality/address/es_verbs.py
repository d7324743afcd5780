"""The forms of Spanish verbs that address someone, made by rule from their infinitives.

Forms are without written accents where a joined pronoun would move one (cuéntame, dígale).
"""

from typing import NamedTuple

# How the end of a stem is spelt before the subjunctive's vowel.
_SPELLINGS = {
    "ar": (("c", "qu"), ("gu", "gü"), ("g", "gu"), ("z", "c")),
    "er": (("nc", "nz"), ("rc", "rz"), ("c", "zc"), ("g", "j")),
    "ir": (("uc", "uzc"), ("gu", "g"), ("g", "j")),
}


class Verb(NamedTuple):
    infinitive: str
    present: str  # puede, and with -s puedes
    subjunctive: str  # pueda, which is also the command to usted
    command: str  # the one to tú
    past: str  # pudo
    past_informal: str  # pudiste
    past_subjunctive: str  # pudiera
    future_stem: str  # podr


def conjugate(entry: str) -> Verb:
    """An entry is `infinitive[:stressed stem[:subjunctive:command:past:future stem]]`."""
    infinitive, stressed, subjunctive, command, past, future = (*entry.split(":"), *[""] * 5)[:6]
    stem, kind = infinitive[:-2], infinitive[-2:].replace("í", "i")
    stressed = stressed or stem
    present = stressed + ("a" if kind == "ar" else "e")
    if not subjunctive:
        for plain, respelt in _SPELLINGS[kind]:
            if stressed.endswith(plain):
                stressed = stressed.removesuffix(plain) + respelt
                break
        subjunctive = stressed + ("e" if kind == "ar" else "a")
    if kind == "ar" and not past:
        pasts = stem + "ó", stem + "aste", stem + "ara"
    else:
        past = past or stem + "ió"
        weak = past[:-1].removesuffix("i")
        second = (weak if past.endswith("o") else stem) + ("íste" if stem[-1] in "aeo" else "iste")
        pasts = past, second.replace("zi", "ci"), _past_subjunctive(weak)
    return Verb(infinitive, present, subjunctive, command or present, *pasts, future or infinitive)


def _past_subjunctive(stem: str) -> str:
    return (stem + ("era" if stem.endswith(("j", "y")) else "iera")).replace("zi", "ci")
