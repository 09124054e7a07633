import os
import sys
from typing import Any

import click
from msgspec.structs import replace

from mcp_spar.base import files
from mcp_spar.base.errors import InputError
from mcp_spar.call import script
from mcp_spar.call.caller import CallRunner
from mcp_spar.call.screen import Screen
from mcp_spar.cli.connection_options import bearer_option, header_option, timeout_option
from mcp_spar.cli.parsing import WithServerCommand, refuse_typed
from mcp_spar.host_configs.model import BEARER_VARIABLE
from mcp_spar.mcp_client.connection import DEFAULT_TIMEOUT
from mcp_spar.mcp_client.connector import ERAS
from mcp_spar.mcp_client.target import HttpTarget, StdioTarget, Target
from mcp_spar.process.signals import run_until_signal
from mcp_spar.protocol.revisions import REVISIONS


@click.command("call", cls=WithServerCommand)
@click.argument("positional", nargs=-1, metavar="[TOOL [JSON]]")
@click.option("--url", metavar="URL", help="The server's HTTP endpoint. A bare URL works too.")
@click.option("--server", metavar="NAME", help="A server from a host's config file.")
@click.option("--config", metavar="FILE", help="That config file. By default it is looked for.")
@click.option("--host", metavar="HOST", help="The host that the config file is for.")
@click.option("--resource", metavar="URI", help="Read this resource.")
@click.option("--prompt", metavar="NAME", help="Get this prompt, with JSON as its arguments.")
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
@header_option
@bearer_option
@click.option(
    "--transport",
    type=click.Choice(["http", "sse"]),
    help="Use only Streamable HTTP, or only the old HTTP+SSE.",
)
def command(**given: Any) -> int:
    """Send requests to an MCP server, and show its answers.

    With no TOOL, it lists what the server offers. JSON is the arguments; @FILE reads them from a
    file, and - from stdin. The exit status is 1 if any request failed.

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
    given = _with_bare_url(given)
    target = _with_http_options(_target(given), given)
    steps = _steps(given)
    screen = Screen(target, as_json=given["as_json"], transcript=given["transcript"])
    caller = CallRunner(screen, scripted=given["script"] is not None)
    went_well = run_until_signal(caller.run(target, steps, given["revision"], given["timeout"]))
    return 0 if went_well else 1


def _with_bare_url(given: dict[str, Any]) -> dict[str, Any]:
    """As with curl, a URL needs no option."""
    urls = [word for word in given["positional"] if word.startswith(("http://", "https://"))]
    if len(urls) != 1 or any(given[key] for key in ("url", "words", "server", "config")):
        return given
    rest = [word for word in given["positional"] if word not in urls]
    return {**given, "url": urls[0], "positional": rest}


def _target(given: dict[str, Any]) -> Target:
    by_name = given["server"] is not None or given["config"] is not None
    if (given["url"] is not None) + bool(given["words"]) + by_name != 1:
        raise InputError(
            "Name one server: --url URL, or --server NAME from a config file, "
            "or its command after --, as in `mcp-spar call -- python server.py`."
        )
    if by_name:
        from mcp_spar.call.named import file_with, named_target

        file, host = given["config"], given["host"]
        if file is None:
            file, host = file_with(given["server"], host)
            click.echo(f"Using {file}.", err=True)
        return named_target(file, given["server"], host)
    if given["host"] is not None:
        raise InputError("--host says whose config file to read. Add --server NAME, or drop it.")
    if given["url"] is not None:
        return HttpTarget(given["url"])
    return StdioTarget(
        given["words"], {k: v for k, v in os.environ.items() if k != BEARER_VARIABLE}
    )


def _with_http_options(target: Target, given: dict[str, Any]) -> Target:
    if isinstance(target, StdioTarget):
        reason = "is for HTTP, and this server is a command. Drop it."
        refuse_typed(("headers", "bearer", "transport"), reason)
        return target
    headers = {name.lower(): (name, value) for name, value in target.headers.items()}
    for header in given["headers"]:
        name, colon, value = header.partition(":")
        if not colon:
            raise InputError("Write a --header as 'Name: value', in quotes.")
        headers[name.strip().lower()] = (name.strip(), value.strip())
    bearer = given["bearer"]
    # The variable is not sent to a server that only a config file names.
    if bearer is None and given["url"] is not None and "authorization" not in headers:
        bearer = os.environ.get(BEARER_VARIABLE) or None
    if bearer is not None and not (bearer := bearer.strip().removeprefix("Bearer ")):
        raise InputError("The bearer token is empty. Check the variable that it came from.")
    transport = given["transport"] or target.transport
    return replace(target, headers=dict(headers.values()), bearer=bearer, transport=transport)


def _steps(given: dict[str, Any]) -> list[script.CallStep]:
    positional = list(given["positional"])
    chosen = [f"--{name}" for name in ("resource", "prompt", "script") if given[name] is not None]
    tool = positional.pop(0) if positional and given["prompt"] is None else None
    if len(chosen) + (tool is not None) > 1:
        names = " and ".join(chosen + ["a tool"] * (tool is not None))
        raise InputError(f"Give only one of {names}. A --script can send several requests.")
    if len(positional) > 1:
        raise InputError("Too many words. Quote the JSON, and put -- before the server's command.")
    if tool is not None and tool.lstrip().startswith("{"):
        raise InputError("Name the tool before its JSON arguments.")
    arguments = None
    if positional:
        [text] = positional
        from_file = text == "-" or text.startswith("@")
        arguments = script.json_object(_read(text.removeprefix("@")) if from_file else text)
    if given["script"] is not None:
        source = "stdin" if given["script"] == "-" else given["script"]
        return script.parse_script(_read(given["script"]), source)
    if given["resource"] is not None:
        return [script.resource_step(given["resource"])]
    if given["prompt"] is not None:
        return [script.prompt_step(given["prompt"], arguments)]
    return [script.CallStep("list") if tool is None else script.tool_step(tool, arguments)]


def _read(path: str) -> str:
    if path != "-":
        return files.read_text(path)
    data = sys.stdin.buffer.read()
    try:
        return data.decode(files.detect_encoding(data)).replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise InputError("stdin is not valid UTF-8. Convert it first.") from None
