"""What `fsmt-train` and `fsmt-decode` share."""

import re
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from fsmt_tools.commands.base import F

S = TypeVar("S")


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


def setting(settings: Any, flags: str, kind: Any, help: str) -> Callable[[F], F]:
    """An option for a field of a settings class, which is where its default is written."""
    name = flags.partition("/")[0].removeprefix("--").replace("-", "_")
    return click.option(flags, type=kind, default=getattr(settings, name), help=help)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user typed. The others' defaults depend on the model."""
    source = click.get_current_context().get_parameter_source
    return {name: v for name, v in options.items() if source(name) != ParameterSource.DEFAULT}


def collect(defaults: S, options: dict[str, Any]) -> S:
    """These settings, changed by the options that were given."""
    names = {field.name for field in fields(defaults)}  # type: ignore[arg-type]
    return replace(defaults, **{n: v for n, v in given(options).items() if n in names})  # type: ignore[type-var]
