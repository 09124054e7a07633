"""What a person is told to do."""

import json
import textwrap
from contextlib import suppress

import click

from mcp_spar.base.errors import InputError
from mcp_spar.base.text import printable
from mcp_spar.clients.base import ConversationSetup
from mcp_spar.clients.hosts.session import FIRST_MESSAGE
from mcp_spar.host_configs.model import HostFormat
from mcp_spar.host_configs.render import render
from mcp_spar.host_configs.table import HOSTS, host_named
from mcp_spar.protocol.target import HttpTarget, StdioTarget, Target

MODEL = "scripted"
_VS_CODE = HOSTS["vscode"]


def tell(words: str) -> None:
    click.echo(printable(words), err=True)


def directions(name: str, conversation: ConversationSetup, model: str, *, is_first: bool) -> str:
    """`name` chooses the syntax of the entry, if it is that of a host that we know."""
    connect, server, host = conversation.connect, conversation.server, _VS_CODE
    with suppress(InputError):
        host = host_named(name)
    url = connect.get("url")
    target: Target = HttpTarget(url) if url else StdioTarget(connect["command"])
    send = f'start a new chat with the model {MODEL}, and send "{FIRST_MESSAGE}"'
    if not is_first and url:
        return f"\nNext: restart the server {server} in your host, {send}"
    parts = [
        f"\n1. Give your host the MCP server {server}" + (f", at {url}" if url else "."),
        f"   For {host.title}:\n{_indented(render(host, server, target))}",
        f"2. Give it the model {MODEL}, with any key. Its address is",
        f"     {model}/v1 for OpenAI's APIs\n     {model} for Anthropic's, Gemini's or Ollama's",
        *_model_entry(host, model),
        "3. Switch off any other copy of this server, and start this one.",
        f"   Then {send}",
    ]
    return "\n".join(parts) + "\n"


def _model_entry(host: HostFormat, origin: str) -> list[str]:
    if host is not _VS_CODE:
        return []
    model = {"id": MODEL, "name": MODEL, "url": f"{origin}/v1/chat/completions"}
    limits = {"toolCalling": True, "vision": True, "maxInputTokens": 128_000}
    vendor = {"name": "spar", "vendor": "customendpoint", "apiType": "chat-completions"}
    entry = [{**vendor, "models": [{**model, **limits, "maxOutputTokens": 16_000}]}]
    where = '   For VS Code, run "Manage Language Models". In chatLanguageModels.json:'
    return [where, _indented(json.dumps(entry, indent=2))]


def _indented(text: str) -> str:
    return textwrap.indent(text, " " * 5)
