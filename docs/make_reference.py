"""Print the command reference, which is every command's and verb's `--help`."""

import click

from fsmt_tools import registry
from fsmt_tools.commands.base import SETTINGS, Command


def section(name: str, command: Command) -> None:
    context = click.Context(command, info_name=name, terminal_width=100, **SETTINGS)  # type: ignore[arg-type]
    print(f"\n## {name}\n\n```text\n{command.get_help(context)}\n```")
    for verb_name, verb in command.verbs.items():
        section(f"{name} {verb_name}", verb)


if __name__ == "__main__":
    print("# Commands\n\nGenerated from `--help` by `make docs`. `fsmt NAME` is `fsmt-NAME`.")
    for name, entry in registry.discover("fsmt.commands").items():
        if registry.owner(entry) == "fsmt-tools":
            section(f"fsmt-{name}", registry.load(entry, Command))
