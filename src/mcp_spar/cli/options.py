"""Options that `serve` and `run` share."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from mcp_spar.errors import InputError
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.scenarios.shaping import FAILURE_POINTS, Shaping

F = TypeVar("F", bound=Callable[..., Any])

_SHAPING = (
    click.option(
        "--revision",
        "revisions",
        multiple=True,
        type=click.Choice(list(REVISIONS)),
        metavar="REV",
        help=f"Speak only this revision; repeatable. One of {', '.join(REVISIONS)}.",
    ),
    click.option("--at", type=click.Choice(FAILURE_POINTS), help="Move the failure point."),
    click.option("--init-ok", is_flag=True, help="The same as --at discovery."),
    click.option(
        "--error-body",
        type=click.Choice(["plain", "jsonrpc"]),
        help="Send an HTTP error's body as plain JSON (the default) or as a JSON-RPC error.",
    ),
    click.option(
        "--toolset",
        "toolsets",
        multiple=True,
        metavar="NAME",
        help="Serve this toolset in place of hello; repeatable. Yours is FILE.py:NAME.",
    ),
    click.option(
        "--option",
        "toolset_options",
        multiple=True,
        metavar="KEY=VALUE",
        help="A setting for a toolset; repeatable.",
    ),
)


def shaping_options(function: F) -> F:
    for option in reversed(_SHAPING):
        function = option(function)
    return function


def shaping_from(given: dict[str, Any]) -> Shaping:
    at = given["at"]
    if given["init_ok"]:
        if at not in (None, "discovery"):
            raise InputError(f"--init-ok means --at discovery, not --at {at}. Give one of them.")
        at = "discovery"
    return Shaping(
        revisions=given["revisions"],
        at=at,
        error_body=given["error_body"],
        toolsets=given["toolsets"],
    )


def pairs_from(words: Sequence[str], flag: str = "--option") -> dict[str, str]:
    for word in words:
        if "=" not in word:
            raise InputError(f"{flag} {word}: write it as KEY=VALUE.")
    return dict(word.split("=", 1) for word in words)
