"""Print what must be translated or checked for meaning: `python candidates.py KIND DATA`.

`talk` is English to translate into French. The other kinds are rows whose last two fields should
mean the same.
"""

import random
import re
import sys
from collections import defaultdict
from pathlib import Path

from paraphrases import TOKEN, capitalise
from shippable import Corpora, digits, is_rude, of_length, rows, same_facts

from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.streams import writing


def talk(corpora: Corpora, chance: random.Random) -> list[str]:
    chosen = []
    for name, count in (("topical_chat", 2400), ("goemotions", 2000), ("casino", 600)):
        sentences = (sentence for run in corpora.sentences(name) for sentence in run)
        chosen += chance.sample(of_length(sentences, 8, 25), count)
    chance.shuffle(chosen)
    return chosen


def alternatives(corpora: Corpora, chance: random.Random) -> list[str]:
    """French, then its least and its most formal translation, by wording alone."""
    translations = defaultdict(list)
    for french, english in corpora.tatoeba:
        translations[french].append(english)
    scorer, found = load_scorer(), {}
    for french, group in translations.items():
        if len(group) < 2 or any(map(is_rude, group)):
            continue
        # Contractions are undone first: rules supply that difference anyway.
        words = [" ".join(re.findall(r"\w+", corpora.registers.in_full(e).lower())) for e in group]
        scores = scorer.score(words)
        low, high = scores.argmin(), scores.argmax()
        # The scorer likes length, which must not become the difference between the registers.
        ratio = len(words[low].split()) / len(words[high].split())
        casual, formal = group[low], group[high]
        if scores[high] - scores[low] > 0.05 and 0.8 <= ratio <= 1.5 and same_facts(casual, formal):
            found[casual] = f"{french}\t{casual}\t{formal}"
    return list(found.values())


def europarl(corpora: Corpora, chance: random.Random) -> list[str]:
    pairs = {
        english: f"{french}\t{english}"
        for french, english in corpora.europarl
        if 6 <= len(english.split()) <= 26
        and 0.95 <= len(french) / len(english) <= 1.45
        and digits(french) == digits(english)
        and french[0].isupper()
        and french[-1] == english[-1]
        and corpora.is_clean(english)
    }
    return chance.sample(list(pairs.values()), 8000)


def paradetox(corpora: Corpora, chance: random.Random) -> list[str]:
    def detokenise(text: str) -> str:
        return re.sub(r" (?=[.,;:!?]|n't|'(?:[stdm]|re|ve|ll)\b)", "", text)

    pairs = {}
    for rude, neutral in rows(corpora.data / "rewrites/paradetox.tsv.xz"):
        source = detokenise(rude)
        target = capitalise(re.sub(r"\bi\b", "I", detokenise(neutral)))
        if target[-1:].isalpha():
            target += "?" if source.endswith("?") else "."
        kept = len(TOKEN.findall(target)) / len(TOKEN.findall(source))
        if (
            kept > 0.7
            and is_rude(source)
            and corpora.is_clean(target)
            and same_facts(source, target)
        ):
            pairs[source] = f"{source}\t{target}"
    return chance.sample(list(pairs.values()), min(len(pairs), 2200))


def main(kind: str, data: Path) -> None:
    kinds = {function.__name__: function for function in (talk, alternatives, europarl, paradetox)}
    with writing("-") as write:
        write(kinds[kind](Corpora(data), random.Random(1)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
