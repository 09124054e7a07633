"""The one way to name a server, its credentials and a call's arguments on the command line."""

import os
import sys
from collections.abc import Callable
from typing import Any

import click
from msgspec.structs import replace

from mcp_spar.base import files, system
from mcp_spar.base.errors import InputError
from mcp_spar.call.script import json_object
from mcp_spar.cli.connection_options import bearer_option, ca_file_option, header_option
from mcp_spar.cli.parsing import once, option_group, refuse_typed, say
from mcp_spar.host_configs.model import BEARER_VARIABLE
from mcp_spar.mcp_client.target import HttpTarget, StdioTarget, Target, with_variables
from mcp_spar.protocol.jsonrpc import Json

server_options = option_group(
    once("--url", "url", "URL", "The HTTP endpoint of your server."),
    once("--config", "config", "FILE", "A host's config file that has the server."),
    once("--server", "server", "NAME", "The server in that file, or in any host's file."),
    once("--host", "host", "HOST", "The host that the config file is for."),
    header_option,
    bearer_option,
    ca_file_option,
)
sign_in_options = option_group(
    click.option("--sign-in", is_flag=True, help="Sign in with OAuth, and keep the token."),
    once("--client-id", "client_id", "ID", "For --sign-in: a client that is registered already."),
)
reset_option = once(
    "--reset", "reset", "CMD", "Run this before each client's turn, to reset the server's data."
)


def arguments_option(meaning: str) -> Callable[[Any], Any]:
    return once("--arguments", "arguments", "JSON", f"{meaning} @FILE reads them from a file.")


def names_a_server(given: dict[str, Any]) -> bool:
    return bool(given["words"]) or any(given[k] is not None for k in ("url", "config", "server"))


def target_from(given: dict[str, Any]) -> Target:
    """The server that `server_options` and the words after `--` name."""
    target = _named(given)
    if isinstance(target, StdioTarget):
        refuse_typed(
            (
                name
                for name in ("headers", "bearer", "transport", "sign_in", "ca_file")
                if name in given
            ),
            "is for HTTP, and this server is a command. Drop it.",
        )
        return target
    own = headers_from(given)
    replaced = {name.lower() for name in own}
    headers = {k: v for k, v in target.headers.items() if k.lower() not in replaced} | own
    transport = given.get("transport") or target.transport
    return replace(target, headers=headers, bearer=bearer_from(given), transport=transport)


def headers_from(given: dict[str, Any]) -> dict[str, str]:
    """`${VARIABLE}` in a value is filled in, which keeps a key off the command line."""
    pairs = [header.partition(":") for header in given["headers"]]
    if not all(colon for _, colon, _ in pairs):
        raise InputError("--header needs a colon. Write it as 'Name: value', in quotes.")
    return {name.strip(): with_variables(value.strip(), os.environ) for name, _, value in pairs}


def bearer_from(given: dict[str, Any]) -> str | None:
    bearer: str | None = given["bearer"]
    has_header = any(h.lower().lstrip().startswith("authorization") for h in given["headers"])
    # A token in the environment was not meant for whatever server a file may name.
    if bearer is None and given["url"] is not None and not has_header:
        bearer = os.environ.get(BEARER_VARIABLE) or None
    if bearer is not None and not (bearer := bearer.strip().removeprefix("Bearer ")):
        raise InputError("The bearer token is empty. Check the variable that it came from.")
    return bearer


async def signed_in(target: Target, given: dict[str, Any]) -> Target:
    """The target with the token of an earlier sign-in, or with `--sign-in` of a new one."""
    if not given["sign_in"]:
        refuse_typed(["client_id"], "is for signing in. Add --sign-in.")
    if isinstance(target, StdioTarget):
        return target
    if "authorization" in map(str.lower, target.checked_headers()):
        refuse_typed(["sign_in"], "gets a token, and one is given already. Keep one of the two.")
        return target
    from mcp_spar.mcp_client.sign_in import access_token

    return replace(
        target, bearer=await access_token(target, given["sign_in"], given["client_id"], say)
    )


def reset_from(given: dict[str, Any]) -> tuple[str, ...]:
    if given.get("reset") is None:
        return ()
    if not given["reset"].strip():
        raise InputError("--reset is empty. Give a command.")
    return (*(("cmd", "/c") if system.WINDOWS else ("/bin/sh", "-c")), given["reset"])


def arguments_from(text: str | None, what: str = "The arguments") -> Json:
    """JSON, or `@FILE`, or `-` for stdin."""
    if text is not None and (text == "-" or text.startswith("@")):
        text = read_input(text.removeprefix("@"))
    return {} if text is None else json_object(text, what)


def call_from(text: str, arguments: str | None = None) -> tuple[str, Json]:
    """The value of `--call TOOL[=JSON]`. `arguments` is that of `--arguments`."""
    tool, has_own, own = text.partition("=")
    if not tool or tool.lstrip().startswith("{"):
        raise InputError("""--call needs a tool's name, such as --call 'search={"q": "x"}'.""")
    if has_own and arguments is not None:
        raise InputError(f"--call {tool} has its arguments already. Drop --arguments.")
    return tool, arguments_from(own if has_own else arguments, f"The arguments of {tool}")


def read_input(path: str) -> str:
    if path != "-":
        return files.read_text(path)
    data = sys.stdin.buffer.read()
    try:
        return data.decode(files.detect_encoding(data)).replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise InputError("stdin is not valid UTF-8. Convert it first.") from None


def _named(given: dict[str, Any]) -> Target:
    by_name = given["server"] is not None or given["config"] is not None
    if (given["url"] is not None) + bool(given["words"]) + by_name != 1:
        raise InputError(
            "Name one server: --url URL, or --config FILE with --server NAME, or its command "
            f"after --, as in `{click.get_current_context().command_path} -- python server.py`."
        )
    if by_name:
        from mcp_spar.call.named import file_with, named_target

        file, host = given["config"], given["host"]
        if file is None:
            file, host = file_with(given["server"], host)
            say(f"Using {file}.")
        return named_target(file, given["server"], host)
    refuse_typed(["host"], "says whose config file to read. Add --server NAME, or drop it.")
    if given["url"] is not None:
        return HttpTarget(given["url"])
    environment = {name: value for name, value in os.environ.items() if name != BEARER_VARIABLE}
    return StdioTarget(given["words"], environment)
