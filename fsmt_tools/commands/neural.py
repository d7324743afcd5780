"""What `fsmt-train` and `fsmt-decode` share."""

import re

import click

from fsmt_tools.commands.base import F


def _known_device(_context: click.Context, _parameter: click.Parameter, name: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name):
        raise click.BadParameter("use auto, cpu, cuda or cuda:N")
    return name


def language_pair(
    _context: click.Context, _parameter: click.Parameter, names: str | None
) -> tuple[str, str] | None:
    if names is None:
        return None
    if codes := re.fullmatch(r"([a-z]{2,3})[-_,]([a-z]{2,3})", names.lower()):
        return codes[1], codes[2]
    raise click.BadParameter("give two language codes, such as fr-en")


def hardware_options(function: F) -> F:
    device = click.option(
        "--device",
        default="auto",
        callback=_known_device,
        help="cpu, cuda or cuda:N; auto takes a GPU if there is one.",
    )
    threads = click.option("--threads", type=click.IntRange(1), help="[default: all cores]")
    return device(threads(function))


prefix_option = click.option(
    "--prefix",
    metavar="TEXT",
    help="A pretrained model's task prompt or language token, put before every source.",
)
