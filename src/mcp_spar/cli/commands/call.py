import click

from mcp_spar.base.errors import InputError
from mcp_spar.call import script
from mcp_spar.call.caller import CallRunner
from mcp_spar.call.screen import Screen
from mcp_spar.cli import server_options as naming
from mcp_spar.cli.connection_options import timeout_option
from mcp_spar.cli.parsing import WithServerCommand, with_options
from mcp_spar.cli.server_options import ServerOptions
from mcp_spar.mcp_client.connection import DEFAULT_TIMEOUT
from mcp_spar.mcp_client.connector import ERAS
from mcp_spar.process.signals import run_until_signal
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import REVISIONS


class CallOptions(ServerOptions):
    positional: tuple[str, ...]
    arguments: str | None
    resource: str | None
    prompt: str | None
    elicit: str | None
    script: str | None
    transcript: bool
    as_json: bool
    revision: str | None
    timeout: float


@click.command("call", cls=WithServerCommand)
@click.argument("positional", nargs=-1, metavar="[TOOL [JSON]]")
@naming.server_options
@naming.sign_in_options
@naming.arguments_option("The arguments, in place of JSON.")
@click.option("--resource", metavar="URI", help="Read this resource.")
@click.option("--prompt", metavar="NAME", help="Get this prompt, with JSON as its arguments.")
@click.option(
    "--elicit", metavar="JSON", help="Answer a form with these fields, or with decline or cancel."
)
@click.option("--script", metavar="FILE", help="Send each line of FILE (- is stdin) in turn.")
@click.option("--transcript", is_flag=True, help="Show both directions, with credentials masked.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON; for a script, one line a step.")
@click.option(
    "--revision",
    type=click.Choice([*REVISIONS, *ERAS]),
    metavar="REV",
    help=f"Speak only this revision or era: {', '.join([*REVISIONS, *ERAS])}.",
)
@timeout_option(DEFAULT_TIMEOUT, "The limit for connecting, and for each request.")
@click.option(
    "--transport",
    type=click.Choice(["http", "sse"]),
    help="Use only Streamable HTTP, or only the old HTTP+SSE.",
)
@with_options(CallOptions)
def command(options: CallOptions) -> int:
    """Send requests to an MCP server, and show its answers.

    With no TOOL, it lists what the server offers. JSON is the arguments; @FILE reads them from a
    file, and - from stdin. A bare URL works as --url. The exit status is 1 if any request failed.

    \b
    Examples:
      mcp-spar call -- mcp-spar serve --toolset workbench
      mcp-spar call get_task '{"id": "T-101"}' -- mcp-spar serve --toolset workbench
      mcp-spar call --url http://127.0.0.1:8765/mcp --transcript
      mcp-spar call --config .mcp.json --server notes --script steps.txt

    \b
    A script has one step a line:
      list                     call TOOL [JSON]     raw TEXT
      METHOD [JSON]            read URI             wait SECONDS
      {"method": "ping"}       prompt NAME [JSON]   # a comment
    """
    options = _with_bare_url(options)
    target = naming.target_from(options)
    steps, form_answer = _steps(options), _form_answer(options.elicit)
    target = run_until_signal(naming.signed_in(target, options))
    screen = Screen(target, as_json=options.as_json, transcript=options.transcript)
    caller = CallRunner(screen, scripted=options.script is not None, form_answer=form_answer)
    went_well = run_until_signal(caller.run(target, steps, options.revision, options.timeout))
    return 0 if went_well else 1


def _form_answer(text: str | None) -> Json | None:
    if text is None:
        return None
    if text in ("decline", "cancel"):
        return {"action": text}
    return {"action": "accept", "content": naming.arguments_from(text, "The value of --elicit")}


def _with_bare_url(options: CallOptions) -> CallOptions:
    """As with curl, a URL needs no option."""
    urls = [word for word in options.positional if word.startswith(("http://", "https://"))]
    if len(urls) != 1 or naming.names_a_server(options):
        return options
    rest = [word for word in options.positional if word not in urls]
    return options.but(url=urls[0], positional=tuple(rest))


def _steps(options: CallOptions) -> list[script.CallStep]:
    positional = list(options.positional)
    chosen = [
        f"--{name}"
        for name in ("resource", "prompt", "script")
        if getattr(options, name) is not None
    ]
    tool = positional.pop(0) if positional and options.prompt is None else None
    if len(chosen) + (tool is not None) > 1:
        names = " and ".join(chosen + (["a tool"] if tool is not None else []))
        raise InputError(f"Give only one of {names}. A --script can send several requests.")
    if len(positional) > 1:
        raise InputError("Too many words. Quote the JSON, and put -- before the server's command.")
    if tool is not None and tool.lstrip().startswith("{"):
        raise InputError("Name the tool before its JSON arguments.")
    if options.arguments is not None and (positional or (tool or options.prompt) is None):
        raise InputError("--arguments is for a tool or a prompt, in place of its JSON.")
    arguments = naming.arguments_from(positional[0] if positional else options.arguments)
    if options.script is not None:
        source = "stdin" if options.script == "-" else options.script
        return script.parse_script(naming.read_input(options.script), source)
    if options.resource is not None:
        return [script.resource_step(options.resource)]
    if options.prompt is not None:
        return [script.prompt_step(options.prompt, arguments)]
    return [script.CallStep("list") if tool is None else script.tool_step(tool, arguments)]
