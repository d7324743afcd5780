"""Rewrite English with a table of guarded paraphrases.

A rule is `[BEFORE] casual SIGN formal [AFTER]`; `;` or a new line ends it. The sign `>` rewrites to
the right, `<` to the left and `=` both ways. Of alternatives `a/b`, all are recognised and the
first is written. `verb~` stands for all its forms, `noun*` for both numbers, and `+up` is a
particle that follows a pronoun. A guard lists what may stand beside the phrase: words, or classes
from `classes.txt`. `!` negates it and `&` joins two. The longest phrase wins, then the earliest.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fsmt_tools.streams import read_lines

TOKEN = re.compile(r"\w+(?:['-]\w+)*|\S")
_RULE = re.compile(r"(?:\[(.*?)\])?(.*?)([<=>])(.*?)(?:\[(.*?)\])?")
_EDGE = "|"
_PRONOUNS = ("it", "them", "him", "me", "us", "you")
_PAST, _PARTICIPLE = 2, 3

Classes = dict[str, set[str]]


def entries(name: str) -> list[str]:
    lines = read_lines([str(Path(__file__).parent / "tables" / f"{name}.txt")])
    return [e.strip() for line in lines if line[:1] != "#" for e in line.split(";") if e.strip()]


IRREGULAR = {entry.split()[0]: entry.split()[1:] for entry in entries("verbs")}


def plural(word: str) -> str:
    return re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|sh|ch|x|^[dg]o)$", r"\1e", word)) + "s"


def verb_forms(verb: str) -> list[str]:
    past = re.sub(r"(?<=[^aeiou])y$", "i", verb).removesuffix("e") + "ed"
    gerund = re.sub(r"(?<=[^e])e$", "", verb) + "ing"
    return [verb, plural(verb), *IRREGULAR.get(verb, [past, past, gerund])]


def capitalise(text: str) -> str:
    return re.sub(r"\w", lambda match: match[0].upper(), text, count=1)


def _inflect(phrase: str, form: int) -> str:
    phrase = re.sub(r"(\w+)~", lambda match: verb_forms(match[1])[form], phrase)
    return re.sub(r"(\w+)\*", lambda match: plural(match[1]) if form else match[1], phrase)


def _spelt_out(old: str, new: str) -> Iterator[tuple[str, str, int]]:
    for form in range(5 if "~" in old else 2 if "*" in old else 1):
        pair = _inflect(old, form), _inflect(new, form)
        yield pair[0].replace("+", ""), pair[1].replace("+", ""), form
        for pronoun in _PRONOUNS if "+" in old + new else ():
            a, b = (p.replace("+", f"{pronoun} ") if "+" in p else f"{p} {pronoun}" for p in pair)
            yield a, b, form


class Rule(NamedTuple):
    words: list[str]
    new: str
    before: str
    after: str
    is_name: bool


class Paraphraser:
    def __init__(self, tables: str, direction: str, classes: Classes) -> None:
        self._classes = classes
        self._rules: dict[str, list[Rule]] = defaultdict(list)
        for entry in chain(*map(entries, tables.split())):
            if not (match := _RULE.fullmatch(entry)):
                raise ValueError(f"{tables}: not a rule: {entry}")
            before, left, sign, right, after = (part.strip() for part in match.groups(""))
            if sign in ("=", direction):
                olds, news = (left, right) if direction == ">" else (right, left)
                for old in olds.split("/"):
                    self._add(old, news.split("/")[0], before, after)
        for rules in self._rules.values():
            rules.sort(key=lambda rule: -len(rule.words))

    def _add(self, pattern: str, replacement: str, before: str, after: str) -> None:
        if "~" in pattern:
            before += "&!DET"  # many verbs are nouns too
        if "*" in pattern:
            before += "&!SUBJECT/MODAL"
        forms = list(_spelt_out(pattern, replacement))
        participles = {old for old, _, form in forms if form == _PARTICIPLE}
        for old, new, form in forms:
            guard = before
            if form == _PAST and old in participles:
                guard += "&!PERFECT/PERFECT ADVERB/PERFECT SUBJECT"
            words = TOKEN.findall(old.lower())
            self._rules[words[0]].append(Rule(words, new, guard, after, old[0].isupper()))

    def _holds(self, guard: str, context: Sequence[str], step: int) -> bool:
        """The context runs away from the phrase, so a guard before it is read backwards."""
        for condition in filter(None, guard.split("&")):
            found = any(
                all(
                    word == wanted or word in self._classes.get(wanted, ())
                    for wanted, word in zip(option.split()[::step], context, strict=False)
                )
                for option in condition.lstrip("!").split("/")
            )
            if found == condition.startswith("!"):
                return False
        return True

    def __call__(self, text: str) -> str:
        tokens = list(TOKEN.finditer(text))
        words = [token[0].lower() for token in tokens]
        result, done = "", 0
        for at, token in enumerate(tokens):
            for rule in self._rules.get(words[at], ()) if token.start() >= done else ():
                end = at + len(rule.words)
                if words[at:end] != rule.words:
                    continue
                before = [*reversed(words[:at]), _EDGE]
                opens = before[0] in self._classes["START"]
                if token[0][0].isupper() and not (opens or rule.is_name):
                    continue
                if self._holds(rule.before, before, -1) and self._holds(
                    rule.after, [*words[end:], _EDGE], 1
                ):
                    result += text[done : token.start()]
                    vowel = re.match(r"(?!us[eu]|uni|one)[aeiou]|hon|hour", rule.new)
                    result = re.sub(r"\b([Aa])n? $", r"\1n " if vowel else r"\1 ", result)
                    is_capital = opens and token[0][0].isupper()
                    result += capitalise(rule.new) if is_capital else rule.new
                    done = tokens[end - 1].end()
                    break
        return re.sub(r" +(?=[ .,?!])(?!\.\.)", "", result + text[done:]).strip()
