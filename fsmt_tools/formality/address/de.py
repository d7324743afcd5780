"""German: Sie, Ihnen and Ihr, against du, ihr and their imperatives."""

import re

from fsmt_tools.formality.address.tokens import (
    CODE,
    EDGE,
    LIKELY,
    OPTION,
    PAUSES,
    POSSIBLE,
    SURE,
    Rule,
    Token,
    always,
    heads_sentence,
    opens,
    rest_of_sentence,
)
from fsmt_tools.formality.address.wordlists import read_lists

_LISTS = read_lists("de")
_DU_VERBS, _IHR_VERBS, _SIE_VERBS = (_LISTS[f"verbs of {who}"] for who in ("du", "ihr", "Sie"))
_PREPOSITIONS, _OBJECTS = _LISTS["prepositions"], _LISTS["objects"]
_HE_SHE = frozenset("er sie es das man".split())
_ENDINGS = ("", "e", "em", "en", "er", "es")
_SECOND_PERSON = re.compile(r"(?!(?:ist|selbst|erst|sonst|fast|meist|jetzt)$).+[sßzx]t(?:'s)?")


def _du(line: list[Token], at: int) -> float:
    """The pronoun, unless it is the program, French in a name, or "du meine Güte"."""
    before, after = line[at - 1], line[at + 1]
    if before.word in _DU_VERBS or after.word in _DU_VERBS:
        return -SURE
    if (
        before.word in _PREPOSITIONS
        or after.word == "meine"
        or before.word in _LISTS["before a program"]
    ):
        return 0
    if after.word in (OPTION, "[", ":") or after.word in _LISTS["after a program"]:
        return 0
    near = [before.word, *rest_of_sentence(line, at)]
    if any(map(_SECOND_PERSON.fullmatch, near)):
        return -SURE
    if after.word == CODE or after.text.isupper() and not line[at].text.isupper():
        return 0
    in_name = before.word in _LISTS["French"] or before.text.istitle() and after.text.istitle()
    return 0 if in_name else -SURE


def _dir(line: list[Token], at: int) -> float:
    """The pronoun, unless it is the program, or short for directory."""
    before, after = line[at - 1].word, line[at + 1].word
    if before in _LISTS["before a program"] or before in (OPTION, "/", "[", "<"):
        return 0
    if after in (OPTION, "/", "[", "]", "=") or before in PAUSES and after in PAUSES:
        return 0
    return -SURE


def _du_verb(line: list[Token], at: int) -> float:
    """Speech drops the pronoun: "Kannst ruhig fragen". Where it stands, it is the form to name."""
    if any(token.word == "du" for token in line[max(0, at - 15) : at + 3]):
        return 0
    return 0 if line[at].text.istitle() and not opens(line, at) else -SURE


def _sie(line: list[Token], at: int) -> float:
    """Where a sentence begins, the verb and what went before must tell "you" from "she, they"."""
    text, verb = line[at].text, line[at + 1].word
    if text == "sie":
        return 0
    if not opens(line, at):
        return SURE if text == "Sie" else LIKELY
    if verb in PAUSES or verb == "und":
        return POSSIBLE
    if not verb.endswith("n") and verb != "sind":
        return 0
    # A writer who meant the reader would go on with a capital: "Sie haben Ihre Bücher".
    if any(token.text.startswith("ihr") for token in line[at + 2 : at + 4]):
        return POSSIBLE
    if verb in _SIE_VERBS and "werden" not in rest_of_sentence(line, at):
        return SURE if _is_first(line, at) else LIKELY
    return LIKELY if _is_first(line, at) else POSSIBLE


def _polite_possessive(line: list[Token], at: int) -> float:
    """Ihr and Ihnen are "her, their, them" in lower case, and may be where a sentence begins."""
    if line[at].text.islower():
        return 0
    if not opens(line, at):
        return SURE if line[at].text.istitle() else LIKELY
    return LIKELY if _is_first(line, at) else POSSIBLE


def _is_first(line: list[Token], at: int) -> bool:
    """Whether no noun stands before, to which a third person could refer."""
    return not any(
        line[earlier].text.istitle() and line[earlier - 1].text.isalpha()
        for earlier in range(max(1, at - 20), at)
    )


def _ihr(line: list[Token], at: int) -> float:
    """The plural of du, where a verb shows it."""
    if line[at - 1].word in _IHR_VERBS or line[at + 1].word in _IHR_VERBS:
        return 0  # the verb is a form by itself
    beside = line[at - 1].word, line[at + 1].word
    if not _LISTS["verbs without a dative"].isdisjoint(beside) and not (
        line[at + 1].text.istitle() or line[at + 2].text.istitle() or line[at - 2].word in _HE_SHE
    ):
        return -LIKELY
    return _polite_possessive(line, at)


def _imperative(line: list[Token], at: int) -> float:
    """A form that is nothing else: gib, nimm, mach."""
    return -SURE if _commands(line, at) else 0


def _request(line: list[Token], at: int) -> float:
    """A form that programs also use of themselves: "Lade Datei" is "loading", not "load"."""
    if not _commands(line, at) or line[at + 1].word in ("ich", "und", "oder"):
        return 0
    rest = rest_of_sentence(line, at)
    if "bitte" in (line[at - 1].word, *rest[:3]):
        return -SURE
    if line[at].word in _LISTS["nouns"] and rest[0] not in _OBJECTS:
        return 0
    if rest[0] in PAUSES and rest[0] != "," or "ich" in rest[:2]:
        return 0
    if rest[-1] == "…" or rest[-1] == "." and line[at + len(rest) + 1].word == ".":
        return 0  # a report of progress trails off
    if line[at].word.removesuffix("e") in _LISTS["what readers do"]:
        return -LIKELY
    if "um" in rest and rest[-1] in (".", "!"):
        return -LIKELY  # "Öffne das Menü, um es zu ändern."
    pair = f"{line[at].word.removesuffix('e')}_{rest[0]}"
    return -LIKELY if pair in _LISTS["set phrases"] else 0


def _commands(line: list[Token], at: int) -> bool:
    if line[at - 1].word == "bitte":
        return line[at].text.islower() and line[at - 2].word not in ("ich", "die", "eine")
    return heads_sentence(line, at) and line[at + 1].word not in (":", "(", EDGE)


_STEMS = _LISTS["stems"] | _LISTS["what readers do"]
_RULES: dict[str, Rule] = {
    **{stem + ending: _request for stem in _STEMS for ending in ("", "e")},
    **dict.fromkeys(_LISTS["imperatives"], _imperative),
    **dict.fromkeys(_DU_VERBS, _du_verb),
    **dict.fromkeys(_IHR_VERBS, always(-SURE)),
    **dict.fromkeys(_LISTS["informal"], always(-SURE)),
    **{stem + ending: always(-SURE) for stem in ("dein", "eur") for ending in _ENDINGS[1:]},
    **{"ihr" + ending: _polite_possessive for ending in (*_ENDINGS, "erseits", "etwegen")},
    "ihnen": _polite_possessive,
    "ihr": _ihr,
    "sie": _sie,
    "du": _du,
    "dir": _dir,
}
rule_for = _RULES.get
