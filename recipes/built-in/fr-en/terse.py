"""`python terse.py DATA MIXTURE` prints a short second course: clipped messages, amid the first.

After the mixture alone, the model leaves "can't talk, boss is here" clipped, and may drop a closing
complaint altogether, as ParaDetox's writers drop insults.
"""

import random
import re
import sys
from pathlib import Path

import chat_noise
from shippable import Corpora, of_length

from fsmt_tools.streams import read_lines
from fsmt_tools.text.tags import FORMAL, with_tag

MESSAGES, REHEARSED = 1000, 2200
_SUBJECT = re.compile(
    r"^(?:I'm (?=\w+ing\b|not\b)|I (?=can't|don't|didn't|just|need|have to|feel|forgot|\w+ed\b)"
    r"|(?:The|My) (?=\w+ (?:is|was|are|were|\w+ed)\b))"
)
_COMPLAINTS = {
    "is terrible": ["sucks", "sucks", "sux", "is shit", "is crap", "blows"],
    "was terrible": ["sucked", "was shit", "was crap"],
}


def main(data: Path, mixture: str) -> None:
    corpora, chance = Corpora(data), random.Random(1)
    lines = of_length(sorted({english for _, english in corpora.tatoeba}), 3, 9)
    lines = [s for s in lines if re.fullmatch(r"[\w' ]+\.", s) and corpora.is_clean(s)]
    clipped = [line for line in lines if _SUBJECT.match(line) and not re.search("Tom|Mary", line)]
    things = sorted({m[1] for line in lines if (m := re.match(r"The ([a-z]+) (?:is|was) ", line))})

    def clause(complaining: bool) -> tuple[str, str]:
        if complaining:
            thing, verdict = chance.choice(things), chance.choice(list(_COMPLAINTS))
            return f"{thing} {chance.choice(_COMPLAINTS[verdict])}", f"The {thing} {verdict}."
        english = chance.choice(clipped)
        short = _SUBJECT.sub("", english).replace("going to", chance.choice(["gonna", "going to"]))
        if chance.random() < 0.4:
            short = chat_noise.message([short], chance)
        return short.rstrip(".").lower(), corpora.registers.standard(english)

    examples = chance.sample(list(read_lines([mixture])), REHEARSED)
    for _ in range(MESSAGES):
        sources, targets = zip(clause(False), clause(chance.random() < 0.25), strict=True)
        joint = chance.choice([", ", ", ", " lol, ", " lol ", " lmao, ", " - ", "... "])
        examples.append(with_tag(FORMAL, f"{joint.join(sources)}\t{' '.join(targets)}"))
    print(*examples, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
