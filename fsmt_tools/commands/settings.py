"""Options for the fields of settings classes."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from fsmt_tools.commands.base import F

S = TypeVar("S")


def setting(settings: Any, flags: str, kind: Any, help: str) -> Callable[[F], F]:
    """An option for a field of a settings class, which is where its default is written."""
    name = flags.partition("/")[0].removeprefix("--").replace("-", "_")
    form = {"is_flag": True} if kind is bool else {"type": kind}
    return click.option(flags, default=getattr(settings, name), help=help, **form)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user typed. The others' defaults depend on the model."""
    source = click.get_current_context().get_parameter_source
    return {name: v for name, v in options.items() if source(name) != ParameterSource.DEFAULT}


def collect(defaults: S, options: dict[str, Any]) -> S:
    """These settings, changed by the options that were given."""
    names = {field.name for field in fields(defaults)}  # type: ignore[arg-type]
    return replace(defaults, **{n: v for n, v in given(options).items() if n in names})  # type: ignore[type-var]
