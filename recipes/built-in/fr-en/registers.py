"""The formal, casual and merely standard versions of an English sentence."""

import re
from collections import Counter
from collections.abc import Sequence

from paraphrases import (
    IRREGULAR,
    TOKEN,
    Classes,
    Paraphraser,
    capitalise,
    entries,
    plural,
    verb_forms,
)

WORD_CLASSES = {e.split(":")[0]: set(e.split()[1:]) for e in entries("classes")}
NUMBERS = "two three four five six seven eight nine ten twenty thirty fifty hundred thousand"

_NEGATIVE = r"\b(\w+n't) (I|you|he|she|it|we|they|there|that|this|Tom|Mary)\b"
_QUESTION = re.compile(rf"(^|[,.?!\"] ?|\b(?:[Ww]hy|[Ss]o|[Bb]ut|[Aa]nd) ){_NEGATIVE}(?=[^.!]*\?)")
_CLITIC = re.compile(r"\b(\w+)'(s|d|ll)\b(?= (?:(?:not|never|already|just|always) )?([\w']+))")
_NEVER_OWNERS = "it he she that there here what who where how when why everything nothing"
_NOT_ADJECTIVES = "few right well own like get do be have agree understand know remember"
_AFTER_IS = "a an the not in on at been got going gonna very so too still here there really"
# After these, 's is "has"; before other participles it is more often the passive.
_ACTIVE = "been got had seen come become happened lost taken gotten changed lived left won decided"


def learn_classes(sentences: Sequence[str]) -> Classes:
    """Parts of speech, guessed from the word before, which saves depending on a tagger."""
    pairs: Counter[tuple[str, str]] = Counter()
    for sentence in sentences:
        words = TOKEN.findall(sentence.lower())
        pairs.update(zip(words, words[1:], strict=False))
    closed = set().union(*WORD_CLASSES.values()) - {"be", "do", "have", "get", "like"}
    closed = (closed - WORD_CLASSES["MUCH"]) | {"much", "many", "long", "far", "either", "and"}

    def following(cues: str) -> set[str]:
        wanted = set(cues.split())
        return {word for cue, word in pairs if cue in wanted and word.isalpha()} - closed

    seen = {word for _, word in pairs}
    verbs = following("can't i'll we'll must didn't won't let's should cannot")
    verbs = {verb for verb in verbs if ("to", verb) in pairs and not verb.endswith("ly")}
    return WORD_CLASSES | {
        "VERB": verbs,
        "ADJECTIVE": following("very extremely pretty quite") - set(_NOT_ADJECTIVES.split()),
        "GERUND": {verb_forms(verb)[-1] for verb in verbs},
        "PARTICIPLE": {word for word in seen if re.search("[^e]ed$", word)}
        | {forms[1] for forms in IRREGULAR.values()}
        | {"got", "had"},
        "PLURAL": {plural(word) for word in following("a an one") if len(word) > 2}
        | WORD_CLASSES["MANY"],
        "NUMBER": {word for word in seen if word.isdigit()} | set(NUMBERS.split()),
    }


class Registers:
    def __init__(self, classes: Classes, loose: bool = True) -> None:
        self._participles = classes["PARTICIPLE"] - classes["VERB"]
        self._expand = Paraphraser("contractions", ">", classes)
        self._contract = Paraphraser("contractions", "<", classes)
        self._raise = Paraphraser("registers", ">", classes)
        self._lower = Paraphraser("registers loose" if loose else "registers", "<", classes)
        self._standard = Paraphraser("slang", ">", classes)

    def _clitic(self, match: re.Match[str]) -> str:
        host, clitic, following = match.groups()
        if clitic == "ll":
            return f"{host} will"
        if clitic == "d":
            if host.lower() in WORD_CLASSES["WH"]:
                return match[0]
            is_had = following in self._participles or following == "better"
            return f"{host} {'had' if is_had else 'would'}"
        is_verb = host.lower() in _NEVER_OWNERS.split() or following in _AFTER_IS.split()
        if not is_verb or host.lower() == "let":
            return match[0]
        has_object = re.match(
            r" (\w+ ){1,2}(a|an|the|me|it|his|her|my|us)\b", match.string[match.end() :]
        )
        is_has = following in _ACTIVE.split() or (following in self._participles and has_object)
        return f"{host} {'has' if is_has else 'is'}"

    def _turn_round(self, match: re.Match[str]) -> str:
        verb = self._expand(match[2].lower()).removesuffix("not").strip()
        verb = "am" if (verb, match[3]) == ("are", "I") else verb
        return f"{match[1]}{capitalise(verb) if match[2][0].isupper() else verb} {match[3]} not"

    def in_full(self, text: str) -> str:
        return self._expand(_CLITIC.sub(self._clitic, _QUESTION.sub(self._turn_round, text)))

    def standard(self, text: str) -> str:
        return _same_start(text, self._standard(text))

    def formal(self, text: str) -> str:
        raised = self._raise(self._standard(self.in_full(text)))
        return _same_start(text, re.sub(r"\?[?!]+|!+\?", "?", re.sub(r"(?<![?!])!+$", ".", raised)))

    def casual(self, text: str) -> str:
        # A negative question would not turn back, and is casual as it stands.
        full = text if _QUESTION.search(text) else self.in_full(text)
        return _same_start(text, self._contract(self._lower(full)))


def _same_start(old: str, new: str) -> str:
    return capitalise(new) if old[:1].isupper() else new
