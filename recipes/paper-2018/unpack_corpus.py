"""Write a downloaded corpus as tab-separated records."""

import argparse
import csv
import io
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from fsmt_tools.errors import FsmtError
from fsmt_tools.streams import writing

Records = Iterable[Sequence[str]]


def zipped(archive: Path, ending: str) -> Iterator[str]:
    with zipfile.ZipFile(archive) as files:
        name = next((name for name in files.namelist() if name.endswith(ending)), ending)
        yield from io.TextIOWrapper(files.open(name), "utf-8-sig", newline="\n")


def table(path: Path, delimiter: str) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file, delimiter=delimiter, restval="")


def tatoeba(archive: Path) -> Records:
    """English, French and an attribution."""
    for line in zipped(archive, "fra.txt"):
        english, french, *_ = line.split("\t")
        yield french, english


def paradetox(path: Path) -> Records:
    """A rude text and up to three neutral ones."""
    for row in table(path, "\t"):
        yield from ((row["toxic"], row[f"neutral{n}"]) for n in (1, 2, 3))


def sms(archive: Path) -> Records:
    """Three lines a message: as it was sent, in standard English, and in Chinese."""
    with tarfile.open(archive) as files:
        for member in files:
            wanted = member.name.endswith(".en2nen2cn") and "._" not in member.name
            if wanted and (file := files.extractfile(member)):
                lines = list(io.TextIOWrapper(file, "utf-8-sig", newline="\n"))
                yield from zip(lines[::3], lines[1::3], strict=True)


READERS: dict[str, Callable[[Path], Records]] = {
    "tatoeba": tatoeba,
    "paradetox": paradetox,
    "sms": sms,
    "capp": lambda path: ((row["Utterance"], row["Paraphrase"]) for row in table(path, ",")),
    "subtitles": lambda path: zip(zipped(path, ".fr"), zipped(path, ".en"), strict=True),
    "subtitles.fr": lambda path: zip(zipped(path, ".fr")),
    "subtitles.en": lambda path: zip(zipped(path, ".en")),
}


def unpack(records: Records, output: Path) -> None:
    # Spacing is made plain, since a tab or a line end within a text would break the record.
    tidy = ([" ".join(text.split()) for text in record] for record in records)
    # One side of a bitext keeps its blank lines, and so stays in step with the other.
    lines = ("\t".join(texts) for texts in tidy if all(texts) or len(texts) == 1)
    with writing(output) as write:
        if not (block := list(islice(lines, 10_000))):
            raise ValueError("no records")
        while block:
            write(block)
            block = list(islice(lines, 10_000))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=READERS)
    parser.add_argument("download", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--step", type=int, default=1, help="keep one record in so many")
    given = parser.parse_args()
    try:
        unpack(islice(READERS[given.corpus](given.download), 0, None, given.step), given.output)
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile, tarfile.TarError) as error:
        cause = f"not the {given.corpus} corpus ({str(error).splitlines()[0]})"
        sys.exit(str(FsmtError(cause, "delete it, and check its address", given.download)))


if __name__ == "__main__":
    main()
