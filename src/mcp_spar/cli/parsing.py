"""Building blocks for the commands' parameters."""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self, TypeVar

import click

from mcp_spar.base.errors import InputError
from mcp_spar.base.text import printable

F = TypeVar("F", bound=Callable[..., Any])
PORT = click.IntRange(0, 65535)
PATH = click.Path(path_type=Path)


class Options(SimpleNamespace):
    """A command's parsed parameters. A subclass declares the type of each."""

    def but(self, **changes: object) -> Self:
        return type(self)(**vars(self) | changes)


OptionsT = TypeVar("OptionsT", bound=Options)


def with_options(kind: type[OptionsT]) -> Callable[[Callable[[OptionsT], Any]], Callable[..., Any]]:
    """Gives a command its parameters as one value of this type."""
    return lambda command: wraps(command)(lambda **values: command(kind(**values)))


class WithServerCommand(click.Command):
    """Gives the words after `--` as the parameter `words`, so that none is read as an argument."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        if args[end : end + 2] in (["--"], ["--", ""]) and not ctx.resilient_parsing:
            raise InputError("The server's command is empty. Give the command after --.")
        try:
            rest = super().parse_args(ctx, args[:end])
        except click.UsageError as error:
            if "extra argument" in error.message and end == len(args):
                advice = "A server's command goes after --."
                raise click.UsageError(f"{error.message}. {advice}", ctx) from None
            raise
        ctx.params["words"] = tuple(args[end + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


def option_group(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator that adds all these options, in this order."""

    def add(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return add


def repeatable(flag: str, name: str, metavar: str, help: str) -> Callable[[F], F]:
    return click.option(*flag.split(), name, multiple=True, metavar=metavar, help=help)


class _SingleOption(click.Option):
    """Click alone would keep the last of several values, and drop the others in silence."""

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        parser.add_option(obj=self, opts=self.opts, dest=self.name, action="append")

    def handle_parse_result(
        self, ctx: click.Context, opts: Mapping[str, Any], args: list[str]
    ) -> tuple[Any, list[str]]:
        if isinstance(values := opts.get(self.name or ""), list):
            if len(set(values)) > 1:
                advice = (
                    " `mcp-spar check` takes several, as --call." if self.name == "tool" else ""
                )
                raise InputError(f"{self.opts[0]} is given {len(values)} times. Give one.{advice}")
            opts = {**opts, self.name or "": values[0]}
        return super().handle_parse_result(ctx, opts, args)


def once(flag: str, name: str, metavar: str, help: str) -> Callable[[F], F]:
    return click.option(flag, name, cls=_SingleOption, metavar=metavar, help=help)


def flag_of(name: str) -> str:
    """How the user writes this parameter of the running command."""
    option = next(p for p in click.get_current_context().command.params if p.name == name)
    return next(flag for flag in option.opts if flag.startswith("--"))


def refuse_typed(names: Iterable[str], reason: str) -> None:
    """Raises an error that names the first of these options that the user gave."""
    for name in filter(was_typed, names):
        raise InputError(f"{flag_of(name)} {reason}")


def was_typed(name: str) -> bool:
    """Whether the user gave this parameter of the running command."""
    source = click.get_current_context().get_parameter_source(name)
    return source is click.core.ParameterSource.COMMANDLINE


def say(line: str) -> None:
    """Prints a line that is not the command's output. It may quote another program safely."""
    click.echo(printable(line.replace("\r\n", "\n")), err=True)
