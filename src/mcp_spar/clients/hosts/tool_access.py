"""How the scripted model finds and calls tools. A host with a tool search has a subclass."""

import math

from mcp_spar.clients.hosts.dialogue import Dialogue
from mcp_spar.clients.hosts.naming import is_server_tool
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import ModelRequest, OfferedTool, Part, ToolCall


class ToolAccess:
    """`harmless_call` is made only to get a new request with the tools of the moment.

    `most_repeats` is how many identical calls in a row the host takes before it calls them a loop.
    `prefix` is a pattern for what stands before the server's name in the name of a tool.
    """

    harmless_call: ToolCall
    # The host's own tools by which its model finds the server's, where it needs any.
    searches: frozenset[str] = frozenset()
    most_repeats = math.inf
    prefix = "mcp_+"
    resource_tools = ("list_mcp_resources", "read_mcp_resource")

    def __init__(self, server: str) -> None:
        self.server = server

    def is_server_tool(self, tool: OfferedTool) -> bool:
        return is_server_tool(tool, self.server, self.prefix)

    def known(self, request: ModelRequest) -> list[OfferedTool]:
        """The server's tools that the model can call without looking further."""
        return [tool for tool in request.tools if self.is_server_tool(tool)]

    async def find_tools(self, dialogue: Dialogue, is_stale: bool) -> list[OfferedTool]:
        """All the server's tools that the model can find now."""
        if is_stale:
            await dialogue.ask(self.harmless_call)
        return self.known(dialogue.request)

    def calls(self, tool: OfferedTool, each: list[Json]) -> list[ToolCall]:
        """`each` has the arguments of each call that the server is to get."""
        return [ToolCall(tool.name, arguments, tool.namespace) for arguments in each]

    async def finished(self, dialogue: Dialogue, results: list[Part]) -> list[Part]:
        """The final results. A host may first tell its model that a call is still running."""
        return results

    def split_results(self, results: list[Part], count: int) -> list[Part]:
        """One result for each call on the server, from the results of `calls`."""
        return results

    async def resource_call(self, dialogue: Dialogue, uri: str | None) -> ToolCall | None:
        """The call that reads `uri`, or with none lists resources, if the model has such a tool."""
        call = self.resources(uri)
        return call if any(tool.name == call.name for tool in dialogue.request.tools) else None

    def resources(self, uri: str | None) -> ToolCall:
        arguments = {"server": self.server} if uri is None else {"server": self.server, "uri": uri}
        return ToolCall(self.resource_tools[uri is not None], arguments)
