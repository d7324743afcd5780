"""`fsmt-judge`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from fsmt_judge.dealing import MAX_RATERS, Plan, deal
from fsmt_judge.design import design
from fsmt_judge.protocols import PROTOCOLS
from fsmt_judge.study import (
    KEY,
    TO_FORMAL,
    TO_INFORMAL,
    TRANSLATION,
    Series,
    distinct_questions,
    load_study,
)
from fsmt_judge.systems import read_references, read_systems
from fsmt_tools.commands.base import (
    FILE,
    check_stdin,
    command,
    encoding_option,
    filter_options,
    note,
)
from fsmt_tools.errors import FsmtError
from fsmt_tools.streams import writing

_SYSTEM = "[NAME=]FILE"
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t"}
_CRITERIA = list(dict.fromkeys(name for one in PROTOCOLS.values() for name in one.criteria))


@command
def judge() -> None:
    """Run a human evaluation of formality, fluency and meaning.

    Give a verb; each takes --output and --help.
    """
    raise click.UsageError("give a verb: make or report")


def _named(argument: str) -> tuple[str, str]:
    name, _, path = argument.partition("=")
    if name and path and not Path(argument).exists():
        return name, path
    return "system" if argument == "-" else Path(argument).stem, argument


@judge.verb
@click.argument("translations", nargs=-1, metavar=f"[{_SYSTEM}]...")
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="A new folder."
)
@click.option("--to-formal", multiple=True, metavar=_SYSTEM, help="source<TAB>formal rewrite.")
@click.option("--to-informal", multiple=True, metavar=_SYSTEM, help="source<TAB>informal rewrite.")
@click.option(
    "--protocol",
    default="2018",
    type=click.Choice(list(PROTOCOLS)),
    help="2018: graded comparisons, with gold questions. 2017: a forced choice, and sliders.",
)
@click.option("--reference", type=FILE, help="Reference translations, for 2017's adequacy.")
@click.option(
    "--criterion",
    "criteria",
    multiple=True,
    type=click.Choice(_CRITERIA),
    help="Ask only this; may be repeated.",
)
@click.option("--sample", type=click.IntRange(1), help="Lines to judge.  [default: 300; 2017: 42]")
@click.option(
    "--judgments",
    type=click.IntRange(1, MAX_RATERS),
    help="Raters for each question.  [default: 3; 2017: 15, and 7 for sliders]",
)
@click.option(
    "--raters",
    type=click.IntRange(1, MAX_RATERS),
    help="Sheets to make.  [default: enough for 400 questions each]",
)
@click.option("--gold", type=FILE, help="Gold questions, in place of the model-written ones.")
@click.option(
    "--gold-count",
    type=click.IntRange(0),
    help="In each part of a sheet.  [default: a fifth of its questions, 15 at least; 2017: 0]",
)
@click.option("--ask-identical", is_flag=True, help="Also ask about pairs of the same text.")
@click.option(
    "--separator", default="comma", type=click.Choice(list(_SEPARATORS)), help="Of the CSV sheets."
)
@click.option("--seed", default=1, type=click.IntRange(0), help="For the sample, order and swaps.")
@encoding_option
def make(
    translations: tuple[str, ...],
    output: Path,
    to_formal: tuple[str, ...],
    to_informal: tuple[str, ...],
    protocol: str,
    reference: str | None,
    criteria: tuple[str, ...],
    sample: int | None,
    gold: str | None,
    gold_count: int | None,
    separator: str,
    seed: int,
    encoding: str,
    **options: Any,
) -> None:
    """Make blind sheets for raters, as CSV files and web pages.

    Each FILE is one translation system's informal output<TAB>formal output. Systems that rewrite
    text are given with --to-formal and --to-informal, once for each system. Send each rater a file
    from sheets/ in the new folder, and keep key.json to yourself.
    """
    if not (translations or to_formal or to_informal):
        translations = ("-",)
    given = {TO_FORMAL: to_formal, TO_INFORMAL: to_informal, TRANSLATION: translations}
    files = {task: list(map(_named, arguments)) for task, arguments in given.items()}
    check_stdin(reference, gold, *(path for named in files.values() for _, path in named))
    paper = PROTOCOLS[protocol]
    criteria = criteria or tuple(paper.criteria)
    if foreign := set(criteria) - set(paper.criteria):
        raise click.UsageError(f"the protocol of {protocol} does not ask about {min(foreign)}")
    if protocol == "2017" and (to_formal or to_informal):
        raise click.UsageError("the protocol of 2017 judges translations only")
    if "adequacy" in criteria and not reference:
        raise click.UsageError("adequacy needs --reference; or choose others with --criterion")
    if reference and "adequacy" not in criteria:
        raise click.UsageError("--reference serves only adequacy, in --protocol 2017")
    if gold_count is None and not (paper.gold or gold):
        gold_count = 0

    from fsmt_judge.folder import write_study
    from fsmt_judge.gold import BUILT_IN, read_gold

    systems = [one for task in files for one in read_systems(task, files[task], encoding)]
    references = []
    if reference:
        references = read_references(reference, encoding, min(len(one.pairs) for one in systems))
    series = design(protocol, criteria, systems, sample or paper.sample, seed, references)
    if not gold and gold_count != 0:
        _check_english(series)
    pool = read_gold(gold or str(BUILT_IN), encoding if gold else "utf-8", protocol)
    study = deal(series, pool, Plan(protocol, seed, gold_count=gold_count, **options))
    if not write_study(study, output, _SEPARATORS[separator]):
        note(f"{output} already holds this study, and is left as it is")
        return
    longest = max(map(len, study.sheets.values()))
    note(
        f"wrote {output / 'sheets'} (raters: {len(study.sheets)}, longest sheet: {longest} rows);"
        f" keep {output / KEY} from the raters"
    )


def _check_english(series: list[Series]) -> None:
    from fsmt_tools.formality.language import check_language

    try:
        check_language([question.second for question in distinct_questions(series)], "en")
    except FsmtError:
        cause = "the outputs are not in English, and the built-in gold questions are"
        raise FsmtError(cause, "give your own with --gold, or --gold-count 0") from None


@judge.verb
@click.argument("study", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--threshold",
    default=70.0,
    type=click.FloatRange(0, 100, max_open=True),
    metavar="PERCENT",
    help="Drop raters with this accuracy on gold, or less.",
)
@click.option("--json", "as_json", is_flag=True, help="Every figure unrounded, and every line's.")
@filter_options
def report(
    study: Path, threshold: float, as_json: bool, files: tuple[str, ...], encoding: str, output: str
) -> None:
    """Read the raters' answers, and print the tables.

    STUDY is the folder that `make` wrote. FILES are filled-in sheets (CSV, TSV, Excel or
    OpenDocument) and the files that the pages saved, under any names and in any order.
    """
    check_stdin(*files)
    if 0 < threshold < 1:
        raise click.UsageError("--threshold is a percentage, such as 70")

    from fsmt_judge.answers import read_answers

    key = load_study(study)
    answers = read_answers(key, files, encoding)

    from fsmt_judge.report import as_text
    from fsmt_judge.results import tally

    results = tally(key, answers.scores, threshold)
    for file in answers.blank_files:
        note(f"{file} holds no answers")
    for one in results.coverage:
        if one.unjudged:
            note(f"{one.criterion}: {one.unjudged} questions have no judgment that counts yet")
    with writing(output) as write:
        write([json.dumps(asdict(results), indent=1) if as_json else as_text(results)])
