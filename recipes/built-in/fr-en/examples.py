"""Each kind of training example, as a stream in random order."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

import chat_noise
import french_noise
from paraphrases import TOKEN
from shippable import NAMES, Corpora, digits, is_rude, of_length, rows, same_facts

from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.text.tags import FORMAL, INFORMAL, UNTAGGED

T = TypeVar("T")

_PERSONS = set("me us him her them my our his their".split())
# What the rules could not put into good formal English: "Why does not the bus stop?"
_UNFINISHED = re.compile(
    r"n't\b|'(re|ve|ll|d|m)\b|(^|\b[Ww]hy |, )(?i:is|are|was|does|did|has|will|would) not\b.*\?"
)


class Example(NamedTuple):
    origin: str  # the English that it was made from, by which the dev set is kept apart
    tag: str
    source: str
    target: str


def words(text: str) -> set[str]:
    return set(re.findall(r"\w[\w']*", text.lower()))


class Examples:
    def __init__(self, corpora: Corpora, work: Path, expand: str) -> None:
        self._corpora, self._work, self._expand = corpora, work, expand
        self._registers, self._chance = corpora.registers, random.Random(1)
        # Versions that differ only in gender or in tu and vous teach little twice.
        self._tatoeba = list({e: (f, e) for f, e in self._shuffled(corpora.tatoeba)}.values())
        self._chat = [
            run
            for name in ("goemotions", "topical_chat", "casino", "ratings/train")
            for run in corpora.sentences(name)
        ]

    def _shuffled(self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self._chance.random())

    def _rare_first(self, items: Sequence[T], features: Sequence[set[str]]) -> list[T]:
        """A weighted shuffle, so that a small sample still covers most words and most rules."""
        counts = Counter(feature for found in features for feature in found)
        weights = [0.003 + max((counts[f] ** -0.5 for f in found), default=0) for found in features]
        keys = [self._chance.expovariate(weight) for weight in weights]
        return [items[at] for at in sorted(range(len(items)), key=keys.__getitem__)]

    def _checked(self, kind: str) -> list[list[str]]:
        return self._shuffled(rows(self._work / f"{kind}.checked.tsv"))

    def _in_register(self, tag: str, english: str) -> str | None:
        if tag == UNTAGGED:
            return english
        if tag == INFORMAL:
            casual = self._registers.casual(english)
            return casual if same_facts(english, casual) else None
        formal = self._registers.formal(english)
        is_sound = same_facts(english, formal) and not _UNFINISHED.search(formal)
        return formal if is_sound and not is_rude(formal) else None

    def _renamed(self, source: str, target: str) -> tuple[str, str]:
        """A third of Tatoeba is about Tom, which would not teach that names are copied."""
        for usual, others in NAMES.items():
            pattern, name = rf"\b{usual}\b", self._chance.choice(others)
            if usual == "Mary" and usual in target:
                source = re.sub(r"\bMarie\b", usual, source)
            if re.search(pattern, source) and re.search(pattern, target):
                source, target = re.sub(pattern, name, source), re.sub(pattern, name, target)
        return source, target

    def _translations(self, french: str, english: str, tags: Iterable[str]) -> Iterator[Example]:
        if self._chance.random() < 0.22:
            french = french_noise.spoken(french)
        for tag in tags if digits(french) == digits(english) else ():
            if target := self._in_register(tag, english):
                pair = french_noise.reshape(*self._renamed(french, target), self._chance)
                yield Example(english, tag, *pair)

    def _rewrite(self, tag: str, source: str, english: str) -> Iterator[Example]:
        if (target := self._in_register(tag, english)) and target != source:
            yield Example(english, tag, *self._renamed(source, target))

    def _changes(self, english: str) -> set[str]:
        """The words that tell its two registers apart."""
        return words(self._registers.formal(english)) ^ words(self._registers.casual(english))

    def neutral(self) -> Iterator[Example]:
        features = [words(french) for french, _ in self._tatoeba]
        for french, english in self._rare_first(self._tatoeba, features):
            yield from self._translations(french, english, [UNTAGGED])

    def registers(self) -> Iterator[Example]:
        pairs = self._shuffled(self._tatoeba)[:60_000]
        for french, english in self._rare_first(pairs, [self._changes(e) for _, e in pairs]):
            yield from self._translations(french, english, [FORMAL, INFORMAL])

    def short(self) -> Iterator[Example]:
        """Dialogue is full of lines of a few words, which the weighting above passes over."""
        for french, english in self._shuffled(self._tatoeba):
            if len(english.split()) < 5 and (self._changes(english) or self._chance.random() < 0.2):
                yield from self._translations(french, english, [FORMAL, INFORMAL])

    def alternatives(self) -> Iterator[Example]:
        for french, casual, formal in self._checked("alternatives"):
            if words(formal) & _PERSONS == words(casual) & _PERSONS:
                yield from self._translations(french, formal, [FORMAL])
                yield from self._translations(french, casual, [INFORMAL])

    def colloquial(self) -> Iterator[Example]:
        made = [(french_noise.colloquial(f, self._chance), f, e) for f, e in self._tatoeba]
        made = [triple for triple in made if triple[0] != triple[1]]
        features = [words(slang) - words(french) for slang, french, _ in made]
        for slang, _, english in self._rare_first(made, features):
            tag = self._chance.choice([UNTAGGED, FORMAL, INFORMAL])
            yield from self._translations(french_noise.spoken(slang), english, [tag])

    def europarl(self) -> Iterator[Example]:
        for french, english in self._checked("europarl"):
            tags = self._chance.choices([UNTAGGED, FORMAL, INFORMAL], [80, 7, 13])
            yield from self._translations(french, english, tags)

    def talk(self) -> Iterator[Example]:
        for french, english in self._checked("talk"):
            register = self._chance.choice([FORMAL, INFORMAL])
            tags = [UNTAGGED, register] if self._chance.random() < 0.7 else [FORMAL, INFORMAL]
            if french != english and french[-1] == english[-1]:
                yield from self._translations(french, english, tags)

    def _messages(self) -> Iterator[list[str]]:
        """Runs of real chat, and everyday lines about plans, as text messages are."""
        personal = re.compile(r"\b(I|you|we|me|my|your)\b", re.I)
        lines = [e for _, e in self._tatoeba if personal.search(e) and self._corpora.is_clean(e)]
        lines = self._rare_first(lines, [self._abbreviable(line) for line in lines])
        runs = self._rare_first(self._chat, [self._abbreviable(" ".join(r)) for r in self._chat])
        everyday = iter(lines)
        for run in runs:
            yield run[: self._chance.choice([1, 2, 3])]
            if self._chance.random() < 0.55:
                yield [next(everyday) for _ in range(self._chance.choice([1, 1, 2, 2, 3]))]

    @staticmethod
    def _abbreviable(text: str) -> set[str]:
        return set(chat_noise.RARE_SPELLING.findall(text.lower()))

    def normalise(self) -> Iterator[Example]:
        for sentences in self._messages():
            english = " ".join(sentences)
            sentences = [self._renamed(sentence, sentence)[0] for sentence in sentences]
            target = self._registers.standard(" ".join(sentences))
            source = chat_noise.message(sentences, self._chance)
            if self._expand == "always":
                target = self._registers.in_full(target)
            if self._chance.random() < 0.08:
                source, target = chat_noise.with_laughter(source, target, self._chance)
            if 3 <= len(english.split()) <= 32 and source != target:
                yield Example(english, FORMAL, source, target)

    def _everyday(self) -> list[str]:
        chat = of_length((sentence for run in self._chat for sentence in run), 3, 20)
        tatoeba = [english for _, english in self._shuffled(self._tatoeba)[:5000]]
        return self._shuffled(self._shuffled(chat)[:7000] + tatoeba)

    def formalise(self) -> Iterator[Example]:
        """Casual English that is correctly written, where only the wording is left to change."""
        for english in self._everyday():
            source = self._registers.casual(english) if self._chance.random() < 0.6 else english
            if self._expand != "never" or self._registers.in_full(source) == source:
                yield from self._rewrite(FORMAL, source, english)

    def paradetox(self) -> Iterator[Example]:
        for rude, neutral in self._checked("paradetox"):
            target = self._registers.standard(neutral)
            target = self._registers.in_full(target) if self._expand == "always" else target
            yield Example(neutral, FORMAL, rude, target)

    def plain_words(self) -> Iterator[Example]:
        speeches = [sentence for run in self._corpora.sentences("us_speeches") for sentence in run]
        debates = [e for _, e in self._corpora.europarl[:45_000] if self._corpora.is_clean(e)]
        formal = of_length(debates, 6, 28) + self._shuffled(of_length(speeches, 6, 24))[:2500]
        casual = [self._registers.casual(sentence) for sentence in formal]
        scorer = load_scorer()
        drops = scorer.score(formal) - scorer.score(casual)
        pairs = [(a, b) for a, b, drop in zip(formal, casual, drops, strict=True) if drop > 0.1]
        for source, target in self._rare_first(pairs, [words(a) - words(b) for a, b in pairs]):
            if same_facts(source, target):
                yield Example(source, INFORMAL, source, target)

    def casualise(self) -> Iterator[Example]:
        # Without the French to account for it, a small change of wording would seem arbitrary.
        checked, scorer = self._checked("alternatives"), load_scorer()
        gaps = scorer.score([row[2] for row in checked]) - scorer.score([row[1] for row in checked])
        alternatives = (row for row, gap in zip(checked, gaps, strict=True) if gap > 0.25)
        for english in self._everyday():
            source = self._in_register(self._chance.choice([FORMAL, UNTAGGED]), english)
            yield from self._rewrite(INFORMAL, source or english, english)
            if self._chance.random() < 0.2 and (row := next(alternatives, None)):
                yield from self._rewrite(INFORMAL, row[2], row[1])

    def conversation(self) -> Iterator[Example]:
        """Plain talk. Half is picked for its rules, and much of the rest stays as it is."""
        chat = of_length((sentence for run in self._chat for sentence in run), 2, 20)
        lines = self._shuffled(
            self._shuffled(chat)[:15_000] + [e for _, e in self._tatoeba[:30_000]]
        )
        changes = [words(line) ^ words(self._registers.casual(line)) for line in lines]
        for english in chain(*zip(lines, self._rare_first(lines, changes), strict=True)):
            if target := self._in_register(INFORMAL, english):
                dash = "- " * (self._chance.random() < 0.05)
                yield Example(english, INFORMAL, *self._renamed(dash + english, dash + target))

    def identity(self) -> Iterator[Example]:
        debates = of_length((english for _, english in self._checked("europarl")), 6, 18)
        for english in self._shuffled(self._everyday() + debates[:2000]):
            tag = self._chance.choice([UNTAGGED, FORMAL, INFORMAL])
            if text := self._in_register(tag, english):
                if tag != FORMAL and self._chance.random() < 0.25 and self._corpora.is_clean(text):
                    text = chat_noise.message([text], self._chance)
                elif len(TOKEN.findall(text)) < 6 and self._chance.random() < 0.3:
                    text = text.removesuffix(".")
                yield Example(english, tag, *self._renamed(text, text))
