"""The options of commands that score formality."""

import math
import re

import click

from fsmt_tools.commands.base import F


def language_code(
    _context: click.Context, _parameter: click.Parameter, name: str | None
) -> str | None:
    if name is None:
        return None
    # Localisers write de-DE and pt_BR.
    if code := re.fullmatch(r"([a-z]{2,3})([-_].+)?", name.lower()):
        return code[1]
    raise click.BadParameter("give a language code, such as en or de")


language_option = click.option(
    "-l", "--language", metavar="LANG", callback=language_code, help="Of the text.  [default: en]"
)


def scorer_options(function: F) -> F:
    """`language` and `scorer`, the arguments of `load_scorer`."""
    scorer = click.option(
        "--scorer",
        metavar="NAME[:PATH]",
        help="Such as lexicon:FILE, ced:DIR or ratings:DIR.  [default: the language's built-in]",
    )
    return language_option(scorer(function))


field_option = click.option(
    "-f",
    "--field",
    type=click.IntRange(0),
    help="The field to score; 0 is the whole line.  [default: the last non-empty one]",
)


def _ordered(
    _context: click.Context, _parameter: click.Parameter, scale: tuple[float, float] | None
) -> tuple[float, float] | None:
    if scale and not -math.inf < scale[0] < scale[1] < math.inf:
        raise click.BadParameter("give the informal end, then the higher, formal one")
    return scale


scale_option = click.option(
    "--scale",
    type=(float, float),
    metavar="LOW HIGH",
    callback=_ordered,
    help="The ends of the rating scale.  [default: the narrowest usual one that fits]",
)
