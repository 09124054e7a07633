from collections.abc import Sequence

import click

from mcp_spar.base.errors import WorkError
from mcp_spar.base.files import cache_folder
from mcp_spar.cli.parsing import say
from mcp_spar.clients.base import Client
from mcp_spar.clients.registry import GROUPS, client_module, client_names, make_client, make_clients
from mcp_spar.process.signals import run_until_signal
from mcp_spar.runner.pool import prepare_clients


@click.group("clients", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List the built-in clients, or install some ahead of a run.

    \b
    Examples:
      mcp-spar clients
      mcp-spar clients install python-sdk ts-sdk@1.32.3
    """
    if context.invoked_subcommand is not None:
        return
    for name in client_names():
        client = make_client(name)
        state = "installed" if client.is_installed() else "installs on first use"
        click.echo(f"{click.style(name, bold=True)} {client.version} ({client.kind}, {state})")
        summary = (client_module(name).__doc__ or "").split("\n\n")[0]
        click.echo(click.wrap_text(summary, initial_indent="  ", subsequent_indent="  "))
    click.echo(f"\nA group stands for several: {', '.join(GROUPS)}.")
    click.echo(f"They are kept in {cache_folder()}; MCP_SPAR_CACHE moves that.")
    click.echo("For a host that you run yourself, such as VS Code, use --client by-hand.")


@command.command("install")
@click.argument("specs", nargs=-1, required=True, metavar="NAME[@VERSION]...")
def install(specs: tuple[str, ...]) -> int:
    """Install clients now, so that a later run needs no network.

    \b
    Example:
      mcp-spar clients install python-sdk@1.30.0
    """
    clients = make_clients(specs)
    problems = run_until_signal(_prepare_and_close(clients))
    for client in clients:
        if client not in problems:
            click.echo(f"{client.name} {client.version} is ready.")
    if problems:
        raise WorkError("\n".join(problems.values()))
    return 0


async def _prepare_and_close(clients: Sequence[Client]) -> dict[Client, str]:
    """An unpinned client is given a trial, after which its process would wait for more cells."""
    try:
        return await prepare_clients(clients, say)
    finally:
        for client in clients:
            await client.close()
