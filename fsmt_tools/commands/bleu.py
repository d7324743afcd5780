"""`fsmt-bleu`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from fsmt_tools.commands.base import FILE, check_stdin, command, encoding_option, output_option
from fsmt_tools.streams import display_name, read_batches, writing
from fsmt_tools.text.records import refuse_other_formats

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
    check_stdin(*systems, *references)

    from sacrebleu.metrics.base import Metric
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    from fsmt_tools.metrics.bleu import aligned, corpus_scores, paired_bootstrap

    # `force` silences a warning about tokenised text that would come once for every block.
    metrics: list[Metric] = [BLEU(lowercase, True, tokenize, "none" if paper else smooth or "exp")]
    metrics += [CHRF(lowercase=lowercase)] * chrf

    def read(path: str) -> tuple[str, Iterator[str]]:
        batches = refuse_other_formats(read_batches([path], encoding))
        return display_name(path), (line for batch in batches for line in batch.lines)

    rows = aligned([read(path) for path in (*systems, *references)])
    if len(systems) == 1:
        results = [corpus_scores(metrics, rows)]
    else:
        results = paired_bootstrap(metrics, rows, len(systems), samples)

    with writing(output) as write:
        for system, scores in zip(map(display_name, systems), results, strict=True):
            if score_only:
                write(["\t".join(f"{score.score:.2f}" for score in scores)])
            elif as_json:
                first, *others = (
                    {k: v for k, v in asdict(s).items() if v or k == "score"} for s in scores
                )
                write(
                    [
                        json.dumps(
                            {"system": system, **first, **({"chrf": others[0]} if chrf else {})}
                        )
                    ]
                )
            else:
                write([f"{system}\t" * (len(systems) > 1) + _describe(score) for score in scores])


def _describe(score: "Score") -> str:
    text = f"{score.name}|{score.signature} = {score.score:.2f} {score.details}".rstrip()
    if score.mean is not None:
        text += f" (mean {score.mean:.2f} ± {score.interval:.2f})"
    return text if score.p_value is None else f"{text} p = {score.p_value:.4f}"
