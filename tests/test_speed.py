"""The benchmark of all commands: that it has them all, and measures what it says."""

import sys

import click
import pytest
from shell import ROOT

from fsmt_tools import registry


@pytest.fixture(autouse=True)
def _benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


def test_every_command_and_verb_has_a_job():
    from speed_jobs import JOBS, OPTIONAL

    timed = {job.name.partition(" -")[0] for job in JOBS + OPTIONAL}
    for name, entry in registry.discover("fsmt.commands").items():
        verbs = {f"{name} {verb}" for verb in registry.load(entry, click.Command).verbs}
        # The plugins' commands do nothing without a verb.
        assert verbs <= timed and (name in timed or registry.owner(entry) != "fsmt-tools")


def test_spliced_inputs_do_not_repeat():
    from inputs import _endless

    real = [f"un {n} deux {n}\tone {n} two {n}" for n in range(30)]
    lines = list(_endless(real * 2))
    assert set(lines[:30]) == set(real) and all(line.count("\t") == 1 for line in lines)
    assert len({line.split("\t")[1] for line in lines}) == len(lines) > 800


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_memory_is_that_of_all_the_processes_and_a_failure_is_no_figure():
    from programs import measure

    hold = f"{sys.executable} -c 'import time; held = b\"x\" * 60_000_000; time.sleep(3)'"
    assert 120 < measure(f"{hold} | {hold}").megabytes < 200
    with pytest.raises(click.ClickException):
        measure("false | cat")
