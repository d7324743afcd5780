"""English lines that have a tu and a vous version: `python tu_and_vous.py PAIRS COUNT`.

Reads `French<TAB>English` and prints `English<TAB>vous version<TAB>tu version`, as CoCoA-MT has.
"""

import random
import re
import sys
from collections import defaultdict
from difflib import SequenceMatcher
from itertools import product

from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.streams import read_lines, writing

# These are said to several people, whom French has only vous for.
PLURAL = re.compile(r"\b(you (guys|two|all|both|people|kids)|of you|yourselves|everyone)\b", re.I)


def likeness(pair: tuple[str, str]) -> float:
    return SequenceMatcher(None, *pair).ratio()


def main(path: str, count: int) -> None:
    french, english = zip(*(line.split("\t") for line in read_lines([path])), strict=True)
    versions: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for source, text, score in zip(
        english, french, load_scorer(None, "fr").score(french), strict=True
    ):
        if abs(score) > 0.5 and not PLURAL.search(source):
            versions[source][int(score < 0)].append(text)
    # The likest two differ in the form of address and in nothing else.
    best = {s: max(product(*both), key=likeness) for s, both in versions.items() if all(both)}
    sources = sorted(source for source, pair in best.items() if likeness(pair) > 0.7)
    random.Random(1).shuffle(sources)
    # Tatoeba's lines are short, and CoCoA has few commands: a third are without "you".
    orders = [s for s in sources if not re.search(r"\byou", s, re.I)][: count // 3]
    others = [s for s in sources if re.search(r"\byou", s, re.I) and s.count(" ") > 5]
    with writing("-") as write:
        write(["\t".join([s, *best[s]]) for s in [*orders, *others][:count]])


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
