"""How the model gets at the server's tools in a host of which we know only its request."""

from mcp_spar.clients.hosts.dialogue import Dialogue
from mcp_spar.clients.hosts.host import Host
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.clients.registry import make_clients
from mcp_spar.scripted_model.parts import ModelRequest, OfferedTool
from mcp_spar.scripted_model.tool_names import prefix_of

_SAMPLE = 20
_TELLING_CHARACTERS = 24


class AsOffered(ToolAccess):
    """It has no harmless call, so it knows only the tools of the last request."""

    def known(self, request: ModelRequest) -> list[OfferedTool]:
        return request.tools

    async def find_tools(self, dialogue: Dialogue, is_stale: bool) -> list[OfferedTool]:
        return self.known(dialogue.request)


def search_in(request: ModelRequest, server: str) -> ToolAccess | None:
    """The way of a built-in host whose tool search the request offers."""
    names = {tool.name for tool in request.tools}
    ways = (host.tool_access for host in make_clients(["hosts"]) if isinstance(host, Host))
    return next((way(server) for way in ways if way.searches and way.searches <= names), None)


def has_groups(request: ModelRequest) -> bool:
    """Whether it hides tools behind `activate_` tools, as VS Code does when there are many."""
    return any(tool.name.startswith("activate_") for tool in request.tools)


def has_two_copies(request: ModelRequest, listed: dict[str, str]) -> bool:
    """Whether each tool is offered twice. One of the two may then be the person's real server."""

    def copies(name: str, description: str) -> int:
        named = (offer for offer in request.tools if prefix_of(offer, name) is not None)
        return sum(description.strip()[:_TELLING_CHARACTERS] in o.description for o in named)

    counts = [copies(*tool) for tool in list(listed.items())[:_SAMPLE]]
    return any(counts) and 1 not in counts
