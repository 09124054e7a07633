"""The scenario of a saved cell, in a form that needs nothing of the user's."""

from mcp_spar.judge.judged import Judged
from mcp_spar.judge.replies import reply_to
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import objects_at
from mcp_spar.toolsets.registry import is_own

_TOOL_FIELDS = (
    "name",
    "title",
    "description",
    "inputSchema",
    "outputSchema",
    "annotations",
    "_meta",
)
_RESULT_FIELDS = ("content", "structuredContent", "isError")


def scenario_of(cell: Judged) -> Json:
    """A real server, or a user's own toolset, is replaced by the tools and results that it gave.

    A record can come from anyone, so no program that it names is ever started.
    """
    scenario, toolsets = dict(cell.record.definition), cell.scenario.toolset_names
    if (toolsets or cell.scenario.tools) and not any(map(is_own, toolsets)):
        return scenario
    tools: dict[str, Json] = {}
    server = dict(scenario.get("server", {}))
    for exchange in cell.wire:
        for tool in objects_at(exchange.result, "tools"):
            fields = {key: tool[key] for key in _TOOL_FIELDS if tool.get(key) is not None}
            tools.setdefault(str(tool.get("name")), fields)
        if isinstance(instructions := (exchange.result or {}).get("instructions"), str):
            server["instructions"] = instructions
        if exchange.tool in tools and not exchange.fault and (reply := reply_to(exchange)):
            result = {key: reply.result[key] for key in _RESULT_FIELDS if key in reply.result}
            tools[str(exchange.tool)].setdefault("result", result)
    if cell.revision and not server.get("revisions"):
        server["revisions"] = [cell.revision]
    return {**scenario, "toolsets": [], "tools": list(tools.values()), "server": server}
