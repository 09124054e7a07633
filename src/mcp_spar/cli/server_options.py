"""The one way to name a server, its credentials and a call's arguments on the command line."""

import os
import sys
from collections.abc import Callable
from typing import Any, Literal

import click
from msgspec.structs import replace

from mcp_spar.base import files, system
from mcp_spar.base.errors import InputError
from mcp_spar.call.script import json_object
from mcp_spar.cli.connection_options import bearer_option, ca_file_option, header_option
from mcp_spar.cli.parsing import Options, once, option_group, refuse_typed, say
from mcp_spar.host_configs.model import BEARER_VARIABLE
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.target import HttpTarget, StdioTarget, Target, header_table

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


class HttpOptions(Options):
    url: str | None
    headers: tuple[str, ...]
    bearer: str | None
    ca_file: str | None


class ServerOptions(HttpOptions):
    """Not every command has the options that have a default here."""

    config: str | None
    server: str | None
    host: str | None
    words: tuple[str, ...]
    transport: Literal["http", "sse"] | None = None
    sign_in: bool = False
    client_id: str | None = None
    reset: str | None = None


def arguments_option(meaning: str) -> Callable[[Any], Any]:
    return once("--arguments", "arguments", "JSON", f"{meaning} @FILE reads them from a file.")


def names_a_server(options: ServerOptions) -> bool:
    return bool(options.words) or (options.url, options.config, options.server) != (None,) * 3


def target_from(options: ServerOptions) -> Target:
    """The server that `server_options` and the words after `--` name."""
    target = _named(options)
    if isinstance(target, StdioTarget):
        for_http = ("headers", "bearer", "transport", "sign_in", "ca_file")
        refuse_typed(for_http, "is for HTTP, and this server is a command. Drop it.")
        return target
    own = header_table(options.headers)
    replaced = {name.lower() for name in own}
    headers = {k: v for k, v in target.headers.items() if k.lower() not in replaced} | own
    transport = options.transport or target.transport
    return replace(target, headers=headers, bearer=bearer_from(options), transport=transport)


def bearer_from(options: HttpOptions) -> str | None:
    bearer: str | None = options.bearer
    has_header = any(h.lower().lstrip().startswith("authorization") for h in options.headers)
    # A token in the environment was not meant for whatever server a file may name.
    if bearer is None and options.url is not None and not has_header:
        bearer = os.environ.get(BEARER_VARIABLE) or None
    if bearer is not None and not (bearer := bearer.strip().removeprefix("Bearer ")):
        raise InputError("The bearer token is empty. Check the variable that it came from.")
    return bearer


async def signed_in(target: Target, options: ServerOptions) -> Target:
    """The target with the token of an earlier sign-in, or with `--sign-in` of a new one."""
    if not options.sign_in:
        refuse_typed(["client_id"], "is for signing in. Add --sign-in.")
    if isinstance(target, StdioTarget):
        return target
    if "authorization" in map(str.lower, target.checked_headers()):
        refuse_typed(["sign_in"], "gets a token, and one is given already. Keep one of the two.")
        return target
    from mcp_spar.mcp_client.sign_in import access_token

    token = await access_token(target, options.sign_in, options.client_id, say)
    return replace(target, bearer=token, bearer_is_kept=True)


def reset_from(options: ServerOptions) -> tuple[str, ...]:
    if options.reset is None:
        return ()
    if not options.reset.strip():
        raise InputError("--reset is empty. Give a command.")
    return (*(("cmd", "/c") if system.WINDOWS else ("/bin/sh", "-c")), options.reset)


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


def _named(options: ServerOptions) -> Target:
    by_name = options.server is not None or options.config is not None
    if (options.url is not None) + bool(options.words) + by_name != 1:
        raise InputError(
            "Name one server: --url URL, or --config FILE with --server NAME, or its command "
            f"after --, as in `{click.get_current_context().command_path} -- python server.py`."
        )
    if by_name:
        from mcp_spar.call.named import file_with, named_target

        file, host = options.config, options.host
        if file is None:
            file, host = file_with(str(options.server), host)
            say(f"Using {file}.")
        return named_target(file, options.server, host)
    refuse_typed(["host"], "says whose config file to read. Add --server NAME, or drop it.")
    if options.url is not None:
        return HttpTarget(options.url)
    return StdioTarget(options.words, {BEARER_VARIABLE: None})
