from pathlib import Path

import click

from mcp_spar.base.errors import InputError
from mcp_spar.base.text import printable
from mcp_spar.cli.parsing import say
from mcp_spar.clients.agents.command import CommandAgent
from mcp_spar.clients.base import Client
from mcp_spar.clients.bridges.bridge import CommandBridge
from mcp_spar.clients.lines import CommandClient
from mcp_spar.clients.registry import client_names, make_client
from mcp_spar.process.signals import run_until_signal
from mcp_spar.records.record import Record
from mcp_spar.workflows.repro.workflow import find_target, repro


@click.command("repro")
@click.argument("run", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--client",
    metavar="NAME",
    help="The cell's client, if several have findings. NAME=PATH runs your own copy.",
)
@click.option("--scenario", metavar="NAME", help="The cell's scenario, if several have findings.")
@click.option(
    "--transport",
    type=click.Choice(["http", "stdio"]),
    help="By default, that of the worst finding.",
)
@click.option("--check", metavar="ID", help="The finding of this check, and not the worst one.")
@click.option("--tool", metavar="NAME", help="A finding about this tool.")
@click.option("--client-command", metavar="COMMAND", help="How to start a client of your own.")
@click.option("--agent-command", metavar="COMMAND", help="How to start an agent of your own.")
@click.option("--bridge-command", metavar="COMMAND", help="How to start a bridge of your own.")
@click.option(
    "--shrink",
    is_flag=True,
    help="Remove tools, schema parts, rules and steps while the finding stays.",
)
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The folder to write.")
def command(
    run: Path,
    client: str | None,
    scenario: str | None,
    transport: str | None,
    check: str | None,
    tool: str | None,
    client_command: str | None,
    agent_command: str | None,
    bridge_command: str | None,
    shrink: bool,
    out: Path,
) -> int:
    """Turn a finding into a folder for a bug report.

    RUN is a folder that `run` or `check` saved. Nothing is posted anywhere.

    \b
    Examples:
      mcp-spar repro my-run --client python-sdk --scenario connection-reset --out report
      mcp-spar repro my-run --agent-command "python my_agent.py {url}" --out bug
      mcp-spar repro my-check --client codex --tool save_tree --shrink --out report
    """
    name = client and client.partition("=")[0]
    lines = (client_command, agent_command, bridge_command)
    is_own = any(line is not None for line in lines)
    target = find_target(run, name, scenario, transport, check, tool, is_own=is_own)
    chosen = _client_of(target.cell.record, client or "", *lines)
    done = run_until_signal(repro(target, chosen, out, shrink=shrink, note=say))
    click.echo(
        printable(f"{done.finding.verdict.upper()} {done.finding.id}: {done.finding.reason}")
    )
    if done.obstacle:
        click.echo(f"This case cannot stand alone: {done.obstacle} It showed with scenario.json.")
    else:
        click.echo(f"{chosen.name} was run against server.py, and showed the same finding.")
    click.echo(f"Wrote {', '.join(done.files)} in {out}. Read them before you post them.")
    return 0


def _client_of(
    record: Record, spec: str, line: str | None, agent: str | None, bridge: str | None
) -> Client:
    """A record can come from anyone, so a command that it names is never run."""
    if line is not None:
        return CommandClient(line, record.client)
    if agent is not None:
        return CommandAgent(agent, record.client, [record.transport])
    if bridge is not None:
        return CommandBridge(bridge, record.client)
    if record.client not in client_names():
        raise InputError(
            f"{record.client} is your own. Add its --client-command, --agent-command or "
            "--bridge-command."
        )
    return make_client(spec if "=" in spec else record.client_label)
