"""`python restraint.py DATA WORK` prints a last course, for the informal update alone.

Until then, the model has met that register mostly in translations, and in rewrites that all change
something. Asked to rewrite plain talk, it changes words that were better left.
"""

import sys
from itertools import islice
from pathlib import Path

from examples import Examples
from shippable import Corpora

from fsmt_tools.text.tags import INFORMAL, with_tag

# All but the first keep up what it knows.
PAIRS = {
    Examples.conversation: 4400,
    Examples.plain_words: 500,
    Examples.short: 200,
    Examples.registers: 200,
    Examples.identity: 200,
}


def main(data: Path, work: Path) -> None:
    examples = Examples(Corpora(data, loose=False), work, "tidy")
    for kind, count in PAIRS.items():
        for example in islice((e for e in kind(examples) if e.tag == INFORMAL), count):
            print(with_tag(INFORMAL, f"{example.source}\t{example.target}"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
