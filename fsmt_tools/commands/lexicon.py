"""`fsmt-lexicon`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from fsmt_tools.commands.base import FILE, check_stdin, command, filter_options, note
from fsmt_tools.errors import FsmtError
from fsmt_tools.streams import Batch, read_batches, writing
from fsmt_tools.text.records import refuse_other_formats

if TYPE_CHECKING:
    from fsmt_tools.formality.induction.corpus import Corpus
    from fsmt_tools.formality.induction.methods import RawScores
    from fsmt_tools.formality.induction.seeds import Seeds
    from fsmt_tools.formality.induction.vectors import Space

_COUNT = click.IntRange(1)
_WELL_ORDERED = 0.8
_LEARNT = ("lsa", "word2vec")
_OF_WORD2VEC = ("epochs", "window", "threads")
_OF_LEARNING = ("dimensions", "seed", *_OF_WORD2VEC)
_OF_VECTORS = ("space", "formal_seeds", "informal_seeds", "keep_length", "save_vectors")


def _space_name(_context: click.Context, _parameter: click.Parameter, name: str) -> str:
    if (known := name.lower().replace("w2v", "word2vec")) in _LEARNT:
        return known
    if name.isalnum() and not Path(name).exists():
        raise click.BadParameter("give lsa, word2vec or a file of vectors")
    return name


@command
@click.option(
    "--method",
    default="densifier",
    type=click.Choice(["simdiff", "svm", "pca", "densifier", "unigram"], case_sensitive=False),
    help="How words are scored.",
)
@click.option(
    "--space",
    default="lsa",
    metavar="lsa|word2vec|FILE",
    callback=_space_name,
    help="Learn vectors from the corpus, or read word2vec, GloVe or fastText ones.",
)
@click.option("--formal-seeds", type=FILE, help="A word a line.  [default: a short English list]")
@click.option("--informal-seeds", type=FILE, help="The same, of informal words.")
@click.option("--formal", multiple=True, type=FILE, help="Formal text for unigram; may repeat.")
@click.option("--informal", multiple=True, type=FILE, help="The same, of informal text.")
@click.option("--neutral", metavar="WORD", help="The word that scores 0.  [default: at]")
@click.option("--min-count", default=5, type=_COUNT, help="Leave out rarer words.")
@click.option("--max-words", default=500_000, type=_COUNT, help="Keep the commonest so many.")
@click.option("--dimensions", default=10, type=_COUNT, help="Of the space.")
@click.option("--keep-length", is_flag=True, help="Do not scale vectors to 1; LSA's always are.")
@click.option("--epochs", default=5, type=_COUNT, help="Of word2vec.")
@click.option("--window", default=50, type=_COUNT, help="Words on each side, for word2vec.")
@click.option("--threads", default=1, type=_COUNT, help="For word2vec; only 1 is repeatable.")
@click.option("--seed", default=1, type=click.IntRange(0, 2**32 - 1), help="Of random numbers.")
@click.option("--save-vectors", type=FILE, help="Also write the vectors, for --space FILE.")
@filter_options
def lexicon(method: str, neutral: str | None, output: str, **options: Any) -> None:
    """Learn how formal each word is, from -1 to 1.

    Reads a corpus of `document id<TAB>text`, or of one document a line, and writes word<TAB>score
    for the scorer lexicon:FILE. The method unigram reads --formal and --informal instead.
    """
    _check_usage(method, options)

    from fsmt_tools.formality.induction.methods import NEUTRAL_WORD
    from fsmt_tools.formality.lexicon import lexicon_lines

    # Opened first, so that a bad path is found before the long work and not after it.
    with writing(output) as write:
        raw = _count(options) if method == "unigram" else _project(method, neutral, options)
        if neutral is None and (neutral := raw.default_neutral()) is None:
            note(
                f'"{NEUTRAL_WORD}" is not a common word here, so 0 lies midway between the styles;'
                " name a function word with --neutral"
            )
        write(lexicon_lines(raw.words, raw.anchored(neutral)))


def _check_usage(method: str, options: dict[str, Any]) -> None:
    """An option that would be ignored is a misunderstanding, and worth stopping for."""
    source, space = click.get_current_context().get_parameter_source, options["space"]
    unused: tuple[str, ...]
    if method == "unigram":
        if not (options["formal"] and options["informal"]):
            raise click.UsageError("--method unigram needs --formal and --informal text")
        setting, unused = "--method unigram", _OF_VECTORS + _OF_LEARNING
    elif options["formal"] or options["informal"]:
        raise click.UsageError("--formal and --informal go with --method unigram")
    elif space in _LEARNT:
        setting, unused = f"--space {space}", _OF_WORD2VEC if space == "lsa" else ()
    else:
        setting, unused = "a file of vectors", ("min_count", *_OF_LEARNING)
    for name in unused:
        if source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} has no use with {setting}")

    inputs = [options["formal_seeds"], options["informal_seeds"], space]
    inputs += options["formal"] + options["informal"]
    if method != "unigram" and space in _LEARNT:
        inputs += options["files"]
    elif options["files"] != ("-",):
        raise click.UsageError(f"{options['files'][0]} would not be read with {setting}")
    check_stdin(*inputs)
    if options["save_vectors"] == "-":
        raise click.UsageError("--save-vectors needs a file")


def _read(files: tuple[str, ...], encoding: str) -> Iterator[Batch]:
    from tqdm import tqdm

    batches = refuse_other_formats(read_batches(files, encoding))
    with tqdm(unit=" lines", unit_scale=True, disable=None, leave=False) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch.lines))


def _count(options: dict[str, Any]) -> "RawScores":
    from fsmt_tools.formality.induction.corpus import count_terms, documents
    from fsmt_tools.formality.induction.methods import unigram

    formal, informal = (
        count_terms(documents(_read(options[style], options["encoding"])))
        for style in ("formal", "informal")
    )
    return unigram(formal, informal, options["min_count"], options["max_words"])


def _project(method: str, neutral: str | None, options: dict[str, Any]) -> "RawScores":
    from fsmt_tools.formality.induction.methods import neutral_row
    from fsmt_tools.formality.induction.seeds import Seeds
    from fsmt_tools.formality.induction.vectors import read_vectors, unit_length, write_vectors

    lists = [
        Seeds.read(style, options[f"{style}_seeds"], options["encoding"])
        for style in ("formal", "informal")
    ]
    lists[0].refuse_overlap(lists[1])
    if (saved := options["save_vectors"]) and not Path(saved).parent.is_dir():
        raise FsmtError("no such folder", "check --save-vectors", Path(saved).parent)

    if options["space"] in _LEARNT:
        from fsmt_tools.formality.induction.corpus import stored

        batches = _read(options["files"], options["encoding"])
        with stored(batches, options["min_count"], options["max_words"]) as corpus:
            # Whatever can fail does so before the training.
            for seeds in lists:
                seeds.find(list(corpus.vocabulary))
            if neutral is not None:
                neutral_row(list(corpus.vocabulary), neutral)
            space = _learn(corpus, options)
    else:
        space = read_vectors(options["space"], options["max_words"], options["encoding"])
    if neutral is not None:
        neutral_row(space.words, neutral)
    if saved:
        write_vectors(space, saved)
    if not options["keep_length"]:
        space = replace(space, vectors=unit_length(space.vectors))

    return _score(method, space, lists)


def _score(method: str, space: "Space", lists: list["Seeds"]) -> "RawScores":
    from fsmt_tools.formality.induction.methods import from_seeds, share_in_order

    found = [seeds.find(space.words) for seeds in lists]
    formal, informal = (list(rows.values()) for rows in found)
    raw = from_seeds(method, space, formal, informal)
    for seeds, rows in zip(lists, found, strict=True):
        if missing := [word for word in seeds.lines if word not in rows]:
            examples = ", ".join(missing[:5]) + ", ..." * (len(missing) > 5)
            note(f"using {len(rows)} of {len(seeds.lines)} {seeds.style} seeds, not {examples}")
    if (share := share_in_order(raw.scores[formal], raw.scores[informal])) < _WELL_ORDERED:
        note(
            f"only {share:.0%} of pairs of seeds come out in the right order, so the lexicon is"
            " poor; try another --method, or more text of both styles"
        )
    return raw


def _learn(corpus: "Corpus", options: dict[str, Any]) -> "Space":
    from tqdm import tqdm

    from fsmt_tools.formality.induction.spaces import lsa, word2vec

    by_lsa = options["space"] == "lsa"
    total = None if by_lsa else options["epochs"]
    with tqdm(total=total, unit=" passes", disable=None, leave=False) as bar:
        if by_lsa:
            return lsa(corpus, options["dimensions"], options["seed"], bar.update)
        return word2vec(corpus, **{name: options[name] for name in _OF_LEARNING}, tick=bar.update)
