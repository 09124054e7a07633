"""Building blocks for the commands' parameters."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def option_group(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator that adds all these options, in this order."""

    def add(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return add


def was_typed(name: str) -> bool:
    """Whether the user gave this parameter of the running command."""
    source = click.get_current_context().get_parameter_source(name)
    return source is click.core.ParameterSource.COMMANDLINE


def say(line: str) -> None:
    """Prints a line that is not the command's output."""
    click.echo(line, err=True)
