"""docs/walk-throughs.md, as it stands."""

import re
import shutil
from pathlib import Path

from shell import ROOT, run


def outputs(heading, **options):
    page = (ROOT / "docs/walk-throughs.md").read_text()
    section = page.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [run(block, **options).out for block in re.findall(r"```sh\n(.*?)```", section, re.S)]


def test_at_the_prompt(hub):
    hub("google/flan-t5-base")
    (out,) = outputs("At the prompt")
    assert out.startswith("-0.") and "tomorrow" in out


def test_for_localisation_engineers(hub):
    hub("google-t5/t5-base")
    _, check = outputs("For localisation engineers")
    first, second, _ = Path("strings.de").read_text().splitlines()
    assert "{name}" in first and "%d" in second
    assert re.fullmatch(r"strings\.de:3: .*Sie.*\nstatus 3\n", check)


def test_for_researchers(toy, model):
    shutil.copytree(model, "model")
    for name in "test.fr", "test.formal.en":
        shutil.copy(toy / name, name)
    contrast, bootstrap, _ = outputs("For researchers")
    assert float(re.search(r"^gap +(\S+)", contrast, re.M)[1]) > 0.1
    assert "reranked.en" in bootstrap and Path("study/key.json").exists()
