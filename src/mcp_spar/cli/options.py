"""Options that `serve` shares with `run` and `probe`."""

from typing import Any

import click
import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.cli.parsing import once, option_group, refuse_typed, repeatable
from mcp_spar.protocol.jsonrpc import Json, decode
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.scenarios.shaping import FAILURE_POINTS, Shaping
from mcp_spar.server.proxy.upstream import Upstream

revision_option = click.option(
    "--revision",
    "revisions",
    multiple=True,
    type=click.Choice(list(REVISIONS)),
    metavar="REV",
    help=f"Speak only this revision; repeatable. One of {', '.join(REVISIONS)}.",
)
origin_option = repeatable(
    "--allow-origin", "allow_origins", "ORIGIN", "Accept this Origin too; repeatable."
)

shaping_options = option_group(
    revision_option,
    click.option(
        "--at",
        type=click.Choice(FAILURE_POINTS),
        help="Fail every request (connection), all after the handshake (discovery), or only "
        "tool calls (call).",
    ),
    click.option("--init-ok", is_flag=True, help="The same as --at discovery."),
    click.option(
        "--error-body",
        type=click.Choice(["plain", "jsonrpc"]),
        help="Send an HTTP error's body as plain JSON (the default) or as a JSON-RPC error.",
    ),
    repeatable(
        "--toolset",
        "toolsets",
        "NAME",
        "Serve this toolset, not the hello tools; repeatable. Yours is FILE.py[:NAME].",
    ),
    repeatable("--option", "toolset_options", "KEY=VALUE", "A setting for a toolset; repeatable."),
    click.option("--simulator-url", metavar="URL", help="The backend of the ops toolset."),
    click.option(
        "--upstream",
        metavar="URL",
        help="Put the faults in front of this real server. For a stdio one, end with -- COMMAND.",
    ),
    repeatable(
        "--upstream-header",
        "upstream_headers",
        "'NAME: VALUE'",
        "Add this header for the upstream; repeatable. ${VARIABLE} is filled in.",
    ),
    once(
        "--tool", "tool", "NAME", "Aim the scenario at this tool of the upstream or of --toolset."
    ),
)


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
        tool=given["tool"] if given["toolsets"] else None,
        tool_arguments=_arguments_from(given) if given["toolsets"] else {},
    )


def toolset_options_from(given: dict[str, Any]) -> dict[str, str]:
    for word in given["toolset_options"]:
        if "=" not in word:
            raise InputError(f"--option {word}: write it as KEY=VALUE.")
    options = dict(word.split("=", 1) for word in given["toolset_options"])
    if given["simulator_url"] is not None:
        options["simulator-url"] = given["simulator_url"]
    return options


def upstream_from(given: dict[str, Any]) -> Upstream | None:
    if file := given.get("upstream_file"):
        return msgspec.convert(decode(file.read()), Upstream)
    url, command = given["upstream"], given.get("words", ())
    if url is not None and command:
        raise InputError("--upstream and -- COMMAND each name an upstream. Give one of them.")
    if url is None and not command:
        advice = "is for an upstream. Add --upstream URL or -- COMMAND"
        refuse_typed(["upstream_headers"], f"{advice}.")
        if not given["toolsets"]:
            refuse_typed(["tool", "arguments"], f"{advice}, or for a tool of your own, --toolset.")
        return None
    return Upstream(
        url=url,
        command=command,
        headers=given["upstream_headers"],
        tool=given["tool"],
        tool_arguments=_arguments_from(given),
    )


def _arguments_from(given: dict[str, Any]) -> Json:
    if given.get("arguments") is None:
        return {}
    if given["tool"] is None:
        raise InputError("--arguments needs a tool to call. Add --tool NAME.")
    from mcp_spar.cli.server_options import arguments_from

    return arguments_from(given["arguments"], "The --arguments")
