"""Print Table 1: table.py PAIRS LEXICON.tsv..., with LEXICON.{dev,all}.json beside each."""

import json
import sys
from pathlib import Path


def rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text("utf-8").split("\n") if line]


def word_pairs(lexicon: Path, pairs: list[list[str]]) -> tuple[float, float, float]:
    """Accuracy on the pairs whose words are both known, their share, and accuracy on all pairs.

    An unknown word scores 0, as it does in a sentence, and a tie is half right.
    """
    scores = {word: float(score) for word, score in rows(lexicon)}
    marks, known = [], []
    for informal, formal in pairs:
        gap = scores.get(formal, 0) - scores.get(informal, 0)
        marks.append((gap > 0) + (gap == 0) / 2)
        if informal in scores and formal in scores:
            known.append(marks[-1])
    return sum(known) / max(1, len(known)), len(known) / len(pairs), sum(marks) / len(pairs)


def main(pairs_file: Path, *lexicons: Path) -> None:
    pairs = [[word.casefold() for word in pair] for pair in rows(pairs_file)]
    print(f"{'':20}{'Spearman':>16}{'word pairs':>30}")
    print(f"{'':20}{'dev':>8}{'all':>8}{'known':>10}{'coverage':>10}{'all':>10}")
    for lexicon in lexicons:
        dev, whole = (
            json.loads(lexicon.with_suffix(f".{part}.json").read_bytes()) for part in ("dev", "all")
        )
        shares = "".join(f"{share:10.1%}" for share in word_pairs(lexicon, pairs))
        print(f"{lexicon.stem:20}{dev['spearman']:8.3f}{whole['spearman']:8.3f}{shares}")
    print(f"{'length alone':20}{dev['length_spearman']:8.3f}{whole['length_spearman']:8.3f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
