"""Time the text filters beside their peers, as whole commands, on one line and on a corpus.

Run this with the Python that has fsmt-tools installed, and with KenLM's programs on the PATH
(tests/build-lmplz builds them). The other peers are dependencies of the package.
"""

import lzma
import shlex
import sys
from pathlib import Path

import click
import processor
from programs import run
from workload import split_lines, write_lines

from fsmt_tools.formality.words import folded_words

SENTENCEPIECE = """
import sys, sentencepiece
model = sentencepiece.SentencePieceProcessor("bpe")
while lines := sys.stdin.readlines(1 << 22):
    pieces = model.encode([line[:-1] for line in lines], out_type=str, num_threads=-1)
    sys.stdout.writelines(" ".join(line) + "\\n" for line in pieces)
"""
LMPLZ = "lmplz -o 5 -S 20% -T . < {0}.tok | build_binary /dev/stdin {0}.bin"

# The job, our command, the peer and its command. KenLM gets its text tokenised for nothing.
LEARNING = (
    "learn two 5-gram models",
    "fsmt-ced learn --formal formal --informal informal -o ced",
    "lmplz, build_binary",
    f"{LMPLZ.format('formal')} & {LMPLZ.format('informal')}; wait $!",
)
JOBS = [
    (
        "CED",
        "fsmt-ced -m ced {text}",
        "query, twice at once",
        "query -v sentence formal.bin < {text}.tok & "
        "query -v sentence informal.bin < {text}.tok; wait $!",
    ),
    ("scoring", "fsmt-formality-score {text}", "scikit-learn ridge", "python {ridge} < {text}"),
    ("BPE", "fsmt-bpe -m bpe {text}", "sentencepiece", "python -c {script} < {text}"),
    ("BLEU", "fsmt-bleu {text}.ref < {text}.hyp", "sacrebleu", "sacrebleu {text}.ref < {text}.hyp"),
]


def _column(data: Path, *names: str) -> list[str]:
    """The distinct texts in the second field of these files."""
    files = (lzma.decompress((data / f"{name}.tsv.xz").read_bytes()).decode() for name in names)
    return list(dict.fromkeys(line.split("\t")[1] for file in files for line in split_lines(file)))


def _prepare(data: Path, work: Path) -> int:
    pool = _column(data, *(f"fr-en/{name}.train" for name in ("tatoeba", "subtitles", "europarl")))
    texts = {
        "formal": _column(data, "english/us_speeches", "english/gutenberg"),
        "informal": _column(data, "english/goemotions", "english/topical_chat"),
        "large": pool,
        "one": pool[:1],
    }
    for name, lines in texts.items():
        write_lines(work / name, lines)
        write_lines(work / f"{name}.tok", (" ".join(folded_words(line)) for line in lines))
    for name, lines in ("large", pool[:100_000]), ("one", pool[:1]):
        write_lines(work / f"{name}.ref", lines)
        write_lines(work / f"{name}.hyp", (line.partition(" ")[2] for line in lines))
    return len(pool)


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--work", required=True, type=click.Path(path_type=Path), help="A scratch folder.")
@click.option("--repeats", default=3, type=click.IntRange(1), help="The fastest run counts.")
def main(data: Path, work: Path, repeats: int) -> None:
    def shell(command: str) -> float:
        place = f"cd {shlex.quote(str(work))}; PATH={shlex.quote(str(Path(sys.executable).parent))}"
        script = f"{place}:$PATH; {{ {command}; }} > /dev/null"
        return run("bash", "-eo", "pipefail", "-c", script).seconds

    def compare(job: str, ours: str, peer: str, theirs: str) -> None:
        times = [(shell(ours), shell(theirs)) for _ in range(repeats)]
        own, other = map(min, zip(*times, strict=True))
        click.echo(f"{job:24}{own:7.2f} s   {peer:22}{other:7.2f} s   {other / own:5.2f}x")

    count = _prepare(data, work)
    click.echo(f"{processor.describe()}; large is {count:,} distinct lines (100,000 for BLEU)")
    shell("fsmt-bpe learn -o bpe formal informal")
    ridge = shlex.quote(str(Path(__file__).resolve().with_name("ridge.py")))
    shell(f"python {ridge} {shlex.quote(str(data.resolve() / 'ratings/train.tsv'))}")
    compare(*LEARNING)
    for job, ours, peer, theirs in JOBS:
        for text in "one", "large":
            names = {"text": text, "script": shlex.quote(SENTENCEPIECE), "ridge": ridge}
            compare(f"{job}, {text}", ours.format(**names), peer, theirs.format(**names))


if __name__ == "__main__":
    main()
