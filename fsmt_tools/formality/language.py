"""Notice text that is plainly not in a scorer's language. Any doubt goes to the text."""

import re
from collections.abc import Sequence
from itertools import islice

from fsmt_tools.errors import FsmtError

# Common words, less those that English also has.
_COMMON = {
    "en": "the and of to is it that you i for with this be not are have on at we they he she my "
    "your what can will do just but if or from it's i'm don't please would there how lol",
    "de": "der das und ist nicht ich sie wir ein eine einen zu mit auf für von sich auch es dem du "
    "dich dir mir mich ihr ihre ihnen wie sind haben habe hast können kannst bitte aber noch wird "
    "werden oder nur schon geht guten danke sehr wenn dass heute nach bei mein meine dein deine",
    "fr": "le les des une un est et que qui ne pas je tu vous nous il elle ce cette dans avec sur "
    "du de au mais très ça c' j' l' d' qu' n' s' suis êtes avez peux pouvez moi toi votre tout "
    "bonjour merci bien oui en où à être sont vais va se ai aussi quoi salut mon",
    "es": "el los las una un es y que qué de del en por para pero muy yo tú usted está estás estoy "
    "cómo como más mi tu su se te hola gracias favor puedes puede tengo tiene bien sí esto "
    "esta este dónde cuando también hay buenos días quiero",
    "it": "il gli una un è e che di del della non sono sei io tu lei mi ti si questo questa molto "
    "più anche grazie sta stai cosa perché buongiorno puoi può ho hai nel alla",
    "pt": "os um uma é e que de da dos em não eu você ele ela muito mais para por isso está estou "
    "obrigado obrigada olá tudo bem pode meu minha são também",
    "nl": "het een en de ik je jij niet dat zijn voor maar ook naar hoe wat heb heeft kunt dank "
    "goed deze mijn jouw wij zij er te alstublieft",
}
_WORDS = {language: frozenset(words.split()) for language, words in _COMMON.items()}
_WORD = re.compile(r"\b(?:[cjldns]|qu)'(?=[aeiouyhàéèê])|[^\W\d_]+(?:'[a-z]{1,2}\b)?")
_LATIN = re.compile(r"[\x00-\u024f\u1e00-\u1eff]")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 300


def check_language(texts: Sequence[str], language: str) -> None:
    """Raise if the first of these texts, taken together, are plainly in another language."""
    if language not in _WORDS:
        return
    sample = (text[:_SAMPLE_CHARACTERS] for text in islice(filter(None, texts), _SAMPLE_LINES))
    words = _WORD.findall(" ".join(sample).lower().replace("’", "'"))
    own = _WORDS[language]
    at_home = sum(word in own for word in words)

    def foreign(other: str) -> list[str]:
        return [word for word in words if word in _WORDS[other] and word not in own]

    other = max(_WORDS, key=lambda other: len(foreign(other)))
    evidence = foreign(other)
    telling = sum(word in own and word not in _WORDS[other] for word in words)
    if len(set(evidence)) > 1 and len(evidence) > max(4 * telling, len(words) / 6):
        cause = f"the text looks like {other}, but the scorer is for {language}"
        raise FsmtError(cause, f"pass -l {other}, with a scorer for that language")

    letters = "".join(words)
    other_script = len(letters) > 3 and len(_LATIN.findall(letters)) < len(letters) / 3
    accented = sum(not word.isascii() for word in words)
    if other_script or accented > max(2, len(words) / 4, 10 * at_home) and language == "en":
        cause = f"the text does not look like {language}, the scorer's language"
        raise FsmtError(cause, "pass its language with -l, and a scorer for that language")
