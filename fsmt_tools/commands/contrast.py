"""`fsmt-contrast`."""

import json
from collections.abc import Iterator
from pathlib import Path

import click

from fsmt_tools.commands.base import FILE, check_stdin, command, filter_options, note
from fsmt_tools.commands.scoring import scorer_options
from fsmt_tools.metrics.outputs import read_outputs, with_sources
from fsmt_tools.streams import Batch, display_name, read_batches, writing
from fsmt_tools.text.records import refuse_other_formats


@command
@scorer_options
@click.option("--no-scorer", is_flag=True, help="Leave out the gap, for a language with no scorer.")
@click.option(
    "-r",
    "--references",
    type=FILE,
    help="source<TAB>formal<TAB>informal, with [F]marked phrases[/F] as in CoCoA-MT.",
)
@click.option(
    "--meaning",
    is_flag=False,
    flag_value="",
    metavar="[MODEL]",
    help="Report how well meaning is kept. Needs fsmt-neural, which downloads an encoder.",
)
@click.option("--source", type=FILE, help="The source text, for --meaning to compare with.")
@click.option("--top", default=5, type=click.IntRange(0), help="How many pairs to show.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object, on one line.")
@filter_options
def contrast(
    language: str | None,
    scorer: str | None,
    no_scorer: bool,
    references: str | None,
    meaning: str | None,
    source: str | None,
    top: int,
    as_json: bool,
    files: tuple[str, ...],
    encoding: str,
    output: str,
) -> None:
    """Report how far, and how well, a system's two registers differ.

    Reads informal output<TAB>formal output. With --references it adds matched accuracy, coverage
    and BLEU for each register.
    """
    # In `--meaning outputs.tsv` the file is the input, since a model is never a file.
    if meaning and (meaning == "-" or Path(meaning).exists() and not Path(meaning).is_dir()):
        if files != ("-",):
            raise click.UsageError(f"{meaning} is not a model; put --meaning after the files")
        files, meaning = (meaning,), ""
    if scorer and no_scorer:
        raise click.UsageError("give --scorer or --no-scorer, not both")
    if source and (references or meaning is None):
        raise click.UsageError("--source goes with --meaning, and --references have their own")
    check_stdin(references, source, *files)

    from fsmt_tools.formality.scorer import built_in, load_scorer
    from fsmt_tools.metrics import contrast_report
    from fsmt_tools.metrics.contrast import measure_contrast
    from fsmt_tools.metrics.similarity import load_similarity

    def read(*paths: str) -> Iterator[Batch]:
        return refuse_other_formats(read_batches(paths, encoding))

    with writing(output) as write:
        judge = None if no_scorer else load_scorer(scorer, language)
        similarity = None if meaning is None else load_similarity(meaning)
        rows, matches = read_outputs(read(*files)), {}
        if source:
            sources = (line for batch in read(source) for line in batch.lines)
            rows = with_sources(rows, sources, display_name(source))
        if references:
            from fsmt_tools.metrics.matched import matched, read_references, with_references

            both = with_references(
                rows, read_references(read(references)), display_name(references)
            )
            matches = {register: matched(both, register) for register in ("informal", "formal")}
            rows = (row for row, _ in both)

        result = measure_contrast(rows, judge, similarity, top)
        if judge:
            language = judge.language
            scorer = scorer or built_in(language)
        record = contrast_report.as_record(result, scorer, language, matches)
        write([json.dumps(record)] if as_json else contrast_report.as_text(record))
    if result.gap_interval and result.gap_interval[1] < 0:
        note("the first column is the more formal; check that it is the informal output")
