"""`fsmt-bleu`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from fsmt_tools.commands.base import (
    FILE,
    check_stdin,
    command,
    encoding_option,
    output_option,
    tune_for_text,
)
from fsmt_tools.commands.scoring import scorer_options
from fsmt_tools.streams import display_name, writing
from fsmt_tools.text.records import read_texts

if TYPE_CHECKING:
    from fsmt_tools.metrics.bleu import Score


@command
@click.argument("references", nargs=-1, required=True, type=FILE)
@click.option(
    "-i",
    "--input",
    "systems",
    multiple=True,
    type=FILE,
    help="Hypotheses, in place of standard input. Repeat to test each against the first.",
)
@click.option("--chrf", is_flag=True, help="Give chrF as well.")
@click.option("--paper", is_flag=True, help="The 2018 paper's settings: 13a, cased, unsmoothed.")
@click.option("--lowercase", is_flag=True, help="Ignore case.")
@click.option(
    "--tokenize",
    default="13a",
    type=click.Choice(["13a", "intl", "char", "zh", "none"]),
    help="BLEU's tokeniser.",
)
@click.option(
    "--smooth",
    type=click.Choice(["exp", "floor", "add-k", "none"]),
    help="BLEU's smoothing.  [default: exp]",
)
@click.option("--samples", default=1000, type=click.IntRange(1), help="Bootstrap resamples.")
@click.option(
    "--by-formality", is_flag=True, help="Score informal, neutral and formal references apart."
)
@scorer_options
@click.option(
    "--cuts",
    type=(float, float),
    metavar="LOW HIGH",
    help="Between the bins.  [default: halfway between the scorer's levels]",
)
@click.option("--score-only", is_flag=True, help="Only the numbers, a line for each system.")
@click.option("--json", "as_json", is_flag=True, help="A JSON object a line for each system.")
@encoding_option
@output_option
def bleu(
    references: tuple[str, ...],
    systems: tuple[str, ...],
    chrf: bool,
    paper: bool,
    lowercase: bool,
    tokenize: str,
    smooth: str | None,
    samples: int,
    by_formality: bool,
    language: str | None,
    scorer: str | None,
    cuts: tuple[float, float] | None,
    score_only: bool,
    as_json: bool,
    encoding: str,
    output: str,
) -> None:
    """Score translations against one or more references.

    Prints sacrebleu's BLEU with its signature. Several systems are compared by paired bootstrap
    resampling.
    """
    systems = systems or ("-",)
    if score_only and as_json:
        raise click.UsageError("give --score-only or --json, not both")
    if paper and (lowercase or smooth or tokenize != "13a"):
        raise click.UsageError("--paper fixes --lowercase, --tokenize and --smooth")
    if not by_formality and (language or scorer or cuts):
        raise click.UsageError("-l, --scorer and --cuts go with --by-formality")
    if cuts and not -1 <= cuts[0] <= cuts[1] <= 1:
        raise click.UsageError("give --cuts from -1 to 1, the lower first")
    check_stdin(*systems, *references)
    if not scorer:
        tune_for_text()

    from sacrebleu.metrics.base import Metric
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    from fsmt_tools.metrics.bleu import aligned, compare, with_word_cache

    # `force` silences a warning about tokenised text that would come once for every block.
    words = with_word_cache(BLEU(lowercase, True, tokenize, "none" if paper else smooth or "exp"))
    metrics: list[Metric] = [words]
    metrics += [CHRF(lowercase=lowercase)] * chrf

    rows = aligned([read_texts(path, encoding) for path in (*systems, *references)])
    names: tuple[str, ...]
    if by_formality:
        from fsmt_tools.formality.scorer import load_scorer
        from fsmt_tools.metrics.bins import BINS, binned, default_cuts

        chosen = load_scorer(scorer, language)
        cuts, names = cuts or default_cuts(chosen), BINS
        named = binned(rows, len(systems), chosen, cuts, display_name(references[0]))
    else:
        names, named = ("",), (("", row) for row in rows)
    groups = compare(metrics, named, len(systems), samples)

    with writing(output) as write:
        for name in names:
            # An empty bin keeps its place, so that a script can count on three.
            lines, results = groups.get(name, (0, [[]] * len(systems)))
            for system, scores in zip(map(display_name, systems), results, strict=True):
                if score_only:
                    numbers = [f"{score.score:.2f}" for score in scores]
                    write(["\t".join(numbers or ["nan"] * len(metrics))])
                elif as_json:
                    about = {"bin": name, "lines": lines, "cuts": cuts} if name else {}
                    write([json.dumps({"system": system, **about, **_as_json(scores)})])
                else:
                    label = f"{name}\t{lines}\t" * bool(name) + f"{system}\t" * (len(systems) > 1)
                    write([label + text for text in list(map(_describe, scores)) or ["no lines"]])


def _as_json(scores: list["Score"]) -> dict[str, Any]:
    objects = [{k: v for k, v in asdict(s).items() if v or k == "score"} for s in scores]
    first, *others = objects or [{"score": None}]
    return first | ({"chrf": others[0]} if others else {})


def _describe(score: "Score") -> str:
    text = f"{score.name}|{score.signature} = {score.score:.2f} {score.details}".rstrip()
    if score.mean is not None:
        text += f" (mean {score.mean:.2f} ± {score.interval:.2f})"
    return text if score.p_value is None else f"{text} p = {score.p_value:.4f}"
