"""Write WORK/train.tsv and dev.tsv, and print their make-up.

`python mixture.py DATA WORK TOKENS EXPAND`; `data.mk` explains the last two.
"""

import random
import sys
from collections import Counter
from pathlib import Path

from examples import Example, Examples
from shippable import Corpora
from word_teacher import tokenizer_of

from fsmt_tools.streams import writing
from fsmt_tools.text.tags import FORMAL, INFORMAL, UNTAGGED, with_tag

BASE = "google/flan-t5-base"
DEV_PAIRS = 400
# Per cent of the tokens. A kind that runs dry leaves its share to those after it.
SHARES = {
    Examples.alternatives: 2.5,
    Examples.talk: 12.0,
    Examples.paradetox: 1.2,
    Examples.europarl: 11.0,
    Examples.colloquial: 4.5,
    Examples.short: 2.5,
    Examples.identity: 2.0,
    Examples.formalise: 3.0,
    Examples.casualise: 2.0,
    Examples.plain_words: 7.5,
    Examples.normalise: 20.0,
    Examples.registers: 14.0,
    Examples.neutral: 17.0,
}


def mix(examples: Examples, budget: int) -> list[Example]:
    tokenizer = tokenizer_of(BASE)
    unknown = tokenizer.token_to_id("<unk>")
    chosen: dict[tuple[str, str], Example] = {}
    shares_left = sum(SHARES.values())
    print("kind\tneutral\tformal\tinformal\ttokens")
    for kind, share in SHARES.items():
        tokens, tags = 0, Counter[str]()
        for example in kind(examples):
            if tokens >= budget * share / shares_left:
                break
            source, target = (tokenizer.encode(t).ids for t in (example.source, example.target))
            if unknown not in target and (example.tag, example.source) not in chosen:
                chosen[example.tag, example.source] = example
                tokens += len(source) + len(target)
                tags[example.tag] += 1
        budget, shares_left = budget - tokens, shares_left - share
        print(kind.__name__, *(tags[tag] for tag in (UNTAGGED, FORMAL, INFORMAL)), tokens, sep="\t")
    return list(chosen.values())


def main(data: Path, work: Path, budget: int, expand: str) -> None:
    if expand not in ("always", "tidy", "never"):
        sys.exit(f"EXPAND is {expand}: choose always, tidy or never")
    mixed = mix(Examples(Corpora(data), work, expand), budget)
    random.Random(1).shuffle(mixed)
    dev = mixed[:DEV_PAIRS]
    held = {text for example in dev for text in (example.origin, example.source, example.target)}
    train = [e for e in mixed if held.isdisjoint((e.origin, e.source, e.target))]
    for name, part in (("train", train), ("dev", dev)):
        with writing(work / f"{name}.tsv") as write:
            write([with_tag(e.tag, f"{e.source}\t{e.target}") for e in part])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
