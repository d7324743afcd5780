"""Spanish: usted and its third-person forms, against tú, vos and vosotros.

The pronoun is mostly left out, and the forms that go with usted are those of "he" and "she". So
only usted itself and its commands are sure; the rest is judged by where it stands.
"""

import re

from fsmt_tools.formality.address.es_verbs import conjugate
from fsmt_tools.formality.address.tokens import (
    EDGE,
    ENDS,
    LIKELY,
    OPTION,
    PAUSES,
    POSSIBLE,
    SURE,
    Rule,
    Token,
    always,
    heads_sentence,
    is_name,
    opens,
    skip_back,
)
from fsmt_tools.formality.address.wordlists import read_lists

_LISTS = read_lists("es")
_NOUNS, _OBJECTS, _LINKS = _LISTS["nouns"], _LISTS["objects"], _LISTS["links"]
_BEFORE_VERB, _BEFORE_NOUN = _LISTS["before a verb"], _LISTS["before a noun"]
_CLAUSE_OPENERS = _LINKS | PAUSES | {"¿", "¡"}
_UNACCENTED = str.maketrans("áéíóú", "aeiou")
# The second is for verbs that themselves end like a pronoun: inténte-lo, not intén-te-lo.
_JOINED = re.compile(r"(.+?)(me|te|se|nos|os)(l[aeo]s?|)"), re.compile(r"(.+)()(l[aeo]s?)")
# Endings that tell the person of any verb, listed or not.
_INFORMAL_ENDING = re.compile(r"..(?:[aeií]steis|áis|éis|abais|íais|[aei]rás|arías|[aá]ndote)\Z")


def _before_word(line: list[Token], at: int) -> float:
    """Tu, te and os lean on the next word. Without one they are codes, or parts of names."""
    after = line[at + 1].word
    if after in PAUSES or after == OPTION or is_name(line, at):
        return -SURE if line[at].word == "tu" and after == "?" else 0
    unaccented_tea = line[at].word in ("te", "os") and line[at - 1].word in (
        "el",
        "un",
        "del",
        "de",
    )
    return 0 if unaccented_tea else -SURE


def _informal(line: list[Token], at: int) -> float:
    return 0 if is_name(line, at) else -SURE


def _informal_verb(line: list[Token], at: int) -> float:
    """A form in -s, which is no verb after an article or a preposition."""
    return 0 if line[at - 1].word in _BEFORE_NOUN or is_name(line, at) else -SURE


def _has(line: list[Token], at: int) -> float:
    """Before a participle; otherwise it is English, left untranslated."""
    after = line[at + 1].word
    return (
        -SURE
        if after == "de" or after.endswith(("do", "to", "cho", "so")) and len(after) > 3
        else 0
    )


def _verb_or_plural(line: list[Token], at: int) -> float:
    """Cuentas is "accounts" unless it stands where only a verb can."""
    before, after = line[at - 1].word, line[at + 1].word
    if before in ("me", "lo", "le", "les", "nos"):
        return -SURE
    if before in ("si", "cuando", "no", "cómo", "dónde", "qué", "¿", "ya", "también", "nunca"):
        return -LIKELY if after in _OBJECTS else -POSSIBLE * (before != "no")
    return 0


def _informal_subjunctive(line: list[Token], at: int) -> float:
    """Uses, pases: too like plurals and English to count without a word that calls for them."""
    start = skip_back(line, at, _BEFORE_VERB)
    if line[at].word[:-1] in _NOUNS and line[at + 1].word not in _OBJECTS:
        return 0
    called = line[start].word in ("no", "nunca") or line[start - 1].word in _LINKS
    return _informal_verb(line, at) if called else 0


def _heads_request(line: list[Token], at: int) -> bool:
    return heads_sentence(line, at) or _after_please(line, at)


def _after_please(line: list[Token], at: int) -> bool:
    return line[skip_back(line, at, (",",)) - 1].word == "favor"


def _formal_command(line: list[Token], at: int) -> float:
    """A subjunctive that no conjunction governs."""
    word, after = line[at].word, line[at + 1].word
    if word in _NOUNS and after not in _OBJECTS or is_name(line, at):
        return 0
    start = skip_back(line, at, _BEFORE_VERB)
    if start < at and line[start].word not in ("no", "nunca") or after in (":", EDGE):
        return POSSIBLE * (line[start - 1].word in _LINKS)
    if _heads_request(line, start):
        return SURE
    if line[start - 1].word in (",", ";", ":", ".", "("):
        return LIKELY
    wish = line[start - 1].word == "que" and (opens(line, start - 1) or _hopes(line, start))
    return LIKELY if wish else POSSIBLE * (line[start - 1].word in _CLAUSE_OPENERS)


def _hopes(line: list[Token], start: int) -> bool:
    return line[start - 2].word in ("espero", "esperamos")


def _irregular_command(line: list[Token], at: int) -> float:
    """Haz, pon, ten: these are not also the third person."""
    if line[at + 1].word in ("de", ":", EDGE):
        return 0
    return -SURE if _heads_request(line, at) or line[at + 1].word in ("clic", "click") else 0


def _present(line: list[Token], at: int) -> float:
    """The third person, or a command to tú: "Muestra la ayuda" is "shows" as much as "show"."""
    word, after = line[at].word, line[at + 1].word
    if _after_please(line, at):
        return -SURE
    if word in _NOUNS and after not in _OBJECTS and not _asks(line, at):
        return 0
    command = word in _LISTS["what readers do"] or f"{word}_{after}" in _LISTS["set phrases"]
    if command and after not in (":", EDGE) and heads_sentence(line, at):
        return _third_person(line, at) if line[at - 1].word == "¿" else -LIKELY
    return _third_person(line, at)


def _third_person(line: list[Token], at: int) -> float:
    """A verb with no subject before it, whose subject may then be the reader."""
    start = skip_back(line, at, _BEFORE_VERB)
    before, word = line[start - 1].word, line[at].word
    if is_name(line, at) or before in _BEFORE_NOUN:
        return 0
    if _asks(line, at):
        return LIKELY if word in _LISTS["of the reader"] and before in _CLAUSE_OPENERS else POSSIBLE
    if before not in _CLAUSE_OPENERS:
        return 0
    if line[at - 1].word == "se":  # mostly impersonal: "no se puede"
        return POSSIBLE * (word in _LISTS["reflexives"])
    if before == "que":  # mostly a relative, with its noun for a subject
        return POSSIBLE * (line[start - 2].word in _LISTS["before a clause"])
    if word in _LISTS["of the reader"] and before == "si":
        return LIKELY
    if word in ("debe", "puede", "necesita") and heads_sentence(line, at):
        act = line[at + 1].word
        return LIKELY if _HOSTS.get(act) == 0 and act not in _LISTS["states"] else POSSIBLE
    return POSSIBLE * (word in _PERSONAL or before in ("si", "cuando"))


def _auxiliary(line: list[Token], at: int) -> float:
    sure_of_it = line[at + 1].word in ("seguro", "segura") and opens(line, at)
    return LIKELY if sure_of_it else _third_person(line, at)


def _asks(line: list[Token], at: int) -> bool:
    for token in reversed(line[max(0, at - 8) : at]):
        if token.word == "¿":
            return True
        if token.word in ENDS:
            break
    return False


def _su(line: list[Token], at: int) -> float:
    """Likelier "your" than "his" in a question, and where nobody has been named yet."""
    after = line[at + 1].word
    if after in PAUSES and line[at].word == "su" or after in (OPTION, "vez"):
        return 0
    first = line[at - 1].word == EDGE and line[at].text.istitle()
    return LIKELY if first or _asks(line, at) or line[at - 2].word == "gracias" else POSSIBLE


def _le(line: list[Token], at: int) -> float:
    return LIKELY if line[at - 1].word == "¿" else POSSIBLE


def _joined_command(level: float) -> Rule:
    def rule(line: list[Token], at: int) -> float:
        return 0 if is_name(line, at) or line[at - 1].word in _BEFORE_NOUN else level

    return rule


def _conjugations() -> tuple[dict[str, Rule], dict[str, float], set[str]]:
    """Each form's rule; the level of each form that takes joined pronouns; the personal forms."""
    rules: dict[str, Rule] = {}
    hosts: dict[str, float] = {}
    personal: set[str] = set()
    for entry in sorted(_LISTS["verbs"] | _LISTS["verbs of people"]):
        verb = conjugate(entry)
        stem, vowel = verb.infinitive[:-2], verb.infinitive[-2]
        imperfect = stem + ("aba" if vowel == "a" else "ía")
        others = verb.past_subjunctive, imperfect, verb.future_stem + "ía", verb.future_stem + "á"
        for form in others:
            rules[form] = _third_person
            rules[form + "s"] = _verb_or_plural if form in _NOUNS else _informal_verb
        rules[verb.past] = _third_person
        rules[verb.past_informal] = _informal_verb
        rules[verb.subjunctive] = _formal_command
        rules[verb.subjunctive + "s"] = _informal_subjunctive
        rules[verb.command] = _irregular_command
        rules[verb.present] = _present
        rules[verb.present + "s"] = _verb_or_plural if verb.present in _NOUNS else _informal_verb
        # The present of vos (of vosotros too, in -ís), and the command to vosotros.
        rules[stem + {"a": "ás", "e": "és"}.get(vowel, "ís")] = _informal_verb
        rules[verb.infinitive[:-1] + "d"] = _irregular_command
        hosts[verb.subjunctive] = SURE
        hosts[verb.command] = -SURE
        hosts[verb.infinitive] = hosts[stem + ("ando" if vowel == "a" else "iendo")] = 0
        if entry in _LISTS["verbs of people"]:
            personal.update([verb.present, verb.past, *others])
    return rules, hosts, personal


_FORMS, _HOSTS, _PERSONAL = _conjugations()
_RULES: dict[str, Rule | None] = {
    **_FORMS,
    **dict.fromkeys(_LISTS["no address"]),
    **dict.fromkeys(_LISTS["informal"], _informal),
    **dict.fromkeys(_LISTS["informal verbs"], _informal_verb),
    **dict.fromkeys(_LISTS["auxiliaries"], _auxiliary),
    **dict.fromkeys(["tu", "tus", "te", "os"], _before_word),
    **dict.fromkeys("su sus suyo suya suyos suyas".split(), _su),
    **dict.fromkeys(["usted", "ud", "vd"], always(SURE)),
    # In America these are also the plural of tú.
    **dict.fromkeys(["ustedes", "uds", "vds"], always(LIKELY)),
    "le": _le,
    "has": _has,
    "ve": _present,
    "crea": _present,  # far more often of crear than of creer
}


def rule_for(word: str) -> Rule | None:
    if word in _RULES:
        return _RULES[word]
    if _INFORMAL_ENDING.search(word):
        return _informal_verb
    if word.endswith(("me", "te", "se", "le", "la", "lo", "las", "les", "os")):
        for pattern in _JOINED:
            if (parts := pattern.fullmatch(word)) and (rule := _joined(*parts.groups())):
                return rule
    return None


def _joined(host: str, pronoun: str, third: str) -> Rule | None:
    """A verb with pronouns joined to it: ayudarte, inténtelo, dime."""
    plain = host.translate(_UNACCENTED)
    level = _HOSTS.get(host, _HOSTS.get(plain))
    if level is None:
        return None
    if level == 0:
        if pronoun in ("te", "os"):
            return _informal
        return always(POSSIBLE) if third == "le" and not pronoun else None
    # The pronoun settles forms that two verbs share: siéntese and siéntate, sentir and sentar.
    level = {"se": SURE, "te": -SURE}.get(pronoun, level) if not third else level
    # A longer command keeps its stress, and so gains an accent, which nouns like "tomate" lack.
    return _joined_command(level) if plain != host or host in _LISTS["short commands"] else None
