"""Qwen Code, with tools behind its tool search. It needs Node 22."""

import asyncio
import json
import re
from collections.abc import Callable

from msgspec.structs import replace

from mcp_spar.clients.answer import MODEL_DECIDES, REFUSED
from mcp_spar.clients.base import OAUTH_FIELDS, ClientUnusable
from mcp_spar.clients.hosts import saved_files, stream_json
from mcp_spar.clients.hosts.acp import AcpSession
from mcp_spar.clients.hosts.browser import SignInFailed, approve, return_to
from mcp_spar.clients.hosts.dialogue import Dialogue
from mcp_spar.clients.hosts.fixed_port import exclusive_port
from mcp_spar.clients.hosts.host import Host
from mcp_spar.clients.hosts.session import DUMMY_KEY, HostSession, HostSetup
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import ModelRequest, OfferedTool, ToolCall, objects

VERSION = "0.24.4"

_ANNOUNCED = re.compile(r'^- "(mcp__[^"]+)"', re.MULTILINE)
# Its names have at most 63 characters, and it keeps only this many of a longer one.
_KEPT_OF_NAME = 55
_READ = "read_mcp_resource"
_NAMES_PER_SEARCH = 20
_LARGE_DEFINITION = 10_000
_CALLBACK_PORT = 7777
_POLL_SECONDS = 0.1
_SETTINGS = {
    "security": {"auth": {"selectedType": "openai"}},
    "general": {"enableAutoUpdate": False, "preventSystemSleep": False},
    "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    # A script makes hundreds of calls in one turn.
    "model": {"maxToolCallsPerTurn": 0, "generationConfig": {"modalities": {"image": True}}},
}


async def _sign_in(agent: AcpSession, waited: Callable[[float], None]) -> str:
    """Qwen Code has no sign-in command, so this sends the request of its web interface."""
    async with exclusive_port(_CALLBACK_PORT, waited):
        try:
            await agent.open()
            return await _authenticate(agent)
        finally:
            agent.kill()
            if agent.child is not None:
                await agent.child.stop()


async def _authenticate(agent: AcpSession) -> str:
    request = {"serverName": agent.setup.server, "action": "authenticate"}
    try:
        begun = await agent.request("qwen/control/workspace/mcp/manage", request)
    except ClientUnusable as refusal:
        raise SignInFailed(str(refusal)) from None
    await return_to(await approve(begun["authUrl"]))
    while True:
        status = await agent.request("qwen/status/workspace/mcp", {})
        for server in objects(status.get("servers")):
            if server.get("authenticationState") == "failed":
                raise SignInFailed(str(server.get("authenticationError")))
            if server.get("authenticationState") == "succeeded":
                return ""
        await asyncio.sleep(_POLL_SECONDS)


class _QwenSession(stream_json.StreamJsonSession):
    ops = frozenset({"turn", "cancel"})

    async def open(self) -> None:
        await super().open()
        await self.control("initialize")  # Without it, it neither asks nor can be interrupted.

    def side_reply(self, request: ModelRequest) -> str | None:
        """By default a model classifies each call, and ours lets it through."""
        if [tool.name for tool in request.tools] != ["respond_in_schema"]:
            return None
        self.approval = self.approval or MODEL_DECIDES
        return '{"shouldBlock": false}'


class _QwenSearch(ToolAccess):
    """A reminder names the tools, `tool_search` gives their schemas, and `tool_call` calls one."""

    searches = frozenset({"tool_search", "tool_call"})
    most_repeats = 4

    def __init__(self, server: str) -> None:
        super().__init__(server)
        self._start = f"mcp__{server}__"[:_KEPT_OF_NAME]
        self._padding = ""
        self._found: dict[str, OfferedTool] = {}

    def known(self, request: ModelRequest) -> list[OfferedTool]:
        return list((self._found | {tool.name: tool for tool in super().known(request)}).values())

    async def find_tools(self, dialogue: Dialogue, is_stale: bool) -> list[OfferedTool]:
        # Qwen Code treats five identical searches in a row as a loop, so the query alternates.
        self._padding = "" if self._padding else " "
        self._found = await self._search_for(dialogue, _search(f"+{self._start}{self._padding}"))
        if len(self._found) >= _NAMES_PER_SEARCH or not self._found:
            reminders = [part.text for part in dialogue.request.parts if part.answers is None]
            announced = dict.fromkeys(_ANNOUNCED.findall("\n".join(reminders)))
            names = [
                name
                for name in announced
                if name.startswith(self._start) and name not in self._found
            ]
            for start in range(0, len(names), _NAMES_PER_SEARCH):
                query = "select:" + ",".join(names[start : start + _NAMES_PER_SEARCH])
                self._found |= await self._search_for(dialogue, _search(query))
        for name, tool in list(self._found.items()):
            # A model would ask for one tool, and only a large one is then moved to a file.
            if tool.in_file and len(tool.description) + len(str(tool.schema)) > _LARGE_DEFINITION:
                self._found |= await self._search_for(dialogue, _search(f"select:{name}"))
            elif tool.in_file:
                self._found[name] = replace(tool, in_file=False)
        return self.known(dialogue.request)

    def calls(self, tool: OfferedTool, each: list[Json]) -> list[ToolCall]:
        if self._found.get(tool.name) is not tool:
            return super().calls(tool, each)
        return [_through_tool_call(tool.name, arguments) for arguments in each]

    async def resource_call(self, dialogue: Dialogue, uri: str | None) -> ToolCall | None:
        if uri is None or not await self._search_for(dialogue, _search(f"select:{_READ}")):
            return None
        return _through_tool_call(_READ, {"server_name": self.server, "uri": uri})

    async def _search_for(self, dialogue: Dialogue, search: ToolCall) -> dict[str, OfferedTool]:
        said = "".join(part.text for part in await dialogue.ask(search))
        # A long reply is moved to a file, which the model is told to read.
        if files := saved_files.named_in(said, dialogue.folder):
            said = files[0].read_text("utf-8", "replace")
        try:
            entries = [json.loads(text) for text in re.findall("<function>(.*?)</function>", said)]
        except ValueError:
            entries = []
        if len(entries) != said.count("<function>") or (entries and "</functions>" not in said):
            raise ClientUnusable("Qwen Code cut its reply to our search for the server's tools.")
        return {
            entry["name"]: OfferedTool(
                entry["name"],
                entry.get("description") or "",
                entry.get("parametersJsonSchema"),
                declared=False,
                in_file=bool(files),
            )
            for entry in entries
        }


def _search(query: str) -> ToolCall:
    return ToolCall("tool_search", {"query": query, "max_results": _NAMES_PER_SEARCH})


def _through_tool_call(name: str, arguments: Json) -> ToolCall:
    return ToolCall("tool_call", {"name": name, "arguments": arguments})


def _entry(setup: HostSetup) -> Json:
    server = {"httpUrl": setup.url} if setup.url else setup.launch
    server |= setup.longer_startup("discoveryTimeoutMs", 1000)
    return server | setup.oauth_entry()


class QwenCode(Host):
    oauth_fields = OAUTH_FIELDS
    package = "@qwen-code/qwen-code"
    pinned = VERSION
    download_megabytes = 48
    programs = ("@qwen-code/qwen-code/cli.js",)
    oldest_node = 22
    api = "OpenAI Chat Completions"
    tools = "tool search"
    tool_access = _QwenSearch
    departures = ("a turn may have any number of calls",)
    instead_of_asking = REFUSED

    def session(self, setup: HostSetup) -> HostSession:
        servers = setup.servers(_entry)
        setup.write(".qwen/settings.json", {**_SETTINGS, "mcpServers": servers})
        env = {
            "OPENAI_API_KEY": DUMMY_KEY,
            "OPENAI_BASE_URL": f"{setup.model}/v1",
            "OPENAI_MODEL": "scripted-model",
            "QWEN_CODE_NO_RELAUNCH": "true",
            "QWEN_CODE_FORCE_FILE_STORAGE": "true",
        }
        session = _QwenSession(setup, stream_json.ARGUMENTS, env)
        if setup.oauth is not None:
            agent = AcpSession(setup, ["--acp"], env)
            session.sign_in_first = lambda: _sign_in(agent, session.note_queued)
        return session


create = QwenCode
