"""Measure the scorers of address on CoCoA-MT's references and on gettext catalogues."""

import argparse
import re
import subprocess
import unicodedata
import zlib
from pathlib import Path

import numpy as np

from fsmt_tools.formality.address import LANGUAGES, load
from fsmt_tools.streams import read_lines

THRESHOLD = -0.3
# Whether a catalogue is formal is decided by these bare counts, and so not by the scorer.
FORMAL = {
    "de": r"\w (?:Sie|Ihnen|Ihre?[mnrs]?)\b",
    "fr": r"(?i)\b(?:vous|votre|vos|veuillez)\b",
    "es": r"(?i)\b(?:usted|desea|quiere|utilice|pruebe|introduzca|seleccione|pulse|especifique)\b",
}
INFORMAL = {
    "de": r"(?i)\b(?:dich|dein\w{0,2}|kannst|musst|willst|möchtest|hast|bist)\b",
    "fr": r"(?i)\b(?:toi|tes|tu (?:es|as|peux|dois|veux)|(?:es|as|peux|dois|veux)-tu)\b",
    "es": r"(?i)\b(?:tú|tus|puedes|quieres|deseas|tienes|debes|estás|necesitas|haz)\b",
}
LEAST_FORMAL_MESSAGES = 5


def cocoa(data: Path, split: str) -> None:
    """The share with the right sign, of all references and of those that differ by register."""
    print("language\tside\treferences\tright\tdiffering\tright\tright beyond 0.3\twrong")
    for language in LANGUAGES:
        lines = read_lines([str(data / f"cocoa/en-{language}.{split}.tsv")])
        rows = [re.sub(r"\[/?F\]", "", line).split("\t") for line in lines]
        differ = np.array([row[1] != row[2] for row in rows])
        for side, field, sign in ("formal", 1, 1), ("informal", 2, -1):
            scores = sign * load(None, language).score([row[field] for row in rows])
            kept = scores[differ]
            shares = [f"{np.mean(hits):.1%}" for hits in (kept > 0, kept > 0.3, kept < 0)]
            print(language, side, len(rows), f"{np.mean(scores > 0):.1%}", sep="\t", end="\t")
            print(len(kept), *shares, sep="\t")


def messages(catalogue: Path) -> list[str]:
    """The distinct translations, each on one line."""
    data = catalogue.read_bytes()
    # Python's own gettext module cannot read a header in Latin-1.
    for command in ["msgunfmt", "-"], ["msgconv", "-t", "UTF-8"], ["msgexec", "0"]:
        data = subprocess.run(command, input=data, capture_output=True, check=True).stdout
    _header, *translations = data.decode().split("\0")
    texts = (" ".join(text.split()) for text in translations)
    return sorted({unicodedata.normalize("NFC", text) for text in texts if text})


def is_formal(texts: list[str], language: str) -> bool:
    formal = sum(bool(re.search(FORMAL[language], text)) for text in texts)
    return formal >= LEAST_FORMAL_MESSAGES and not re.search(INFORMAL[language], "\n".join(texts))


def half_of(catalogue: Path) -> str:
    """By the first letters of the name, so that dpkg and dpkg-dev fall on the same side."""
    return ("dev", "test")[zlib.crc32(catalogue.stem[:3].encode()) % 2]


def catalogues(locale: Path, half: str, show: bool) -> None:
    """Every lapse counts as false, though some are real."""
    print("language\tcatalogue\tmessages\taddressing\tlapses\tof messages\tof addressing")
    for language in LANGUAGES:
        scorer, total = load(None, language), np.zeros(3, int)
        for catalogue in sorted(locale.glob(f"{language}/LC_MESSAGES/*.mo")):
            if half_of(catalogue) != half or not is_formal(texts := messages(catalogue), language):
                continue
            extremes = scorer.extremes(texts)
            lapses = np.flatnonzero(extremes[:, 0] < THRESHOLD)
            counts = len(texts), np.sum(abs(extremes).max(1) > -THRESHOLD), len(lapses)
            total += counts
            report(language, catalogue.stem, *counts)
            for text in [texts[lapse] for lapse in lapses if show]:
                cue = min(scorer.explain(text), key=lambda cue: cue.weight)
                print(f"\t{text[cue.start : cue.end]}: {text[max(0, cue.start - 40) :][:100]}")
        report(language, "all", *total)


def report(language: str, name: str, count: int, addressing: int, lapses: int) -> None:
    shares = (f"{lapses / max(1, whole):.2%}" for whole in (count, addressing))
    print(language, name, count, addressing, lapses, *shares, sep="\t")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = parser.add_subparsers(dest="task", required=True)
    references = tasks.add_parser("cocoa", help=cocoa.__doc__)
    references.add_argument("data", type=Path, help="holds cocoa/en-de.train.tsv and the like")
    references.add_argument("split", choices=["train", "test"])
    messages_of = tasks.add_parser("catalogues", help=catalogues.__doc__)
    messages_of.add_argument("locale", type=Path, help="holds de/LC_MESSAGES/*.mo and the like")
    messages_of.add_argument("half", choices=["dev", "test"])
    messages_of.add_argument("--show", action="store_true", help="print each lapse")
    arguments = parser.parse_args()
    if arguments.task == "cocoa":
        cocoa(arguments.data, arguments.split)
    else:
        catalogues(arguments.locale, arguments.half, arguments.show)
