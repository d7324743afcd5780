"""`fsmt-neural`."""

from pathlib import Path
from typing import Any

import click

from fsmt_neural import DEFAULT_ENCODER
from fsmt_neural.settings import Settings
from fsmt_tools.commands.base import FILE, check_stdin, command, filter_options, input_options, note
from fsmt_tools.commands.neural import hardware_options
from fsmt_tools.commands.scoring import language_option, scale_option
from fsmt_tools.commands.settings import collect, setting
from fsmt_tools.streams import read_batches, writing
from fsmt_tools.text.records import pairs, refuse_other_formats
from fsmt_tools.text.tags import split_tag

_precision_option = click.option(
    "--precision",
    default="auto",
    type=click.Choice(["auto", "fp32", "bf16"]),
    help="auto takes bf16 where the hardware has it.",
)


@command
def neural() -> None:
    """Fine-tune formality scorers and compare meanings, on transformers.

    Give a verb; each takes --output and --help. To score with a model, use
    `fsmt-formality-score --scorer neural:MODEL`.
    """
    raise click.UsageError("give a verb: learn or similarity")


@neural.verb
@click.option("--base", required=True, metavar="MODEL", help="A folder or a Hugging Face name.")
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The folder to write."
)
@click.option("--dev", type=FILE, help="Ratings to report on after each epoch.")
@setting(Settings, "--epochs", click.IntRange(1), "Passes over the ratings.")
@setting(Settings, "--learning-rate", click.FloatRange(0, 1, min_open=True), "At its peak.")
@setting(Settings, "--batch-size", click.IntRange(1), "Texts for each update.")
@setting(Settings, "--warmup", click.FloatRange(0, 1), "The share of updates before the peak.")
@setting(Settings, "--weight-decay", click.FloatRange(0), "AdamW's.")
@setting(Settings, "--seed", click.IntRange(0, 2**63 - 1), "For the head, order and dropout.")
@scale_option
@language_option
@hardware_options
@_precision_option
@input_options
def learn(
    base: str,
    output: Path,
    dev: str | None,
    scale: tuple[float, float] | None,
    language: str | None,
    threads: int | None,
    files: tuple[str, ...],
    encoding: str,
    **options: Any,
) -> None:
    """Fine-tune a pretrained model on ratings, for --scorer neural:DIR.

    FILES are rating tables, as for `fsmt-formality-score learn`.
    """
    check_stdin(dev, *files)

    from fsmt_neural.folder import replacing_folder
    from fsmt_tools.formality.language import check_language
    from fsmt_tools.formality.scorer import DEFAULT_LANGUAGE
    from fsmt_tools.formality.tables import read_ratings

    language = language or DEFAULT_LANGUAGE
    ratings = read_ratings(files, encoding, scale)
    held_out = read_ratings([dev], encoding, scale) if dev else None
    check_language(ratings.texts, language)

    with replacing_folder(output) as folder:
        # Only now, so that a mistake in the tables or the path is reported at once.
        from fsmt_neural.finetune import FineTuner
        from fsmt_tools.nmt.hardware import tune_process

        tune_process(threads)
        tuner = FineTuner(base, ratings, collect(Settings(), options))
        for epoch in tuner.train(held_out):
            figures = {
                "training RMSE": epoch.training_rmse,
                "dev RMSE": epoch.dev_rmse,
                "dev Spearman": epoch.dev_spearman,
            }
            known = (f"{name} {value:.4f}" for name, value in figures.items() if value is not None)
            note(f"epoch {epoch.number}: {', '.join(known)}")
        tuner.save(folder, language)


@neural.verb
@click.option(
    "-m",
    "--model",
    default=DEFAULT_ENCODER,
    metavar="MODEL",
    help="A sentence encoder: a folder or a Hugging Face name.",
)
@hardware_options
@_precision_option
@filter_options
def similarity(
    model: str,
    device: str,
    threads: int | None,
    precision: str,
    files: tuple[str, ...],
    encoding: str,
    output: str,
) -> None:
    """Score how alike in meaning a pair's two texts are, in any languages.

    Writes similarity<TAB>record: a cosine, 1 for the same text and near 0 for unrelated ones.
    """
    from fsmt_neural.similarity import SentenceEncoder
    from fsmt_tools.nmt.hardware import tune_process

    tune_process(threads)
    batches = refuse_other_formats(read_batches(files, encoding))
    # Not `run_filter`: torch uses all cores by itself, and does not survive a fork.
    with writing(output) as write:
        encoder = SentenceEncoder(model, device, precision)
        for batch in batches:
            texts = [split_tag(text)[1] for pair in pairs(batch) for text in pair]
            cosines = encoder.compare(texts[::2], texts[1::2]).tolist()
            write(list(map("{:z.6f}\t{}".format, cosines, batch.lines)))
