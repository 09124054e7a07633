"""How a host puts tools before its model. Here, directly; a host with a search has a subclass."""

import math
from typing import Protocol

from mcp_spar.clients.hosts.naming import SERVER, is_servers
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import ModelRequest, OfferedTool, Part, ToolCall


class Dialogue(Protocol):
    """The model's side of a turn."""

    @property
    def told(self) -> ModelRequest:
        """The request that the host is waiting on."""

    async def ask(self, *calls: ToolCall) -> list[Part]:
        """Makes the calls, and returns their results from the next request."""


class ToolAccess:
    """`idle` is a harmless call, made only to get a new request with the tools of the moment.

    `most_repeats` is how many identical calls in a row the host takes before it calls them a loop.
    """

    most_repeats = math.inf

    def __init__(self, idle: ToolCall) -> None:
        self.idle = idle

    def known(self, told: ModelRequest) -> list[OfferedTool]:
        """The server's tools that the model can call without looking further."""
        return [tool for tool in told.tools if is_servers(tool)]

    async def survey(self, dialogue: Dialogue, is_stale: bool) -> list[OfferedTool]:
        """All the server's tools that the model can find now."""
        if is_stale:
            await dialogue.ask(self.idle)
        return self.known(dialogue.told)

    def calls(self, tool: OfferedTool, arguments: Json, count: int) -> list[ToolCall]:
        return [ToolCall(tool.name, arguments, tool.namespace)] * count

    def shares(self, results: list[Part], count: int) -> list[Part]:
        """Each call's own share of the results of `calls`."""
        return results

    def refused(self, result: Part) -> bool:
        """Whether the host turned the call down so early that it reports no event for it."""
        return False

    async def resource_call(self, dialogue: Dialogue, uri: str | None) -> ToolCall | None:
        """The call that reads `uri`, or with none lists resources, if the model has such a tool."""
        call = self.resources(uri)
        return call if any(tool.name == call.name for tool in dialogue.told.tools) else None

    def resources(self, uri: str | None) -> ToolCall:
        if uri is None:
            return ToolCall("list_mcp_resources", {"server": SERVER})
        return ToolCall("read_mcp_resource", {"server": SERVER, "uri": uri})
