import os
import shutil
import sys
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

import click

from mcp_spar.app_server import fixture, report
from mcp_spar.app_server.judge import problems_in
from mcp_spar.app_server.session import AppServer, converse
from mcp_spar.base.errors import InputError
from mcp_spar.call.screen import Screen
from mcp_spar.call.script import json_object
from mcp_spar.cli.connection_options import timeout_option
from mcp_spar.cli.parsing import WithServerCommand, refuse_typed
from mcp_spar.mcp_client.target import HttpTarget, StdioTarget, Target
from mcp_spar.process.signals import run_until_signal
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.toolsets.registry import build_toolsets, with_absolute_path

DEFAULT_PROMPT = "What is on the task list?"
_DEFAULT_TOOLSET, _DEFAULT_TOOL = "workbench", "list_tasks"


@click.command(
    "app-server", short_help="Run one turn over Codex's app-server protocol.", cls=WithServerCommand
)
@click.argument("prompt", required=False)
@click.option("--status", is_flag=True, help="Show what Codex finds on the server; run no turn.")
@click.option(
    "--fixture",
    type=click.Choice(list(fixture.FIXTURES)),
    metavar="NAME",
    help=f"Talk to a stand-in: {', '.join(fixture.FIXTURES)}.",
)
@click.option("--client", metavar="codex", help="Talk to Codex; also codex@VERSION or codex=PATH.")
@click.option("--toolset", metavar="NAME", help="Give Codex this toolset, not the workbench.")
@click.option("--url", metavar="URL", help="Give Codex this server. Or put a command after --.")
@click.option("--call", "tool", metavar="TOOL", help="The tool that the scripted model calls.")
@click.option("--arguments", metavar="JSON", help="The arguments of that call.")
@click.option("--transcript", is_flag=True, help="Show both directions.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@timeout_option(60, "The limit for the whole conversation.")
def command(**given: Any) -> int:
    """Run one turn over Codex's app-server protocol, which is not MCP.

    It exits 0 only if the requested turn completed with message text, all of stdout was well
    formed, and the process ended cleanly. It declines every approval request. Codex runs in a
    temporary home with a scripted model, so it needs no account.

    \b
    Examples:
      mcp-spar app-server --fixture approval "Tidy up"
      mcp-spar app-server --client codex --status
      mcp-spar app-server --client codex --call get_task --arguments '{"id": "T-101"}' "Show it"
      mcp-spar app-server --client codex --status -- python my_server.py
    """
    if (given["fixture"] is None) == (given["client"] is None):
        raise InputError("Give one of --fixture NAME and --client codex.")
    if given["status"] and (given["prompt"], given["tool"], given["arguments"]) != (None,) * 3:
        raise InputError("--status runs no turn, so it takes no prompt and no --call.")
    if given["prompt"] is not None and not given["prompt"].strip():
        raise InputError("The prompt is empty. Give some text, or leave it out.")
    return run_until_signal(_run(given))


async def _run(given: dict[str, Any]) -> int:
    # The screen masks the secrets that it finds in the MCP server's address.
    server: Target = HttpTarget(given["url"]) if given["url"] else StdioTarget(given["words"])
    screen = Screen(server, as_json=given["as_json"], transcript=given["transcript"])
    prompt = None if given["status"] else given["prompt"] or DEFAULT_PROMPT
    async with _fixture(given) if given["fixture"] else _codex(given) as peer:
        if not screen.as_json:
            screen.heading(peer.label)
        observer = screen.traffic if screen.transcript else None
        account = await converse(peer, prompt, given["timeout"], observer)
    problems = problems_in(account)
    if screen.as_json:
        screen.data(screen.mask.value(report.as_json(peer, account, problems)))
    else:
        report.show(screen, account, problems)
    return 1 if problems else 0


def _fixture(given: dict[str, Any]) -> AbstractAsyncContextManager[AppServer]:
    reason = "is for --client codex; a fixture has no MCP server."
    refuse_typed(("toolset", "url", "tool", "arguments"), reason)
    if given["words"]:
        raise InputError(f"A server's command {reason}")
    name = given["fixture"]
    target = StdioTarget([sys.executable, "-I", fixture.__file__, name])
    label = f"Fixture {name!r}, not Codex: it {fixture.FIXTURES[name]}"
    return nullcontext(AppServer(label, target, is_fixture=True))


def _codex(given: dict[str, Any]) -> AbstractAsyncContextManager[AppServer]:
    from mcp_spar.app_server.codex import find_codex, real_codex

    codex = find_codex(given["client"])
    name, entry = _server_entry(given)
    tool = given["tool"] or (_DEFAULT_TOOL if name == _DEFAULT_TOOLSET else None)
    if tool is None and given["arguments"] is not None:
        raise InputError("--arguments needs a tool. Name it with --call.")
    arguments = json_object(given["arguments"] or "{}")
    if not codex.is_installed():
        click.echo(f"Installing Codex {codex.version}; this happens once.", err=True)
    return real_codex(codex, name, entry, tool, arguments)


def _server_entry(given: dict[str, Any]) -> tuple[str, Json]:
    """The MCP server's name, and its table in Codex's config."""
    if sum(bool(given[key]) for key in ("toolset", "url", "words")) > 1:
        raise InputError("Give Codex one server: --toolset, --url, or a command after --.")
    if given["url"]:
        return "server", {"url": given["url"]}
    name, words = "server", given["words"]
    if not words:
        toolset = given["toolset"] or _DEFAULT_TOOLSET
        build_toolsets([toolset], {})  # A wrong name is the user's mistake, not Codex's finding.
        name = toolset if toolset == _DEFAULT_TOOLSET else name
        words = [sys.executable, "-m", "mcp_spar", "serve"]
        words += ["--toolset", with_absolute_path(toolset)]
    program = shutil.which(words[0])
    return name, {
        "command": os.path.abspath(program) if program else words[0],
        "args": words[1:],
        "cwd": os.getcwd(),
        "env": {key: os.environ[key] for key in ("PATH", "PYTHONPATH") if key in os.environ},
    }
