"""The commands and their flags are a promise: this fails when one goes, or comes unrecorded."""

import json
import re

import click
import pytest

from mcp_spar.cli import cli
from tests.support.command import ROOT

PINNED = ROOT / "tests/fixtures/commands.json"


def commands(group=cli, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield prefix + name, command
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")


def described(parameter):
    """Each spelling, with what it takes: `--at connection|discovery|call`, `--client VALUE...`."""
    repeats = "..." if parameter.multiple or parameter.nargs == -1 else ""
    if isinstance(parameter, click.Argument):
        return [f"{parameter.name.upper()}{repeats}"]
    takes = "|".join(getattr(parameter.type, "choices", ["VALUE"]))
    takes = "" if parameter.is_flag else f" {takes}{repeats}"
    return [flag + takes for flag in (*parameter.opts, *parameter.secondary_opts)]


def surface():
    return {
        name: [
            words
            for p in command.params
            if not getattr(p, "hidden", False)
            for words in described(p)
        ]
        for name, command in commands()
    }


def test_the_commands_and_flags_are_the_pinned_ones():
    assert surface() == json.loads(PINNED.read_text())


@pytest.mark.parametrize(("name", "command"), [("", cli), *commands()])
def test_every_help_has_an_example(name, command):
    text = command.get_help(click.Context(command, terminal_width=80))
    assert re.search(rf"Examples?:\n.*mcp-spar {name}", text)


def test_no_summary_in_the_list_of_commands_is_cut():
    assert "..." not in cli.get_help(click.Context(cli, terminal_width=78)).split("Commands:")[1]
