"""Anthropic's Claude Code, with tools behind its tool search."""

import asyncio
import sys

from mcp_spar.clients.answer import REFUSED
from mcp_spar.clients.hosts import stream_json
from mcp_spar.clients.hosts.browser import SignInFailed, approve
from mcp_spar.clients.hosts.dialogue import Dialogue
from mcp_spar.clients.hosts.host import WAITS_FOR_SERVER, Host
from mcp_spar.clients.hosts.session import DUMMY_KEY, HostSession, HostSetup, Unsupported
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import OfferedTool, ToolCall

VERSION = "2.1.358"

_MOST_TOOLS = 10_000
_POLL_SECONDS = 0.05


class _ClaudeSession(stream_json.StreamJsonSession):
    ops = frozenset({"turn", "elicit", "cancel", "prompt"})
    prompt_command = "mcp__{}__"

    async def open(self) -> None:
        await super().open()
        await self._wait_for_server()
        if self.setup.oauth is not None and self.server_failed:
            await self._sign_in()

    async def ask_about_server(self) -> None:
        reply = await self.control("mcp_status")
        self.take_status(reply.get("response", {}).get("mcpServers"))

    def on_event(self, event: Json) -> None:
        super().on_event(event)
        if (commands := event.get("slash_commands")) is not None:
            self.note_commands(commands)

    async def _wait_for_server(self) -> None:
        """Claude Code would start the turn without a server that is still connecting."""
        while True:
            self.notices.clear()
            await self.ask_about_server()
            if self.notices != [f"{self.setup.server}: pending"]:
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def _sign_in(self) -> None:
        try:
            reply = await self.control("mcp_authenticate", serverName=self.setup.server)
            if url := reply.get("response", {}).get("authUrl"):
                callback = {"serverName": self.setup.server, "callbackUrl": await approve(url)}
                reply = await self.control("mcp_oauth_callback_url", **callback)
            if "error" in reply:
                raise SignInFailed(reply["error"])
        except SignInFailed as problem:
            self.notice(str(problem))
            return
        await self.control("mcp_reconnect", serverName=self.setup.server)
        await self._wait_for_server()


class _ClaudeSearch(ToolAccess):
    searches = frozenset({"ToolSearch"})
    resource_tools = ("ListMcpResourcesTool", "ReadMcpResourceTool")

    def __init__(self, server: str) -> None:
        super().__init__(server)
        self._start = f"mcp__{server}__"
        search = {"query": self._start, "max_results": _MOST_TOOLS}
        self.harmless_call = ToolCall("ToolSearch", search)

    async def find_tools(self, dialogue: Dialogue, is_stale: bool) -> list[OfferedTool]:
        is_deferred = any(f"\n{self._start}" in f"\n{p.text}" for p in dialogue.request.parts)
        return await super().find_tools(dialogue, is_stale or is_deferred)

    async def resource_call(self, dialogue: Dialogue, uri: str | None) -> ToolCall | None:
        await dialogue.ask(ToolCall("ToolSearch", {"query": f"select:{self.resources(uri).name}"}))
        return await super().resource_call(dialogue, uri)


def _entry(setup: HostSetup) -> Json:
    server = {"type": "http", "url": setup.url} if setup.url else setup.launch
    return server | setup.oauth_entry()


class ClaudeCode(Host):
    oauth_fields = ("client_metadata_url", "client_id")  # It keeps a secret only in the keychain.
    package = "@anthropic-ai/claude-code"
    pinned = VERSION
    download_megabytes = 165
    programs = (
        "@anthropic-ai/claude-code-*/claude",
        "@anthropic-ai/claude-code-*/claude.exe",
        "@anthropic-ai/claude-code/cli.js",
    )
    api = "Anthropic Messages"
    tools = "tool search"
    tool_access = _ClaudeSearch
    departures = (WAITS_FOR_SERVER,)
    instead_of_asking = REFUSED
    first_request_seconds = 2.0

    def session(self, setup: HostSetup) -> HostSession:
        if setup.oauth is not None and sys.platform == "darwin":
            raise Unsupported("on macOS it would keep its tokens in your own keychain")
        config = setup.write("mcp.json", {"mcpServers": setup.servers(_entry)})
        arguments = ["-p", "--verbose", *stream_json.ARGUMENTS, "--no-session-persistence"]
        arguments += ["--mcp-config", str(config), "--strict-mcp-config"]
        arguments += ["--setting-sources", "user", "--permission-prompt-tool", "stdio"]
        env = {
            "ANTHROPIC_BASE_URL": setup.model,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CONFIG_DIR": str(setup.home / ".claude"),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
            **{key: str(ms) for key, ms in setup.longer_startup("MCP_TIMEOUT", 1000).items()},
        }
        return _ClaudeSession(setup, arguments, env)


create = ClaudeCode
