"""`config` has the very parameters of `serve`, so that it accepts and refuses the same lines."""

import os
import shlex
import shutil
import sys
import tempfile
from typing import Any

import click
from click.core import ParameterSource

from mcp_spar.base.errors import InputError
from mcp_spar.cli.commands import serve
from mcp_spar.cli.parsing import WithServerCommand
from mcp_spar.host_configs.model import HostFormat
from mcp_spar.host_configs.render import render, where
from mcp_spar.host_configs.table import HOSTS, host_named
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.protocol.target import HttpTarget, StdioTarget, Target
from mcp_spar.scenarios.library import builtin_files
from mcp_spar.toolsets.registry import is_own, with_absolute_path

_FILE_ENDINGS = (".json", ".ndjson", ".toml", ".db", ".sqlite", ".sqlite3")


class _AfterHost(WithServerCommand):
    """Lets a whole `serve ...` line be pasted after HOST."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[1:2] == ["serve"] and not args[0].startswith("-"):
            args = [args[0], *args[2:]]
        return super().parse_args(ctx, args)


@click.command(
    "config",
    short_help="Print the entry that makes a host use `serve`.",
    cls=_AfterHost,
    epilog=f"HOST is one of {', '.join(HOSTS)}.",
)
@click.argument("host_name", metavar="HOST")
@click.option("--name", "entry_name", default="spar", help="The entry's name; spar by default.")
@click.pass_context
def command(context: click.Context, /, host_name: str, entry_name: str, **values: Any) -> None:
    """Print the entry that makes HOST use `mcp-spar serve` with these arguments.

    The entry goes to stdout, and where to put it to stderr. No file is changed.

    \b
    Examples:
      mcp-spar config codex tool-error
      mcp-spar config claude-code http403 --http 8765
    """
    host, options = host_named(host_name), serve.ServeCommandOptions(**values)
    if not entry_name.strip():
        raise InputError("--name is empty. Give the entry a name, such as spar.")
    transport = "stdio" if options.port is None else "http"
    _check(options, transport)
    words = (os.path.abspath(sys.executable), "-m", "mcp_spar", "serve", *_arguments(context))
    target: Target = StdioTarget(words) if transport == "stdio" else _remote(options)
    click.echo(render(host, entry_name, target))
    click.echo(where(host), err=True)
    if doubt := host.name_doubt(entry_name):
        click.echo(f"{doubt} Give another --name.", err=True)
    for remark in _remarks(host, transport, options.revisions, words):
        click.echo(remark, err=True)


command.params += serve.command.params


def _check(options: serve.ServeCommandOptions, transport: str) -> None:
    if options.port == 0:
        raise InputError("--http 0 picks a new port each time. Give a fixed one, such as 8765.")
    if transport == "stdio":
        serve.check_stdio_options()
    # Building the workbench would create its data file, and this command changes nothing.
    unbuilt = [word for word in options.toolset_options if not word.startswith("data=")]
    with tempfile.TemporaryDirectory() as folder:
        data = options.data and os.path.join(folder, "tasks.json")
        launch = serve.launch_from(options.but(data=data, toolset_options=unbuilt))
    launch.check_transport(transport)


def _remote(options: serve.ServeCommandOptions) -> HttpTarget:
    address = options.host if options.host not in (None, "0.0.0.0", "::") else "127.0.0.1"
    origin = f"http://{f'[{address}]' if ':' in address else address}:{options.port}"
    origin = (options.public_url or origin).rstrip("/").removesuffix("/mcp")
    token = options.bearer_token
    return HttpTarget(f"{origin}/mcp", {"Authorization": f"Bearer {token}"} if token else {})


def _remarks(
    host: HostFormat, transport: str, revisions: tuple[str, ...], words: tuple[str, ...]
) -> list[str]:
    remarks = []
    if transport == "http":
        if not host.url_keys:
            remarks.append(f"{host.title} only launches commands, so mcp-remote bridges to it.")
        remarks.append(f"Start the server yourself first: {shlex.join(words)}")
    only_modern = revisions and all(REVISIONS[name].modern for name in revisions)
    if only_modern and host.modern_over is not None and transport not in host.modern_over:
        remarks.append(f"By default {host.title} does not speak {revisions[0]} over {transport}.")
    return remarks


def _arguments(context: click.Context) -> list[str]:
    """The arguments as options, in a form that works from any folder."""
    first: list[str] = []
    options: list[str] = []
    last = [_upstream_word(w, not at) for at, w in enumerate(context.params["words"])]
    for parameter in serve.command.params:
        name = parameter.name or ""
        if context.get_parameter_source(name) != ParameterSource.COMMANDLINE:
            continue
        value = context.params[name]
        if not isinstance(parameter, click.Option):
            first.append(value if value in builtin_files() else os.path.abspath(value))
        elif parameter.is_flag:
            options.append(parameter.opts[0] if value else parameter.secondary_opts[0])
        else:
            for item in value if parameter.multiple else [value]:
                options += [parameter.opts[0], _option_value(parameter, str(item))]
    return [*first, *options, *(["--", *last] if last else [])]


def _option_value(option: click.Option, value: str) -> str:
    if option.metavar in ("FILE", "DIR"):
        return _absolute(value)
    if option.name == "toolsets" and is_own(value):
        module, _, attribute = value.rpartition(":")
        beside_us = os.path.isfile(f"{module}.py")
        return with_absolute_path(f"{module}.py:{attribute}" if beside_us else value)
    key, sign, rest = (
        value.rpartition("=") if option.metavar == "URL=FILE" else value.partition("=")
    )
    is_file = os.path.isfile(rest) or (rest.endswith(_FILE_ENDINGS) and "://" not in rest)
    return f"{key}={_absolute(rest)}" if sign and (is_file or key in ("data", "db")) else value


def _upstream_word(word: str, is_program: bool) -> str:
    if is_program:
        if found := shutil.which(word):
            return os.path.abspath(found)
        raise InputError(
            f"The program {word} was not found. Only a real server's command goes after --; "
            "a scenario and options go before it."
        )
    # A bare folder name is more likely a module or a subcommand.
    is_path = os.path.isfile(word) or (os.path.isdir(word) and (word[0] == "." or os.sep in word))
    return os.path.abspath(word) if is_path else word


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))
