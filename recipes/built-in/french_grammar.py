"""Tagged pairs that practise French grammar: `python french_grammar.py PAIRS`.

Reads `French<TAB>English`. The base model has seen so little dialogue that it conjugates tu,
elides pronouns and picks ton or ta by guesswork.
"""

import random
import re
import sys

from tu_and_vous import PLURAL

from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.streams import read_lines, writing
from fsmt_tools.text.tags import FORMAL, INFORMAL, LEVELS, with_tag

# By tag: what the French has, and how many lines of it to take.
POINTS = {
    INFORMAL: {
        r"-tu [mtl]'": 300,
        r"-tu\b": 300,
        r"\bton [aeéiouh]": 400,
        r"\bta\b": 450,
        r"\b(ton|tes)\b": 200,
        r"\bt'": 250,
        r"^(?!.*\b(tu|te|t|ton|ta|tes)\b)": 600,  # commands, for the most part
        r"\btu\b": 200,
    },
    FORMAL: {r"-vous m'": 200, r"\bm'": 150, r"-vous me\b": 50},
}


def main(path: str) -> None:
    pairs = [line.replace("’", "'").split("\t") for line in read_lines([path])]
    random.Random(1).shuffle(pairs)
    pairs = [pair for pair in pairs if not PLURAL.search(pair[1])]
    scores = load_scorer(None, "fr").score([french for french, _ in pairs])
    with writing("-") as write:
        for tag, points in POINTS.items():
            left = {e: f for (f, e), x in zip(pairs, scores, strict=True) if x * LEVELS[tag] > 0.5}
            for point, count in points.items():
                found = [e for e, f in left.items() if re.search(point, f, re.I)]
                write([with_tag(tag, f"{e}\t{left.pop(e)}") for e in found[:count]])


if __name__ == "__main__":
    main(sys.argv[1])
