"""`fsmt-train`."""

import os
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fsmt_tools.commands.base import FILE, check_stdin, command, input_options, note
from fsmt_tools.commands.neural import hardware_options, language_pair, prefix_option
from fsmt_tools.commands.settings import collect, given, setting
from fsmt_tools.errors import FsmtError
from fsmt_tools.nmt.built_in import PAIRS, built_in
from fsmt_tools.nmt.settings import (
    ARCHITECTURES,
    AdapterSettings,
    LstmSettings,
    Stopping,
    TrainingSettings,
    TransformerSettings,
)
from fsmt_tools.streams import read_batches

if TYPE_CHECKING:
    from fsmt_tools.nmt.origins import Origin
    from fsmt_tools.text.subwords import Subwords

_COUNT = click.IntRange(1)
_POSITIVE = click.FloatRange(0, min_open=True)


@command
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The model folder."
)
@click.option("--dev", required=True, type=FILE, help="Validation pairs, tagged like the input.")
@click.option(
    "--arch",
    default="lstm",
    type=click.Choice(list(ARCHITECTURES)),
    help="The network to train from nothing. Defaults below are those of lstm, the 2018 paper's.",
)
@click.option("--init", metavar="MODEL", help="Fine-tune this folder or Hugging Face model.")
@prefix_option
@setting(AdapterSettings, "--lora/--full", bool, "Train a small adapter, or all of its weights.")
@setting(AdapterSettings, "--rank", click.IntRange(1, 256), "Of the adapter's part for all text.")
@setting(AdapterSettings, "--register-rank", click.IntRange(1, 256), "Of each register's part.")
@setting(
    AdapterSettings, "--registers-only", bool, "Train those alone: neutral output stays the same."
)
@click.option("--bpe", type=click.Path(path_type=Path), help="Use this subword model or folder's.")
@setting(TrainingSettings, "--bpe-size", _COUNT, "Pieces to learn without --bpe.")
@click.option(
    "--moses",
    metavar="SOURCE,TARGET",
    callback=language_pair,
    help="Normalise, tokenise and truecase in these languages, as the paper does.",
)
@click.option("--pieces", is_flag=True, help="The input is split by the --bpe model already.")
@setting(TrainingSettings, "--max-length", _COUNT, "Leave out pairs with more pieces a side.")
@setting(LstmSettings, "--embedding-size", _COUNT, "Of pieces, and of the decoder's output.")
@setting(LstmSettings, "--hidden-size", click.IntRange(2), "Of each layer, directions together.")
@setting(LstmSettings, "--layers", _COUNT, "In the encoder, and in the decoder.")
@setting(TransformerSettings, "--heads", _COUNT, "Of a Transformer's attention.")
@setting(TransformerSettings, "--feed-size", _COUNT, "Of a Transformer's feed-forward layers.")
@setting(LstmSettings, "--bidirectional/--unidirectional", bool, "The encoder.")
@setting(LstmSettings, "--attention", click.Choice(["mlp", "dot"]), "How keys meet the query.")
@setting(LstmSettings, "--attention-size", _COUNT, "Of the MLP.")
@setting(LstmSettings, "--layer-norm/--no-layer-norm", bool, "Before each tanh outside the cells.")
@setting(LstmSettings, "--tie-embeddings/--no-tie-embeddings", bool, "Source, target and output.")
@setting(LstmSettings, "--dropout", click.FloatRange(0, 1, max_open=True), "Between layers.")
@setting(TrainingSettings, "--batch-size", _COUNT, "Sentences an update.")
@setting(TrainingSettings, "--optimizer", click.Choice(["adam", "sgd"]), "The update rule.")
@setting(TrainingSettings, "--learning-rate", _POSITIVE, "At the start.")
@setting(TrainingSettings, "--warmup", click.IntRange(0), "Updates over which the rate rises.")
@setting(
    TrainingSettings, "--epochs", _POSITIVE, "Stop after these passes, as the rate falls to 0."
)
@setting(TrainingSettings, "--decay", click.FloatRange(0, 1, True), "Multiplies the rate...")
@setting(TrainingSettings, "--decay-patience", _COUNT, "...after this many stale checkpoints.")
@setting(TrainingSettings, "--clip-norm", click.FloatRange(0), "Of the gradient; 0 for none.")
@setting(
    TrainingSettings,
    "--softmax-samples",
    click.IntRange(0),
    "Pieces drawn to estimate the softmax; 0 for the exact one.  [default: 2048; 0 on a GPU]",
)
@setting(TrainingSettings, "--checkpoint-every", _COUNT, "Updates between validations and saves.")
@setting(Stopping, "--patience", _COUNT, "Stop after this many checkpoints without a better one.")
@setting(Stopping, "--max-updates", _COUNT, "Stop after this many updates.")
@setting(Stopping, "--max-minutes", _POSITIVE, "Stop after this much training, resumes included.")
@setting(TrainingSettings, "--seed", click.IntRange(0, 2**32), "Of weights, order and dropout.")
@click.option("--log-every", default=100, type=_COUNT, help="Updates between lines of log.jsonl.")
@click.option("--overwrite", is_flag=True, help="Replace a finished model or a different run.")
@click.option("--continue", "extend", is_flag=True, help="Train on past --max-updates or -minutes.")
@click.option(
    "--precision",
    default="auto",
    type=click.Choice(["auto", "bf16", "fp32"]),
    help="Of matrix products; auto is bf16 where the hardware has it.",
)
@hardware_options
@input_options
def train(files: tuple[str, ...], encoding: str, **options: Any) -> None:
    """Train a translation model on source<TAB>target pairs.

    Sources may begin with <F> or <I>. Repeating the command resumes an interrupted run.
    model.json appears in the folder when the model is complete.
    """
    if options["pieces"] and not options["bpe"]:
        raise click.UsageError("--pieces needs the model that made them, with --bpe")
    if options["overwrite"] and options["extend"]:
        raise click.UsageError("give --overwrite or --continue, not both")
    check_stdin(options["dev"], *set(files))

    from tqdm import tqdm

    from fsmt_tools.nmt.hardware import tune_process
    from fsmt_tools.nmt.run import Run
    from fsmt_tools.text.subwords import Subwords

    tune_process(options["threads"])
    subwords = Subwords.load(options["bpe"]) if options["bpe"] else None
    origin, preset = _origin(options, subwords)
    if options["max_updates"] or options["max_minutes"]:  # which say how long to train instead
        preset = replace(preset, epochs=None)
    run = Run(
        options["output"],
        origin,
        collect(preset, options),
        collect(Stopping(), options),
        subwords if options["pieces"] else None,
        **{n: options[n] for n in ("overwrite", "extend", "device", "precision", "log_every")},
    )
    hidden = True if os.environ.get("RANK", "0") != "0" else None  # one bar under torchrun
    saved = []
    with tqdm(total=options["max_updates"], unit=" updates", disable=hidden, leave=False) as bar:

        def report(event: dict[str, Any]) -> None:
            if event["event"] in ("checkpoint", "resume"):
                saved.append(event["update"])
            bar.update(event["update"] - bar.n)
            if event["event"] == "start":
                bar.unpause()  # reading the data is no part of the rate
            if event["event"] == "train":
                speed = event["tokens"] / event["seconds"]
                bar.set_postfix_str(f"loss {event['loss']:.2f}, {speed:,.0f} tokens/s")
            for message in _messages(event):
                with bar.external_write_mode():
                    note(message)

        pairs, dev = read_batches(files, encoding), read_batches([options["dev"]], encoding)
        try:
            run.train(pairs, dev, report)
        except KeyboardInterrupt:
            if saved:
                bar.close()
                note(f"interrupted; the same command resumes from update {saved[-1]}")
            raise


@train.verb
@click.option("-m", "--model", required=True, metavar="MODEL", help="A fine-tuned model's folder.")
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="A folder.")
def export(model: str, output: Path) -> None:
    """Write a plain Hugging Face model for each register.

    They go to OUTPUT/neutral, formal and informal, with the adapter merged in. transformers and
    CTranslate2's converter load them. MODEL may also name a built-in pair, such as en-de.
    """
    from fsmt_tools.nmt.model import load_model
    from fsmt_tools.nmt.pretrained import Pretrained

    loaded = load_model(
        built_in(model) if model in PAIRS and not Path(model).exists() else model, tell=note
    )
    if not isinstance(loaded, Pretrained):
        raise FsmtError("was trained from nothing", "export a model made with --init", model)
    loaded.export(output)
    if prefix := loaded.vocabulary.prefix:
        note(f"put {prefix!r} before every source")


def _origin(
    options: dict[str, Any], subwords: "Subwords | None"
) -> tuple["Origin", TrainingSettings]:
    """Where the network comes from, and the training settings that suit it."""
    from fsmt_tools.nmt.model import Model, load_model
    from fsmt_tools.nmt.origins import FineTuning, OwnNetwork

    def only(*allowed: str) -> None:
        kinds = LstmSettings, TransformerSettings, AdapterSettings
        particular = {field.name for kind in kinds for field in fields(kind)}
        particular |= {"arch", "bpe", "bpe_size", "moses", "prefix"}
        if idle := sorted(particular.intersection(given(options)).difference(allowed)):
            context = (
                f"--init {options['init']}" if options["init"] else f"--arch {options['arch']}"
            )
            raise click.UsageError(f"--{idle[0].replace('_', '-')} does not go with {context}")

    if not options["init"]:
        network = collect(ARCHITECTURES[options["arch"]](), options)
        only("arch", "bpe", "bpe_size", "moses", *asdict(network))
        parts = getattr(network, "heads", None) or 1 + network.bidirectional
        if network.hidden_size % parts:
            raise click.UsageError(f"--hidden-size must be a multiple of the {parts} that share it")
        return OwnNetwork(network, subwords, options["moses"] or ()), network.training
    if Path(options["init"]).resolve() == options["output"].resolve():
        raise click.UsageError("-o would replace the --init model; name another folder")
    model = load_model(options["init"], options["prefix"], note)
    if isinstance(model, Model):
        only()
        origin = OwnNetwork(model.settings, model.vocabulary, model.vocabulary.languages, model)
        return origin, model.settings.training
    adapter = collect(AdapterSettings(), options)
    only("prefix", *asdict(adapter))
    if adapter.registers_only and not adapter.lora:
        raise click.UsageError("give --registers-only or --full, not both")
    return FineTuning(model, adapter), adapter.training


def _messages(event: dict[str, Any]) -> list[str]:
    def left_out(reasons: dict[str, int]) -> str:
        return "left out " + (", ".join(f"{n} {why}" for why, n in reasons.items()) or "none")

    match event["event"]:
        case "start":
            tags = ", ".join(f"{n} {tag or 'untagged'}" for tag, n in sorted(event["tags"].items()))
            return [
                f"{sum(event['tags'].values())} pairs ({tags}); {left_out(event['left_out'])}",
                f"{event['dev_pairs']} dev pairs; {left_out(event['dev_left_out'])}",
                "{pieces} pieces, {parameters:,} parameters, {precision} on {device}".format(
                    **event
                )
                + f", {event['processes']} processes" * (event["processes"] > 1),
            ]
        case "resume":
            return ["resuming from update {update}".format(**event)]
        case "validation":
            best = " (best)" * event["best"]
            return [f"update {event['update']}: dev perplexity {event['perplexity']:.2f}{best}"]
        case "stop":
            return ["stopped by --{reason}; keeping update {best_update}".format(**event)]
    return []
