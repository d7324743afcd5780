"""Read a tree in GYAFC's layout: transfer_sets.py TREE FOLDER DOMAIN...

A set is named SPLIT/DOMAIN.STYLE, after the style that is asked for. FOLDER gets:

    SET.tsv           source<TAB>reference...
    requests.tsv      SET<TAB>tagged source, for every set
    dev.tsv           SET<TAB>tagged source<TAB>first reference, for the tuning sets
    held-out.tsv      all the sets, to be kept out of the bilingual pairs
    train/DOMAIN.tsv  informal<TAB>formal
    rewrites.tsv      the same for all domains, written last
"""

import sys
from itertools import product
from pathlib import Path

from fsmt_tools.errors import FsmtError
from fsmt_tools.metrics.bleu import Row, aligned
from fsmt_tools.streams import writing
from fsmt_tools.text.records import read_texts
from fsmt_tools.text.tags import BY_NAME

OPPOSITE = {"formal": "informal", "informal": "formal"}


def side_by_side(*paths: Path) -> list[Row]:
    rows = aligned([read_texts(str(path), "utf-8") for path in paths])
    return [tuple(text.replace("\t", " ").strip() for text in row) for row in rows]


def main(tree: Path, folder: Path, domains: list[str]) -> None:
    files: dict[str, list[Row]] = {"requests.tsv": [], "dev.tsv": [], "held-out.tsv": []}
    for domain, split, style in product(domains, ("tune", "test"), OPPOSITE):
        name, home = f"{split}/{domain}.{style}", tree / domain / split
        references = sorted(home.glob(f"{style}.ref[0-9]")) or [home / f"{style}.ref0"]
        files[f"{name}.tsv"] = rows = side_by_side(home / OPPOSITE[style], *references)
        tagged = [(name, f"{BY_NAME[style]} {source}", first) for source, first, *_ in rows]
        files["requests.tsv"] += [row[:2] for row in tagged]
        files["dev.tsv"] += tagged if split == "tune" else []
        files["held-out.tsv"] += rows
    rewrites = []
    for domain in domains:
        pairs = side_by_side(*(tree / domain / "train" / side for side in ("informal", "formal")))
        files[f"train/{domain}.tsv"] = complete = list(filter(all, pairs))
        rewrites += complete
    for name, rows in (files | {"rewrites.tsv": rewrites}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with writing(folder / name) as write:
            write(list(map("\t".join, rows)))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is missing; docs/paper-2018.md shows GYAFC's layout")
    except FsmtError as error:
        sys.exit(str(error))
