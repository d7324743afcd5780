"""Pretrained models beside CTranslate2 and transformers: `python pretrained_speed.py --help`.

Needs `pip install ctranslate2 transformers peft`. Every system gets the same sentences and beam,
and is timed with its tokeniser, after it has loaded and warmed up.
"""

import importlib
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, median
from typing import Any

import click
import numpy as np
import sacrebleu
import torch
import transformers

from fsmt_tools.nmt import hardware
from fsmt_tools.nmt.dataset import Dataset
from fsmt_tools.nmt.model import load_model
from fsmt_tools.nmt.origins import FineTuning
from fsmt_tools.nmt.pretrained import Pretrained
from fsmt_tools.nmt.settings import AdapterSettings
from fsmt_tools.nmt.translator import Translator
from fsmt_tools.nmt.updater import Updater
from fsmt_tools.parallel import cores
from fsmt_tools.streams import read_lines
from fsmt_tools.text.sentences import split_sentences
from fsmt_tools.text.subwords import PAD

T5, PREFIX, BEAM = "google-t5/t5-base", "translate English to French: ", 4
# Random weights never end a sentence, so every system is made to write this many pieces.
FIXED_LENGTH = 24

System = Callable[[list[str]], list[str]]
_loaded: System  # in a system's own process


@click.group()
@click.option("--pairs", required=True, help="French<TAB>English lines.")
@click.option("--work", required=True, type=click.Path(path_type=Path))
@click.option("--lines", default=400, help="Sentences in the file.")
@click.pass_context
def main(context: click.Context, pairs: str, work: Path, lines: int) -> None:
    hardware.tune_process(None)
    transformers.logging.set_verbosity_error()
    work.mkdir(parents=True, exist_ok=True)
    rows = [line.split("\t")[::-1] for line in dict.fromkeys(read_lines([pairs]))]
    single = [row for row in rows if len(split_sentences(row[0])) == 1]
    context.obj = single[:: max(1, len(single) // lines)][:lines], rows, work


def _ours(name: str, length: int | None, **options: Any) -> System:
    hardware.tune_process(None)
    model = load_model(name, None if length else PREFIX)
    search = replace(model.search, beam=BEAM)
    if length:
        search = replace(search, min_length=length, max_length=length, stop_loops=False)
    if "prune" in options:
        search = replace(search, prune=options.pop("prune"))
    translator = Translator([model], search, **options)
    return lambda lines: [best[0].text for best in translator.translate(lines)]


def _ctranslate2(name: str, length: int | None, work: Path, workers: int, batch: int) -> System:
    ctranslate2 = importlib.import_module("ctranslate2")
    folder = work / f"{Path(name).name}-int8"
    if not folder.exists():
        ctranslate2.converters.TransformersConverter(name).convert(folder, quantization="int8")
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    threads = {"inter_threads": workers, "intra_threads": cores() // workers}
    translator = ctranslate2.Translator(str(folder), compute_type="int8", **threads)
    limits = {"min_decoding_length": length, "max_decoding_length": length} if length else {}

    def translate(lines: list[str]) -> list[str]:
        ids = tokenizer([line if length else PREFIX + line for line in lines]).input_ids
        sources = list(map(tokenizer.convert_ids_to_tokens, ids))
        results = translator.translate_batch(
            sources, beam_size=BEAM, max_batch_size=batch, **limits
        )
        return [tokenizer.convert_tokens_to_string(result.hypotheses[0]) for result in results]

    return translate


def _generate(device: str) -> System:
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(T5)
    network: Any = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5, dtype=torch.bfloat16)
    network.to(device)

    def translate(lines: list[str]) -> list[str]:
        found: dict[str, str] = {}
        ordered = sorted(lines, key=len)
        for start in range(0, len(lines), 256):
            batch = ordered[start : start + 256]
            inputs = tokenizer([PREFIX + line for line in batch], padding=True, return_tensors="pt")
            limit = 2 * inputs.input_ids.shape[1] + 10
            ids = network.generate(**inputs.to(device), num_beams=BEAM, max_new_tokens=limit)
            found |= zip(batch, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
        return [found[line] for line in lines]

    return translate


def _load(make: Callable[[], System]) -> None:
    global _loaded
    _loaded = make()


def _timed(lines: list[str]) -> tuple[float, list[str]]:
    began = time.perf_counter()
    outputs = _loaded(lines)
    return time.perf_counter() - began, outputs


def _compare(
    systems: dict[str, Callable[[], System]], rows: list[list[str]], singles: int, rounds: int
) -> None:
    """The systems take turns, since a shared machine's speed drifts.

    Each has a process of its own: two OpenMP teams in one process slow each other.
    """
    sources, references = map(list, zip(*rows, strict=True))
    context = get_context("spawn")
    ready = {name: ProcessPoolExecutor(1, context, _load, (systems[name],)) for name in systems}
    for warming in [process.submit(_timed, sources[:4]) for process in ready.values()]:
        warming.result()

    def turns(inputs: list[list[str]]) -> dict[str, list[tuple[float, list[str]]]]:
        found: dict[str, list[tuple[float, list[str]]]] = {name: [] for name in ready}
        for lines, (name, process) in product(inputs, ready.items()):
            time.sleep(0.05)  # until the last one's threads have stopped spinning
            found[name].append(process.submit(_timed, lines).result())
        return found

    files, lines = turns([sources] * rounds), turns([[source] for source in sources[:singles]])
    click.echo(f"{'':38}{'file, lines/s':>14}{'one line, ms':>14}{'BLEU':>7}  single = batched")
    for name in ready:
        rate = len(sources) / median(seconds for seconds, _ in files[name])
        each = 1000 * mean(seconds for seconds, _ in lines[name])
        outputs = files[name][0][1]
        bleu = sacrebleu.corpus_bleu(outputs, [references]).score
        same = sum(alone == [line] for (_, alone), line in zip(lines[name], outputs, strict=False))
        click.echo(f"{name:38}{rate:14.1f}{each:14.1f}{bleu:7.2f}  {same} of {singles}")


@main.command()
@click.option("--model", type=click.Choice(["t5", "marian"]), default="t5")
@click.option(
    "--corpus", help="For marian: pairs enough to learn 32,000 pieces a side, as Opus-MT has."
)
@click.option("--singles", default=30, help="Sentences that are also given one at a time.")
@click.option("--rounds", default=3, help="Times that the file is translated; the median counts.")
@click.option("--only", default="", help="Run the systems whose names match this pattern.")
@click.pass_obj
def cpu(data: Any, model: str, singles: int, rounds: int, only: str, corpus: str) -> None:
    """Decode beside CTranslate2 in int8, at each of its thread settings."""
    rows, _, work = data
    name, length = T5, None
    if model == "marian":
        name, length = str(work / "marian"), FIXED_LENGTH
        if not Path(name).exists():
            sys.path.append(str(Path(__file__).parent.parent / "tests"))
            sizes = {"d_model": 512, "layers": 6, "heads": 8, "feed": 2048}
            texts = (line.split("\t")[::-1] for line in read_lines([corpus]))
            sides = map(list, zip(*texts, strict=True))
            importlib.import_module("checkpoints").marian(name, *sides, (), 59514, 32000, sizes)
    ours = partial(_ours, name, length, device="cpu")
    systems: dict[str, Callable[[], System]] = {"fsmt-decode": ours}
    for workers, batch in (1, 64), (cores(), 16), (cores(), 64):
        label = f"CTranslate2, {workers} x {cores() // workers} threads, batch {batch}"
        systems[label] = partial(_ctranslate2, name, length, work, workers, batch)
    if not length:
        systems["fsmt --prune 0"] = partial(ours, prune=0)
        systems["fsmt --precision fp32"] = partial(ours, precision="fp32")
    chosen = {label: make for label, make in systems.items() if re.search(only, label)}
    _compare(chosen, rows, singles, rounds)


@main.command()
@click.pass_obj
def gpu(data: Any) -> None:
    """Decode on CUDA beside transformers' generate, both in bf16."""
    systems: dict[str, Callable[[], System]] = {
        "fsmt-decode": partial(_ours, T5, None, device="cuda"),
        "transformers": partial(_generate, "cuda"),
    }
    _compare(systems, data[0], 30, 3)


@main.command()
@click.option("--device", default="auto")
@click.option("--updates", default=12)
@click.pass_obj
def training(data: Any, device: str, updates: int) -> None:
    """Train an adapter beside transformers with peft: bf16, the same ranks and batches."""
    place, settings = hardware.choose_device(device), AdapterSettings()
    model = load_model(T5, PREFIX)
    assert isinstance(model, Pretrained)
    with tempfile.TemporaryDirectory() as folder:
        Dataset.write(Path(folder, "pairs"), map(tuple, data[1]), model.vocabulary, 128)
        pairs = Dataset(Path(folder, "pairs"))
        order = pairs.batches(settings.training.batch_size, 1, 0)[:updates]
        batches = [tuple(map(torch.from_numpy, pairs.padded(batch))) for batch in order]
    network = FineTuning(model, settings).network(torch.ones(1), {"<F>", "<I>"}).to(place)
    updater = Updater(network, settings.training, torch.ones(1), 300, "bf16")

    peft = importlib.import_module("peft")
    base: Any = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        T5, dtype=torch.bfloat16, dropout_rate=settings.dropout
    )
    rank = settings.rank + 2 * settings.register_rank
    theirs = peft.get_peft_model(base, peft.LoraConfig(r=rank, target_modules="all-linear"))
    trained = [p for p in theirs.to(place).train().parameters() if p.requires_grad]
    optimiser = torch.optim.Adam(trained, 1e-3, fused=True)
    rows = torch.tensor(model.vocabulary.rows)

    def peer(source: torch.Tensor, target: torch.Tensor) -> None:
        inputs = rows[source], source != PAD, rows[target].masked_fill(target == PAD, -100)
        ids, mask, labels = (x.to(place) for x in inputs)
        theirs(input_ids=ids, attention_mask=mask, labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        optimiser.zero_grad()

    tokens = sum(int(np.count_nonzero(side)) for batch in batches for side in batch)
    for name, update in ("fsmt-train", updater.update), ("transformers + peft", peer):
        # A GPU records each shape at its second use.
        for batch in batches * 2 if place.type == "cuda" else batches[:1]:
            update(*batch)
        torch.get_device_module(place).synchronize()
        began = time.perf_counter()
        for batch in batches:
            update(*batch)
        torch.get_device_module(place).synchronize()
        click.echo(f"{name:22}{tokens / (time.perf_counter() - began):8.0f} tokens/s")


if __name__ == "__main__":
    main()
