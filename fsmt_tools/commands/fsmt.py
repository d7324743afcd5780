"""`fsmt`: list and run the commands of every installed package."""

from functools import cached_property
from importlib.metadata import EntryPoint
from typing import Any

import click
from click.shell_completion import get_completion_class

from fsmt_tools import registry
from fsmt_tools.commands.base import SETTINGS, Command
from fsmt_tools.errors import FsmtError


class Toolbox(click.Group):
    @cached_property
    def entries(self) -> dict[str, EntryPoint]:
        return registry.discover("fsmt.commands")

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.entries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.entries:
            return None
        try:
            return registry.load(self.entries[cmd_name], click.Command)
        except FsmtError as error:
            return _broken(cmd_name, error)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.entries), default=0)
        rows = [
            (f"{name:{width}}  {registry.owner(entry)}", command.get_short_help_str(80))
            for name, entry in self.entries.items()
            if (command := self.get_command(ctx, name))
        ]
        with formatter.section("Commands, and the packages that own them"):
            formatter.write_dl(rows, col_max=50)


def _broken(name: str, error: FsmtError) -> click.Command:
    """A stand-in that reports the fault when it is run, whatever its arguments."""

    def fail(**_: Any) -> None:
        raise error

    command = Command(
        name,
        callback=fail,
        params=[click.Argument(["arguments"], nargs=-1)],
        short_help="Broken: run it to see why.",
        add_help_option=False,
    )
    command.ignore_unknown_options = True
    return command


@click.group(cls=Toolbox, context_settings=SETTINGS, invoke_without_command=True)
@click.version_option(package_name="fsmt-tools")
@click.option(
    "--completion",
    type=click.Choice(["bash", "zsh", "fish"]),
    help='Print a completion script: eval "$(fsmt --completion bash)".',
)
@click.pass_context
def fsmt(context: click.Context, completion: str | None) -> None:
    """Measure and control formality in machine translation.

    `fsmt NAME` and `fsmt-NAME` are the same command.
    """
    if completion and (shell := get_completion_class(completion)):
        click.echo(shell(fsmt, {}, "fsmt", "_FSMT_COMPLETE").source())
    elif context.invoked_subcommand is None:
        click.echo(context.get_help())
