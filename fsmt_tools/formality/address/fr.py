"""French: vous and verbs in -ez, against tu, te, ton and singular imperatives."""

import re

from fsmt_tools.formality.address.tokens import (
    CODE,
    EDGE,
    LIKELY,
    OPTION,
    PAUSES,
    SURE,
    Rule,
    Token,
    always,
    heads_sentence,
    is_name,
    opens,
    rest_of_sentence,
    skip_back,
)
from fsmt_tools.formality.address.wordlists import read_lists

_LISTS = read_lists("fr")
_DETERMINERS, _CLITICS = _LISTS["determiners"], _LISTS["clitics"]
_NEGATIONS = frozenset("pas jamais plus rien".split())
_BEFORE_VERB = _CLITICS | {"ne", "n'"}
# A verb with pronouns hung on it: peux-tu, dis-le-moi, va-t'en.
_JOINED = re.compile(r"([^-]+)((?:-(?:tu|toi|t'en|vous|moi|m'en|nous|le|la|les|lui|leur|en|y))+)")
_VOWEL = re.compile("[aeiouyhàâéèêîïôœ]")


def _tu(line: list[Token], at: int) -> float:
    """The pronoun, unless it is the participle of taire: "il s'est tu"."""
    start = skip_back(line, at, _LISTS["adverbs"])
    silent = line[start - 1].word in _LISTS["auxiliaries"] and not _verb_follows(line, at)
    return 0 if silent or line[at + 1].word in (EDGE, CODE, ")") and opens(line, at) else -SURE


def _verb_follows(line: list[Token], at: int) -> bool:
    word = next((word for word in rest_of_sentence(line, at) if word not in _BEFORE_VERB), "")
    return word.endswith(("s", "x")) and word not in _LISTS["not verbs"]


def _before_word(line: list[Token], at: int) -> float:
    """Te, ta and tes lean on the next word. Without one they are codes, or parts of names."""
    after = line[at + 1].word
    if after in PAUSES or after == OPTION or is_name(line, at):
        return 0
    return -SURE


def _elided(line: list[Token], at: int) -> float:
    """Not the link in "a t'il", a common misspelling."""
    after = line[at + 1].word
    return -SURE if _VOWEL.match(after) and after not in ("il", "elle", "on", "ils") else 0


def _ton(line: list[Token], at: int) -> float:
    """The possessive, unless it is the noun: "sur un ton sec", "ton sur ton"."""
    before = line[skip_back(line, at, _LISTS["adjectives"]) - 1].word
    if before in _DETERMINERS or line[at + 1].word in _LISTS["after the noun ton"]:
        return 0
    return _before_word(line, at)


def _tien(line: list[Token], at: int) -> float:
    """Le tien, but not "je le tiens" or the exclamation."""
    articles = ("le", "du", "au") if line[at].word == "tien" else ("les", "des", "aux")
    if line[at].word == "tienne":
        articles = ("la",) * 3
    subject = line[at - 2].word in ("je", "ne", "il", "elle", "on")
    return -SURE if line[at - 1].word in articles and not subject else 0


def _vous(line: list[Token], at: int) -> float:
    return 0 if line[at - 1].word == "rendez" else SURE


def _rendez_vous(line: list[Token], at: int) -> float:
    """The noun, except in "Rendez-vous sur le site" and "vous rendez-vous compte"."""
    after = line[at + 1].word
    return LIKELY if after == "compte" or opens(line, at) and after in ("sur", "dans") else 0


def _plural_verb(line: list[Token], at: int) -> float:
    """A verb in -ez, unless its pronoun stands by and is the form to name."""
    start = skip_back(line, at, _BEFORE_VERB)
    if line[start - 1].word == "vous" or is_name(line, at):
        return 0
    return 0 if line[at].word == "rendez" and line[at + 1].word == "vous" else SURE


def _plural_imperative(line: list[Token], at: int) -> float:
    """Faites and dites are participles too."""
    start = skip_back(line, at, _BEFORE_VERB)
    return SURE if opens(line, start) or line[start - 1].word in (",", "puis") else 0


def _imperative(line: list[Token], at: int) -> float:
    """A form that only je and tu share, so that without a subject it is a command."""
    start = skip_back(line, at, _BEFORE_VERB)
    if start < at and line[start].word not in ("ne", "n'") or line[at + 1].word in (":", EDGE):
        return 0
    return -SURE if heads_sentence(line, start) else 0


def _request(line: list[Token], at: int) -> float:
    """A form that also describes a program: "Affiche l'aide" is "shows", not "show"."""
    start = skip_back(line, at, _BEFORE_VERB)
    negated = line[start].word in ("ne", "n'") and line[at + 1].word in _NEGATIONS
    if start < at and not negated or not heads_sentence(line, start):
        return 0
    word, rest = line[at].word, rest_of_sentence(line, at)
    if rest[0] in ("de", "d'", ":", EDGE) and word != "arrête":
        return 0
    personal = word in _LISTS["what readers avoid"] or line[at - 1].word in ("me", "m'")
    if word in _LISTS["what readers do"] or negated and personal:
        return -LIKELY
    return -LIKELY if rest[-1] == "!" or "bonne" in rest[:2] or "bon" in rest[:2] else 0


def _joined(verb: str, pronouns: list[str]) -> Rule | None:
    if "tu" in pronouns or "toi" in pronouns or "t'en" in pronouns:
        return always(-SURE)
    if "vous" in pronouns or verb.endswith("ez") or verb in ("faites", "dites"):
        return always(SURE)
    singular = verb.endswith(("e", "s", "va")) and not verb.endswith(("ons", "sommes"))
    return always(-SURE) if singular else None


_RULES: dict[str, Rule | None] = {
    **dict.fromkeys(_LISTS["what readers do"] | _LISTS["what readers avoid"], _request),
    **dict.fromkeys(_LISTS["requests"], _request),
    **dict.fromkeys(_LISTS["imperatives"], _imperative),
    **dict.fromkeys(_LISTS["no address"]),
    **dict.fromkeys(["toi", "toi-même", "stp"], always(-SURE)),
    **dict.fromkeys("votre vos vôtre vôtres vous-même vous-mêmes svp".split(), always(SURE)),
    **dict.fromkeys(["te", "ta", "tes"], _before_word),
    **dict.fromkeys(["tien", "tiens", "tienne", "tiennes"], _tien),
    **dict.fromkeys(["faites", "dites", "refaites"], _plural_imperative),
    "êtes": _plural_verb,
    "tu": _tu,
    "t'": _elided,
    "ton": _ton,
    "vous": _vous,
    "rendez-vous": _rendez_vous,
}


def rule_for(word: str) -> Rule | None:
    if word in _RULES:
        return _RULES[word]
    if "-" in word:
        joined = _JOINED.fullmatch(word)
        if joined and "rendez-vous" not in word:
            return _joined(joined[1], joined[2].split("-"))
    return _plural_verb if word.endswith("ez") and len(word) > 3 else None
