"""Print a shuffled sample of distinct English sentences: `python sentences.py DATA`."""

import random
import re
import sys
from pathlib import Path

from word_teacher import tokenizer_of

from fsmt_tools.streams import read_lines, writing
from fsmt_tools.text.sentences import split_sentences

# Sentences to take from the second field of each file. All may be trained on and shipped.
SOURCES = {
    "english/europarl": 45_000,
    "english/us_speeches": 22_000,
    "english/gutenberg": 18_000,
    "english/movie_reviews": 55_000,
    "english/qmsum": 30_000,
    "english/goemotions": 75_000,
    "english/topical_chat": 55_000,
    "english/casino": 10_000,
    "english/ubuntu_irc": 70_000,
    "fr-en/tatoeba.train": 45_000,
    "rewrites/paradetox": 10_000,
}
TOKENISED = {"english/movie_reviews", "english/qmsum"}


def detokenise(text: str) -> str:
    """Roughly as it was written, so that lower case in a review is not learnt as formal."""
    text = re.sub(r" (?=[.,;:!?)])|(?<=\() |\{\w+\} ?", "", text)
    return re.sub(r"^\W*\w|\bi\b", lambda match: match[0].upper(), text)


def word_lists(chance: random.Random) -> list[str]:
    """The teacher's own words, nine to a line, since the corpora have few of those of news."""
    pieces = sorted(tokenizer_of("openai-community/gpt2").get_vocab())
    words = [piece[1:] for piece in pieces if re.fullmatch("Ġ[A-Za-z][a-z]{4,}", piece)] * 8
    chance.shuffle(words)
    return [" ".join(words[start : start + 9]) for start in range(0, len(words), 9)]


def main(data: Path) -> None:
    chance = random.Random(1)
    chosen = word_lists(chance)
    for name, count in SOURCES.items():
        texts = [line.split("\t")[1] for line in read_lines([f"{data / name}.tsv.xz"])]
        if name in TOKENISED:
            texts = list(map(detokenise, texts))
        sentences = (" ".join(s.split()) for text in texts for s in split_sentences(text)[::2])
        usable = [s for s in dict.fromkeys(sentences) if len(s) < 350 and re.search("[A-Za-z]", s)]
        chosen += chance.sample(usable, min(count, len(usable)))
    chance.shuffle(chosen)
    with writing("-") as write:
        write(list(dict.fromkeys(chosen)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
