"""The real Codex in a temporary home, with one MCP server and a scripted model.

Codex is given nothing of the user's: no config, no sign-in, no environment.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp_spar.base.errors import InputError
from mcp_spar.clients.hosts.codex import Codex, isolated_config, write_config
from mcp_spar.clients.registry import make_client
from mcp_spar.labs.app_server.session import AppServer
from mcp_spar.process.cleanup import scratch_folder
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.target import StdioTarget
from mcp_spar.scripted_model.parts import ToolCall
from mcp_spar.scripted_model.server import HeldRequest, ScriptedModel


def find_codex(spec: str) -> Codex:
    client = make_client(spec)
    if not isinstance(client, Codex):
        raise InputError(f"{client.name} has no app-server. Use --client codex.")
    return client


@asynccontextmanager
async def real_codex(
    codex: Codex, name: str, entry: Json, tool: str | None, arguments: Json
) -> AsyncIterator[AppServer]:
    """`entry` is the server's table in config.toml. The model calls `tool`, if one is given."""
    await codex.prepare()
    with scratch_folder() as folder:
        home, work = folder / "home", folder / "work"
        (work / ".git").mkdir(parents=True)  # Ends Codex's search upwards for a project.
        async with ScriptedModel() as model:
            config = {**isolated_config(model.url), "mcp_servers": {name: entry}}
            env = codex.environment(home) | write_config(home, config)
            playing = asyncio.create_task(_play(model, f"mcp__{name}", tool, arguments))
            try:
                yield AppServer(
                    f"Codex {codex.version} in a temporary home, with a scripted model",
                    StdioTarget.with_environment([*codex.command, "app-server"], env, str(work)),
                    servers=[name],
                )
            finally:
                playing.cancel()


async def _play(model: ScriptedModel, namespace: str, tool: str | None, arguments: Json) -> None:
    request = await model.requests.get()
    offered = [offer.name for offer in request.told.tools if offer.namespace == namespace]
    words = f"Scripted model: I was offered {', '.join(offered) or 'no tool of the server'}."
    if tool is not None:
        # Codex respells a name that a model's API would refuse.
        name = tool if tool in offered else re.sub(r"[^A-Za-z0-9_]", "_", tool)
        if name in offered:
            request.call(ToolCall(name, arguments, namespace))
            request = await model.requests.get()
            words += f" I called {name}, and was told:\n{_results(request)}"
        else:
            words += f" So I could not call {tool}."
    model.wind_up(words)


def _results(request: HeldRequest) -> str:
    return "\n".join(part.text for part in request.told.fresh if part.answers is not None)
