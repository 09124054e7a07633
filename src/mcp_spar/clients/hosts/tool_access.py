"""How the scripted model finds and calls tools. A host with a tool search has a subclass."""

import math

from mcp_spar.clients.hosts.dialogue import Dialogue
from mcp_spar.clients.hosts.naming import SERVER, is_server_tool
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import ModelRequest, OfferedTool, Part, ToolCall


class ToolAccess:
    """`harmless_call` is made only to get a new request with the tools of the moment.

    `most_repeats` is how many identical calls in a row the host takes before it calls them a loop.
    """

    most_repeats = math.inf

    def __init__(self, harmless_call: ToolCall) -> None:
        self.harmless_call = harmless_call

    def known(self, request: ModelRequest) -> list[OfferedTool]:
        """The server's tools that the model can call without looking further."""
        return [tool for tool in request.tools if is_server_tool(tool)]

    async def find_tools(self, dialogue: Dialogue, is_stale: bool) -> list[OfferedTool]:
        """All the server's tools that the model can find now."""
        if is_stale:
            await dialogue.ask(self.harmless_call)
        return self.known(dialogue.request)

    def calls(self, tool: OfferedTool, arguments: Json, count: int) -> list[ToolCall]:
        return [ToolCall(tool.name, arguments, tool.namespace)] * count

    def split_results(self, results: list[Part], count: int) -> list[Part]:
        """One result for each call on the server, from the results of `calls`."""
        return results

    def refused(self, result: Part) -> bool:
        """Whether the host turned the call down so early that it reports no event for it."""
        return False

    async def resource_call(self, dialogue: Dialogue, uri: str | None) -> ToolCall | None:
        """The call that reads `uri`, or with none lists resources, if the model has such a tool."""
        call = self.resources(uri)
        return call if any(tool.name == call.name for tool in dialogue.request.tools) else None

    def resources(self, uri: str | None) -> ToolCall:
        if uri is None:
            return ToolCall("list_mcp_resources", {"server": SERVER})
        return ToolCall("read_mcp_resource", {"server": SERVER, "uri": uri})
