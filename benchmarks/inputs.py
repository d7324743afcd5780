"""Inputs of any size from the public corpora, with no line twice, each made when first needed."""

import random
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, count, groupby, islice
from pathlib import Path

import click
from programs import shell

from fsmt_tools.formality.words import folded_words
from fsmt_tools.streams import read_lines, writing

BITEXTS = ("tatoeba", "subtitles", "europarl", "ted")
FORMAL = ("us_speeches", "gutenberg", "europarl")
INFORMAL = ("goemotions", "topical_chat", "casino", "ubuntu_irc")
SMALL_NETWORK = "--embedding-size 64 --hidden-size 128 --attention-size 64 --device cpu"
_LIST_SIZE = 1000  # the 2017 paper's
LMPLZ = "lmplz -o 5 -S 20% -T . --discount_fallback"

# What commands make of other inputs. Each is followed by the name of the file to write.
_DERIVED = {
    "text": "cut -f2 @pairs >",
    "source": "cut -f1 @pairs >",
    "formal_sample": "head -n $((@n / 10 + 1)) @formal >",
    "informal_sample": "head -n $((@n / 10 + 1)) @informal >",
    "shortened": "cut -d' ' -f2- @text >",
    "outputs": "paste @shortened @text >",
    "scored": "fsmt-ced -m @ced:0 @pairs -o",
    "pieces": "fsmt-bpe -m @bpe:0 @text -o",
    "tokenized": "fsmt-prep -l en @text -o",
    "ratings": "fsmt-formality-score @text -o",
    "rewrites": "paste @informal_sample @formal_sample >",
    "weights": "fsmt-rerank learn --ref @references @nbest -o",
    "study": "fsmt-judge make --sample @n --criterion formality --gold-count 0 @outputs -o",
    # Every simulated rater finds B the more formal.
    "answers": "fill() { cp -r @study/sheets $1; rm $1/*.html;"
    """ sed -i 's/,,"Which/,B1,"Which/' $1/*; }; fill""",
    "ced": "fsmt-ced learn --formal @formal --informal @informal -o",
    "formal_lm": f"{LMPLZ} < @formal_words | build_binary /dev/stdin",
    "informal_lm": f"{LMPLZ} < @informal_words | build_binary /dev/stdin",
    "bpe": "fsmt-bpe learn @formal @informal -o",
    "cases": "fsmt-prep learn -l en @formal -o",
    "moses_cases": "< @formal sacremoses -q -l en normalize tokenize train-truecase -m",
    "ridge": "python @here/ridge.py fit @data/ratings/train.tsv",
    "subwords": "fsmt-bpe learn --size 4000 @pairs -o",
    "translator": f"fsmt-train @pairs --dev @pairs:100 --bpe @subwords {SMALL_NETWORK}"
    " --max-updates 200 --learning-rate 0.005 --overwrite -o",
}


@cache
def real_pairs(data: Path, *names: str) -> list[str]:
    """The distinct pairs of these training sets."""
    files = (str(data / f"fr-en/{name}.train.tsv.xz") for name in names)
    return list(dict.fromkeys(read_lines(files)))


def english(data: Path, *names: str) -> list[str]:
    """The distinct lines of these corpora."""
    lines = read_lines(str(data / f"english/{name}.tsv.xz") for name in names)
    return list(dict.fromkeys(line.split("\t")[1] for line in lines))


def save(path: Path, lines: Iterable[str]) -> None:
    lines = iter(lines)
    with writing(path) as write:
        while block := list(islice(lines, 10_000)):
            write(block)


def couples(records: list[str]) -> Iterator[tuple[str, str]]:
    """Each record with each other one, with no combination twice."""
    for turn in range(1, len(records)):
        yield from zip(records, records[turn:] + records[:turn], strict=True)


def _endless(records: list[str]) -> Iterator[str]:
    """The records shuffled, then the start of one with the end of another. No last field recurs."""

    def splice(first: str, second: str) -> str:
        end, start = (text.find(" ", len(text) // 2) + 1 for text in (first, second))
        return first[:end] + second[start:]

    records = random.Random(1).sample(records, len(records))
    spliced = ("\t".join(map(splice, a.split("\t"), b.split("\t"))) for a, b in couples(records))
    seen = set()
    for record in chain(records, spliced):
        if (last := record.rpartition("\t")[2]).strip() and last not in seen:
            seen.add(last)
            yield record


def _varied_lists(data: Path, size: int) -> Iterator[str]:
    """Real Moses lists of `size` hypotheses each, with a word changed so that lines differ."""
    rows = (line.split("|||") for line in read_lines([f"{data}/nbest/moses-europarl.nbest.gz"]))
    lists = [list(some) for _, some in groupby(rows, lambda row: row[0])]
    vocabulary = sorted(set(" ".join(islice(_list_references(data), len(lists))).split()))
    chance = random.Random(0)
    for source in count():
        for _, text, *rest in chance.choices(lists[source % len(lists)], k=size):
            words = text.split()
            words[chance.randrange(len(words))] = chance.choice(vocabulary)
            yield "|||".join([f"{source} ", f" {' '.join(words)} ", *rest])


def _list_references(data: Path) -> Iterator[str]:
    """The reference of each of those lists."""
    while True:
        yield from map(str.lower, read_lines([f"{data}/nbest/moses-europarl.ref"]))


class Inputs:
    """Files in the current folder, which scripts name as @KIND, or @KIND:LINES for a fixed size.

    Size 0 is all of two corpora of each style, which the stored models are learnt from.
    """

    def __init__(self, data: Path) -> None:
        self._data = data
        self._folders = {"data": data, "here": Path(__file__).resolve().parent}

    def fill(self, script: str, lines: int) -> str:
        """The script with the names of its inputs, all of which now exist. @n is the size."""

        def named(match: re.Match[str]) -> str:
            kind, size = match[1], int(match[2] or lines)
            if kind == "n":
                return str(size)
            return shlex.quote(str(self._folders.get(kind) or self._file(kind, size)))

        return re.sub(r"@(\w+)(?::(\d+))?", named, script)

    def _file(self, kind: str, size: int) -> Path:
        path = Path(f"{kind}.{size}")
        if not path.exists():
            if kind in _DERIVED:
                script = self.fill(_DERIVED[kind], size)
                click.echo(f"making {path}", err=True)
                shell(f"{script} part.{path}; mv part.{path} {path}")
            else:
                save(path, self._lines(kind, size))
        return path

    def _lines(self, kind: str, size: int) -> Iterable[str]:
        data = self._data
        if kind.endswith("_words"):
            lines = read_lines([str(self._file(kind.removesuffix("_words"), size))])
            return (" ".join(folded_words(line)) for line in lines)
        if not size:
            return english(data, *{"formal": FORMAL, "informal": INFORMAL}[kind][:2])
        makers: dict[str, Callable[[], Iterable[str]]] = {
            "pairs": lambda: _endless(real_pairs(data, *BITEXTS)),
            "formal": lambda: _endless(english(data, *FORMAL)),
            "informal": lambda: _endless(english(data, *INFORMAL)),
            "nbest": lambda: _varied_lists(data, _LIST_SIZE),
            "references": lambda: islice(_list_references(data), -(-size // _LIST_SIZE)),
        }
        return islice(makers[kind](), size)
