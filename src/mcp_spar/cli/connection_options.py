"""What the commands that wait on a server share on the command line."""

from collections.abc import Callable

import click

from mcp_spar.base.errors import InputError
from mcp_spar.cli.parsing import F
from mcp_spar.host_configs.model import BEARER_VARIABLE

bearer_option = click.option(
    "--bearer",
    "--bearer-token",
    "bearer",
    metavar="TOKEN",
    help=f"A bearer token; or set {BEARER_VARIABLE}.",
)
header_option = click.option(
    "-H",
    "--header",
    "headers",
    multiple=True,
    metavar="'NAME: VALUE'",
    help="Add an HTTP header; repeatable.",
)


class WithServerCommand(click.Command):
    """Gives the words after `--` as the parameter `words`, whatever came before them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["words"] = args[cut + 1 :]
        if args[cut + 1 : cut + 2] == [""]:
            raise InputError("The server's command is empty. Check the variable that it came from.")
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


def positive_seconds(ctx: click.Context, option: click.Parameter, seconds: float) -> float:
    if not 0 < seconds < float("inf"):  # Click's own range lets `nan` through.
        raise click.BadParameter("give a number of seconds above 0.")
    return seconds


def timeout_option(default: float, meaning: str) -> Callable[[F], F]:
    return click.option(
        "--timeout",
        type=float,
        default=default,
        callback=positive_seconds,
        metavar="SECONDS",
        help=f"{meaning} {default:g} by default.",
    )
