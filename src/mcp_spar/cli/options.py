"""Options that `serve` shares with `run` and `probe`."""

import click

from mcp_spar.base.errors import InputError
from mcp_spar.cli.parsing import Options, once, option_group, repeatable
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.scenarios.shaping import FAILURE_POINTS, Shaping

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
    once(
        "--tool", "tool", "NAME", "Aim the scenario at this tool of the upstream or of --toolset."
    ),
)


class ShapingOptions(Options):
    revisions: tuple[str, ...]
    at: str | None
    init_ok: bool
    error_body: str | None
    toolsets: tuple[str, ...]
    toolset_options: tuple[str, ...]
    simulator_url: str | None
    tool: str | None
    arguments: str | None = None


def shaping_from(options: ShapingOptions) -> Shaping:
    at = options.at
    if options.init_ok:
        if at not in (None, "discovery"):
            raise InputError(f"--init-ok means --at discovery, not --at {at}. Give one of them.")
        at = "discovery"
    return Shaping(
        revisions=options.revisions,
        at=at,
        error_body=options.error_body,
        toolsets=options.toolsets,
        tool=options.tool if options.toolsets else None,
        tool_arguments=tool_arguments_from(options) if options.toolsets else {},
    )


def toolset_options_from(options: ShapingOptions) -> dict[str, str]:
    for word in options.toolset_options:
        if "=" not in word:
            raise InputError(f"--option {word}: write it as KEY=VALUE.")
    settings = dict(word.split("=", 1) for word in options.toolset_options)
    if options.simulator_url is not None:
        settings["simulator-url"] = options.simulator_url
    return settings


def tool_arguments_from(options: ShapingOptions) -> Json:
    if options.arguments is None:
        return {}
    if options.tool is None:
        raise InputError("--arguments needs a tool to call. Add --tool NAME.")
    from mcp_spar.cli.server_options import arguments_from

    return arguments_from(options.arguments, "The --arguments")
