"""What the commands that wait on a server share on the command line."""

import math
from collections.abc import Callable
from typing import Any

import click

from mcp_spar.cli.parsing import F, repeatable
from mcp_spar.host_configs.model import BEARER_VARIABLE
from mcp_spar.mcp_client.trust import use_ca_file

bearer_option = click.option(
    "--bearer",
    metavar="TOKEN",
    help=f"A bearer token; or set {BEARER_VARIABLE}.",
)
header_option = repeatable(
    "-H --header", "headers", "'NAME: VALUE'", "Add an HTTP header; repeatable."
)


def _trust(ctx: click.Context, option: click.Parameter, path: str | None) -> str | None:
    use_ca_file(path)
    return path


ca_file_option = click.option(
    "--ca-file", metavar="FILE", callback=_trust, help="Also trust this certificate authority."
)


def positive_seconds(ctx: click.Context, option: click.Parameter, seconds: Any) -> Any:
    if seconds is not None and not 0 < seconds < math.inf:  # Click's own range lets `nan` through.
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
