import os
import shutil
import sys
from contextlib import AbstractAsyncContextManager, nullcontext

import click

from mcp_spar.base.errors import InputError
from mcp_spar.call.screen import Screen
from mcp_spar.call.script import json_object
from mcp_spar.cli.connection_options import timeout_option
from mcp_spar.cli.parsing import Options, WithServerCommand, refuse_typed, with_options
from mcp_spar.labs.app_server import fixture, report
from mcp_spar.labs.app_server.judge import problems_in
from mcp_spar.labs.app_server.session import AppServer, converse
from mcp_spar.process.signals import run_until_signal
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.target import HttpTarget, StdioTarget, Target
from mcp_spar.toolsets.registry import build_toolsets, with_absolute_path

DEFAULT_PROMPT = "What is on the task list?"
_DEFAULT_TOOLSET, _DEFAULT_TOOL = "workbench", "list_tasks"


class AppServerOptions(Options):
    prompt: str | None
    status: bool
    fixture: str | None
    client: str | None
    toolset: str | None
    url: str | None
    tool: str | None
    arguments: str | None
    transcript: bool
    as_json: bool
    timeout: float
    words: tuple[str, ...]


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
@with_options(AppServerOptions)
def command(options: AppServerOptions) -> int:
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
    if (options.fixture is None) == (options.client is None):
        raise InputError("Give one of --fixture NAME and --client codex.")
    if options.status and (options.prompt, options.tool, options.arguments) != (None,) * 3:
        raise InputError("--status runs no turn, so it takes no prompt and no --call.")
    if options.prompt is not None and not options.prompt.strip():
        raise InputError("The prompt is empty. Give some text, or leave it out.")
    return run_until_signal(_run(options))


async def _run(options: AppServerOptions) -> int:
    # The screen masks the secrets that it finds in the MCP server's address.
    server: Target = HttpTarget(options.url) if options.url else StdioTarget(options.words)
    screen = Screen(server, as_json=options.as_json, transcript=options.transcript)
    prompt = None if options.status else options.prompt or DEFAULT_PROMPT
    async with _fixture(options) if options.fixture else _codex(options) as peer:
        if not screen.as_json:
            screen.heading(peer.label)
        observer = screen.traffic if screen.transcript else None
        account = await converse(peer, prompt, options.timeout, observer)
    problems = problems_in(account)
    if screen.as_json:
        screen.data(screen.mask.value(report.as_json(peer, account, problems)))
    else:
        report.show(screen, account, problems)
    return 1 if problems else 0


def _fixture(options: AppServerOptions) -> AbstractAsyncContextManager[AppServer]:
    reason = "is for --client codex; a fixture has no MCP server."
    refuse_typed(("toolset", "url", "tool", "arguments"), reason)
    if options.words:
        raise InputError(f"A server's command {reason}")
    name = options.fixture or ""
    target = StdioTarget([sys.executable, "-I", fixture.__file__, name])
    label = f"Fixture {name!r}, not Codex: it {fixture.FIXTURES[name]}"
    return nullcontext(AppServer(label, target, is_fixture=True))


def _codex(options: AppServerOptions) -> AbstractAsyncContextManager[AppServer]:
    from mcp_spar.labs.app_server.codex import find_codex, real_codex

    codex = find_codex(options.client or "")
    name, entry = _server_entry(options)
    tool = options.tool or (_DEFAULT_TOOL if name == _DEFAULT_TOOLSET else None)
    if tool is None and options.arguments is not None:
        raise InputError("--arguments needs a tool. Name it with --call.")
    arguments = json_object(options.arguments or "{}")
    if not codex.is_installed():
        click.echo(f"Installing Codex {codex.version}; this happens once.", err=True)
    return real_codex(codex, name, entry, tool, arguments)


def _server_entry(options: AppServerOptions) -> tuple[str, Json]:
    """The MCP server's name, and its table in Codex's config."""
    if sum(bool(getattr(options, key)) for key in ("toolset", "url", "words")) > 1:
        raise InputError("Give Codex one server: --toolset, --url, or a command after --.")
    if options.url:
        return "server", {"url": options.url}
    name, words = "server", list(options.words)
    if not words:
        toolset = options.toolset or _DEFAULT_TOOLSET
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
