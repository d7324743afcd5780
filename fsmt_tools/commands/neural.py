"""What `fsmt-train` and `fsmt-decode` share."""

import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import click

from fsmt_tools.commands.base import F

S = TypeVar("S")


def _known_device(_context: click.Context, _parameter: click.Parameter, name: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name):
        raise click.BadParameter("use auto, cpu, cuda or cuda:N")
    return name


def hardware_options(function: F) -> F:
    device = click.option(
        "--device",
        default="auto",
        callback=_known_device,
        help="cpu, cuda or cuda:N; auto takes a GPU if there is one.",
    )
    threads = click.option("--threads", type=click.IntRange(1), help="[default: all cores]")
    return device(threads(function))


def setting(settings: Any, flags: str, kind: Any, help: str) -> Callable[[F], F]:
    """An option for a field of a settings class, which is where its default is written."""
    name = flags.partition("/")[0].removeprefix("--").replace("-", "_")
    return click.option(flags, type=kind, default=getattr(settings, name), help=help)


def collect(settings: type[S], options: dict[str, Any]) -> S:
    return settings(**{field.name: options[field.name] for field in fields(settings)})  # type: ignore[arg-type]
