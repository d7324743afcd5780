"""`fsmt-prep`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from fsmt_tools.commands.base import (
    command,
    filter_options,
    input_options,
    note,
    run_filter,
    tune_for_text,
)
from fsmt_tools.commands.scoring import language_code
from fsmt_tools.errors import FsmtError
from fsmt_tools.parallel import ordered_map
from fsmt_tools.streams import Batch, read_batches, replacing
from fsmt_tools.text.records import refuse_other_formats

_PATH = click.Path(path_type=Path)

_languages_option = click.option(
    "-l",
    "--language",
    "languages",
    required=True,
    metavar="LANG[,LANG]",
    callback=lambda c, p, names: [language_code(c, p, name.strip()) for name in names.split(",")],
    help="One for all fields, or one for each field.",
)


def _by_language(
    batch: Batch, languages: Sequence[str]
) -> tuple[list[list[str]], dict[str, list[tuple[int, int]]]]:
    """The records' fields, and for each language the record and field numbers of its texts."""
    rows = [line.split("\t") for line in batch.lines]
    places: dict[str, list[tuple[int, int]]] = {language: [] for language in languages}
    count = len(languages)
    for index, row in enumerate(rows):
        filled = [number for number, field in enumerate(row) if field.strip()]
        if count > 1 and filled and (len(row) < count or filled[-1] >= count):
            cause = f"{len(row)} field{'s' * (len(row) > 1)} for {count} languages"
            raise batch.error(index, cause, "give -l one language for each field, or one for all")
        for number in range(len(row)):
            places[languages[min(number, count - 1)]].append((index, number))
    return rows, places


@command
@_languages_option
@click.option("-m", "--model", type=_PATH, help="Truecase too, with a file made by `learn`.")
@click.option("--undo", is_flag=True, help="Detokenise and, with -m, put capitals back.")
@filter_options
def prep(
    languages: list[str],
    model: Path | None,
    undo: bool,
    files: tuple[str, ...],
    encoding: str,
    output: str,
) -> None:
    """Normalise punctuation and tokenise each field, as Moses does.

    Nothing is escaped. A leading tag, links, markup, placeholders and emoticons stay whole.
    """
    tune_for_text()

    from fsmt_tools.text.moses import Moses, load_truecasers

    truecasers = load_truecasers(model, languages) if model else {}
    steps = {language: Moses(language, truecasers.get(language)) for language in languages}

    def convert(batch: Batch) -> list[str]:
        rows, places = _by_language(batch, languages)
        for language, moses in steps.items():
            texts = [rows[row][field] for row, field in places[language]]
            results = map(moses.undo, texts) if undo else moses.apply_all(texts)
            for (row, field), result in zip(places[language], results, strict=True):
                rows[row][field] = result
        return list(map("\t".join, rows))

    run_filter(convert, refuse_other_formats(read_batches(files, encoding)), output)


@prep.verb
@_languages_option
@click.option("-o", "--output", required=True, type=_PATH, help="The truecaser to write.")
@input_options
def learn(languages: list[str], output: Path, files: tuple[str, ...], encoding: str) -> None:
    """Learn a truecaser for each language from raw text."""
    from fsmt_tools.text.moses import Moses, Truecaser, save_truecasers

    steps = {language: Moses(language) for language in languages}

    def count(batch: Batch) -> dict[str, Counter[str]]:
        rows, places = _by_language(batch, languages)
        return {
            language: moses.count_forms([rows[row][field] for row, field in places[language]])
            for language, moses in steps.items()
        }

    totals = {language: Counter[str]() for language in languages}
    with replacing(output) as temporary:
        for counts in ordered_map(count, refuse_other_formats(read_batches(files, encoding))):
            for language, total in totals.items():
                total.update(counts[language])
        if lacking := [language for language, total in totals.items() if not total]:
            cause = f"the {lacking[0]} text has no word with case after the first of a sentence"
            raise FsmtError(cause, "give running text")
        truecasers = {language: Truecaser.learn(total) for language, total in totals.items()}
        save_truecasers(temporary, truecasers)
    note(", ".join(f"{len(t.forms)} {language} words" for language, t in truecasers.items()))
