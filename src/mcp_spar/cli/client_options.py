"""The options by which `run` and `explore` are given their clients."""

from collections.abc import Sequence

import click

from mcp_spar.base.errors import InputError
from mcp_spar.cli.parsing import Options, option_group, repeatable, say
from mcp_spar.clients.agents.command import CommandAgent
from mcp_spar.clients.base import Client
from mcp_spar.clients.bridges.bridge import CommandBridge
from mcp_spar.clients.by_hand.client import BY_HAND
from mcp_spar.clients.install import node_program
from mcp_spar.clients.lines import CommandClient
from mcp_spar.clients.registry import make_clients, without_repeats

client_options = option_group(
    repeatable(
        "--client",
        "clients",
        "NAME[@VERSION]",
        "A built-in client, or all, sdks, frameworks, hosts or bridges; repeatable. NAME=PATH is "
        "your own copy of one, and FILE.toml describes a host of your own. "
        "by-hand is a host that you run yourself.",
    ),
    repeatable(
        "--client-command",
        "client_commands",
        "CMD",
        "Your own client: a program that reads and answers JSON lines.",
    ),
    repeatable(
        "--agent-command",
        "agent_commands",
        "CMD",
        "Your own agent: an ordinary program, given the server as {url} and a scripted model.",
    ),
    repeatable(
        "--bridge-command",
        "bridge_commands",
        "CMD",
        "Your own bridge, given the server as {url} or {command}. It listens on {port}, or else "
        "speaks stdio.",
    ),
    click.option("--name", metavar="NAME", help="What to call your own program in reports."),
)


class ClientOptions(Options):
    clients: tuple[str, ...]
    client_commands: tuple[str, ...]
    agent_commands: tuple[str, ...]
    bridge_commands: tuple[str, ...]
    name: str | None


def named_clients(options: ClientOptions, transports: Sequence[str]) -> list[Client]:
    """Those that the user named, if any."""
    name = options.name
    own = [CommandClient(line, name) for line in options.client_commands]
    own += [CommandAgent(line, name, transports) for line in options.agent_commands]
    own += [CommandBridge(line, name) for line in options.bridge_commands]
    if name is not None and len(own) + (BY_HAND in options.clients) != 1:
        raise InputError(
            "--name needs exactly one --agent-command, --client-command, --bridge-command or "
            "--client by-hand to name."
        )
    return without_repeats([*make_clients(options.clients, name), *own])


def clients_from(options: ClientOptions, transports: Sequence[str]) -> list[Client]:
    """Those that the user named, or else the two official SDKs."""
    if named := named_clients(options, transports):
        return named
    if node_program():
        return make_clients(["python-sdk", "ts-sdk"])
    say("Node was not found, so ts-sdk is left out. Install Node 20 or newer to add it.")
    return make_clients(["python-sdk"])
