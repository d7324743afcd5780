"""Time CPU training and beam search in fsmt-tools, Eole and Joey NMT on one LSTM network.

Run this with the Python that has fsmt-tools installed. Where a peer's best setting depends on the
machine, each candidate gets a row, and the ratios are to the fastest.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import click
import processor
import workload
from jobs import time_decoding, time_training
from report import Result, format_table
from system import BEAM_SIZE, System
from system_eole import Eole
from system_fsmt import BIN, Fsmt
from system_joey import Joey
from workload import Corpus


def _choose(*choices: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def parse(context: click.Context, parameter: click.Parameter, value: str) -> list[str]:
        names = dict.fromkeys(value.split(","))
        return [click.Choice(choices).convert(name, parameter, context) for name in names]

    return parse


def _measure(
    system: System, setting: str, job: Callable[..., dict[str, float]], *arguments: object
) -> Result:
    click.echo(f"  timing {system.name} {setting}", err=True)
    try:
        return Result(system.name, setting, job(system, setting, *arguments))
    except click.ClickException as error:
        # A setting that this processor cannot run should not cost the other rows.
        error.show()
        return Result(system.name, setting, error=error.message)


def _train(systems: Sequence[System], corpus: Corpus, batches: int) -> tuple[str, list[Result]]:
    pairs = workload.sample_batches(corpus.train, batches)
    title = f"Training: {batches} batches of {workload.BATCH_SIZE} pairs, target tokens"
    return title, [
        _measure(system, setting, time_training, pairs)
        for system in systems
        for setting in system.train_settings
    ]


def _decode(systems: Sequence[System], corpus: Corpus, sentences: int) -> tuple[str, list[Result]]:
    sources = workload.sample_sources(corpus.test, sentences)
    length = workload.mean_target_length(corpus.test)
    for system in systems:
        system.build(corpus.train)
    title = f"Decoding: {len(sources)} sentences, beam {BEAM_SIZE}, {length} pieces each"
    return title, [
        _measure(system, setting, time_decoding, sources, length)
        for system in systems
        for setting in system.decode_settings
    ]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Folder with fr-en/{tatoeba,subtitles}.{train,test}.tsv[.xz].",
)
@click.option(
    "--work",
    required=True,
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Folder for the peers' environments, the segmented text and results.json.",
)
@click.option(
    "--systems", default="eole,joey,fsmt", callback=_choose("eole", "joey", "fsmt"), help="To run."
)
@click.option(
    "--jobs", default="train,decode", callback=_choose("train", "decode"), help="To time."
)
@click.option("--batches", default=16, type=click.IntRange(1), help="Updates in a training pass.")
@click.option("--sentences", default=512, type=click.IntRange(2), help="Sentences to translate.")
@click.option("--seed", default=1, help="Picks the samples.")
@click.option("--fsmt-train-args", multiple=True, help="Add a row with these arguments.")
@click.option("--fsmt-decode-args", multiple=True, help="Add a row with these arguments.")
def main(
    *,
    data: Path,
    work: Path,
    systems: list[str],
    jobs: list[str],
    batches: int,
    sentences: int,
    seed: int,
    fsmt_train_args: tuple[str, ...],
    fsmt_decode_args: tuple[str, ...],
) -> None:
    """Run the jobs, print a table for each and save the figures."""
    corpus = workload.load_corpus(data, work, BIN / "fsmt-bpe", seed)
    makers: dict[str, Callable[[], System]] = {
        "eole": lambda: Eole(work, corpus.bpe),
        "joey": lambda: Joey(work, corpus.bpe),
        "fsmt": lambda: Fsmt(work, corpus.bpe, fsmt_train_args, fsmt_decode_args),
    }
    chosen = [makers[name]() for name in systems]
    versions = [system.versions() for system in chosen]
    click.echo("\n".join([processor.describe(), *versions]))
    record: dict[str, object] = {
        "processor": processor.describe(),
        "versions": versions,
        "seed": seed,
    }
    failed = False
    for job in jobs:
        if job == "train":
            title, results = _train(chosen, corpus, batches)
        else:
            title, results = _decode(chosen, corpus, sentences)
        click.echo(f"\n{title}\n{format_table(results, ours=Fsmt.name)}")
        record[job] = {"workload": title, "results": [asdict(result) for result in results]}
        (work / "results.json").write_text(json.dumps(record, indent=2) + "\n")
        failed |= any(result.error for result in results)
    if failed:
        raise click.ClickException("some settings failed, so a peer's best may be missing")


if __name__ == "__main__":
    main()
