"""Time every command and verb on one line, a usual input and ten times that, beside its peers.

Run this on Linux with the Python that has fsmt-tools installed. NAMES choose jobs, such as `ced`
or 'ced learn'; 'train export' and the plugins' jobs run only when named.
Inputs stay in --work for the next run.

A peer that cannot run is named and left out. Besides this package's dependencies, the peers are
KenLM's programs (tests/build-lmplz builds them) and Moses's tokenizer.perl and
normalize-punctuation.perl, on the PATH, and the Python package opus-fast-mosestokenizer.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import click
import processor
from inputs import Inputs
from programs import Usage, measure, shell, work_in
from speed_jobs import JOBS, OPTIONAL, Job

_OURS = ""
_LONG = 3.0  # seconds; the noise in such a run is not worth repeating it for
_HEADER = """| Job | Lines | s | MB | Fastest peer | s | MB | Speed ratio |
|---|--:|--:|--:|---|--:|--:|--:|"""


def _best(scripts: Mapping[str, str], repeats: int) -> dict[str, Usage]:
    """The scripts take turns, so that a busy moment does not fall on one of them alone.

    Watching memory stalls a process's page faults, so only the first run is watched.
    """
    runs: dict[str, list[Usage]] = {name: [] for name in scripts}
    for _ in range(repeats):
        for name, usages in list(runs.items()):
            if usages and usages[0].seconds > _LONG:
                continue
            shell("rm -rf made")
            try:
                usages.append(measure(scripts[name], watched=not usages))
            except click.ClickException as error:
                if name == _OURS:
                    raise
                click.echo(f"{name} is left out: {error.message.splitlines()[-1]}", err=True)
                del runs[name]
    return {
        name: Usage(min(u.seconds for u in usages), max(u.megabytes for u in usages))
        for name, usages in runs.items()
    }


def _filled(job: Job, inputs: Inputs, lines: int) -> dict[str, str]:
    scripts = {_OURS: inputs.fill(job.script, lines)}
    for name, script in job.peers.items():
        try:
            scripts[name] = inputs.fill(script, lines)
        except click.ClickException as error:
            click.echo(f"{name} is left out: {error.message.splitlines()[-1]}", err=True)
    return scripts


def _rows(job: Job, inputs: Inputs, scale: float, repeats: int) -> Iterator[str]:
    usual = max(job.least, round(job.usual * scale))
    hopeless: set[str] = set()
    for lines in (job.least, usual, 10 * usual) if job.usual else [0]:
        scripts = {n: s for n, s in _filled(job, inputs, lines).items() if n not in hopeless}
        usages = _best(scripts, repeats)
        own, cells = usages.pop(_OURS), ["", "", "", ""]
        if usages:
            name, peer = min(usages.items(), key=lambda item: item[1].seconds)
            cells = [name, *_cells(peer), f"{peer.seconds / own.seconds:.2f}"]
            if lines > job.least:
                hopeless = {name for name in usages if usages[name].seconds > 2 * peer.seconds}
        yield f"| {' | '.join([f'`{job.name}`', f'{lines:,}', *_cells(own), *cells])} |"


def _cells(usage: Usage) -> list[str]:
    return [
        f"{usage.seconds:.3f}" if usage.seconds < 1 else f"{usage.seconds:.2f}",
        f"{usage.megabytes:.0f}",
    ]


@click.command(help=__doc__)
@click.argument(
    "names",
    nargs=-1,
    type=click.Choice([job.name for job in JOBS + OPTIONAL]),
    metavar="[NAMES]...",
)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--work", required=True, type=click.Path(path_type=Path), help="A scratch folder.")
@click.option("--repeats", default=3, type=click.IntRange(1), help="The fastest run counts.")
@click.option("--scale", default=1.0, type=click.FloatRange(0), help="Multiplies the usual sizes.")
def main(names: tuple[str, ...], data: Path, work: Path, repeats: int, scale: float) -> None:
    inputs = Inputs(data.resolve())
    work_in(work)
    click.echo(f"{processor.describe()}\n\n{_HEADER}")
    for job in [job for job in JOBS + OPTIONAL if job.name in names] or JOBS:
        for row in _rows(job, inputs, scale, repeats):
            click.echo(row)


if __name__ == "__main__":
    main()
