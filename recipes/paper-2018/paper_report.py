"""Write claims.md, or report.md with its samples and figure, in the work folder."""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

import paper_tables as tables
from paper_claims import claims
from paper_markdown import table
from paper_results import Experiment, Run, examples
from paper_tables import System

from fsmt_tools.errors import FsmtError
from fsmt_tools.streams import read_lines, writing


def save(path: Path, paragraphs: list[str]) -> None:
    with writing(path) as write:
        write(["\n\n".join(paragraphs)])


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def outside_systems(folder: Path, experiment: Experiment) -> list[System]:
    """A file with any other name is refused, or its row would quietly be missing."""
    names = [task.name for task in experiment.transfer() + experiment.translation()[:1]]
    files = sorted(folder.glob("[!.]*/[!.]*"))
    if strays := [file for file in files if file.name not in names] if files else [folder]:
        remedy = f"give a folder for each system, with any of {', '.join(names)}"
        raise FsmtError("not the output for a test set", remedy, strays[0])
    homes = dict.fromkeys(file.parent for file in files)
    return [System(f"{home.name} (outside)", [Run(home)]) for home in homes]


def setup(experiment: Experiment, given: argparse.Namespace) -> list[str]:
    def count(name: str) -> str:
        return f"{sum(1 for _ in read_lines([str(work / name)])):,}"

    def settings(*groups: str) -> str:
        text = " ".join((work / "settings" / group).read_text("utf-8") for group in groups)
        # A report is passed around, so it names files without their folders.
        return re.sub(r"/\S*/", "", text).strip() or "the defaults"

    work, tasks = experiment.work, experiment.transfer()
    model = work / f"systems/tag-style.{experiment.k}/{experiment.seeds[0]}/model"
    start = json.loads(next(read_lines([str(model / "log.jsonl")])))
    references = max(len(examples(task)[0]) - 1 for task in tasks)
    origin = "in GYAFC's layout" if given.gyafc else "open sets, standing in for GYAFC"
    seeds = (
        f"{len(experiment.ensemble)} for all domains, {len(experiment.seeds)} for the claims' other"
        f" systems, {len(experiment.other_seeds)} for the rest"
    )
    rows = [
        ["Rewrites", f"{count('sets/rewrites.tsv')}; {origin}", "100,000; GYAFC"],
        ["Transfer test lines", f"{sum(len(examples(task)) for task in tasks):,}", "about 5,000"],
        ["References for each", str(references), "4"],
        ["Bilingual pool", count("pool.tsv"), "20,000,000 subtitles"],
        ["Translation test lines", count("sets/test/fr-en.tsv"), "2,500"],
        ["k", str(experiment.k), "12"],
        ["Multi-task pieces", f"{start['pieces']:,}", "32,000 merges"],
        ["Multi-task parameters", f"{start['parameters']:,}", "512 units a layer"],
        ["Seeds", seeds, "4"],
        ["Data", settings("data"), "the least divergent pairs, by Vyas et al. (2018)"],
        [
            "Training, decoding",
            settings("training", "decoding"),
            "to convergence; tokenised, truecased",
        ],
        ["Reranking", settings("reranking"), "Moses's lists; a PCA-LSA lexicon"],
    ]
    return [
        "## Data and scale",
        table(["", "Here", "The paper"], rows),
        "BLEU is cased and unsmoothed, with WMT tokenisation. It cannot be compared between"
        " different test sets, so compare the differences between rows.",
    ]


def report(experiment: Experiment, given: argparse.Namespace) -> None:
    from paper_sweep import figure_3  # matplotlib is slow to import

    work, transfer, translation = experiment.work, experiment.transfer(), experiment.translation()
    outside = outside_systems(given.outside, experiment) if given.outside else []
    other_rewriters = [system for system in outside if any(map(system.has, transfer))]
    other_translators = [system for system in outside if system.has(translation[0])]
    rewriters = tables.transfer_systems(experiment)
    translators = tables.translation_systems(experiment, given.moses)

    reports = {
        system.name: list(map(experiment.contrast, system.runs))
        for versions in translators
        for system in versions
    }
    for system in other_translators:
        reports[system.name] = [read_json(work / f"outside/{system.runs[0].home.name}.json")]
    for name in given.paper_outputs:
        label = f"{name} (the paper's outputs, on its test set)"
        reports[label] = [read_json(work / f"paper-outputs/{name}.json")]

    results = [
        "# Niu, Rao and Carpuat (2018), repeated",
        *claims(experiment),
        *setup(experiment, given),
        *tables.table_1(rewriters, other_rewriters, transfer),
        *figure_3(experiment),
        *tables.table_4(translators, other_translators, translation),
        *tables.contrasts(reports),
    ]
    draw = given.samples, given.data_seed
    shown = [rewriters[0], rewriters[3], rewriters[-1], *other_rewriters]
    best = [versions[-1] for versions in translators]
    # Apart from the report, since the corpora's terms may forbid passing their lines on.
    save(
        work / "samples.md",
        [
            "# Random samples",
            "## Table 3: formality transfer",
            tables.sample(shown, [[task] for task in transfer], *draw),
            "## Table 5: formality-sensitive translation",
            tables.sample([*best, *other_translators], [translation], *draw),
        ],
    )
    save(work / "report.md", results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["claims", "report"])
    parser.add_argument("work", type=Path)
    parser.add_argument("-k", type=int, required=True)
    parser.add_argument("--sweep", type=int, nargs="*", default=[])
    for name in "--domains", "--seeds", "--ensemble", "--other-seeds":
        parser.add_argument(name, nargs="+", required=True)
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--data-seed", type=int, default=1)
    parser.add_argument("--outside", type=Path)
    parser.add_argument("--paper-outputs", nargs="*", default=[])
    parser.add_argument("--moses", action="store_true")
    parser.add_argument("--gyafc", action="store_true")
    given = parser.parse_args()
    experiment = Experiment(*(getattr(given, name) for name in Experiment.__match_args__))
    try:
        if given.part == "claims":
            save(given.work / "claims.md", claims(experiment))
        else:
            report(experiment, given)
    except FsmtError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
