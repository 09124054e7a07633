"""Mastra, on the Responses API. The version is that of npm `@mastra/mcp`."""

from mcp_spar.clients.agents.framework import NodeFramework

VERSION = "2.11.0"


class Mastra(NodeFramework):
    packages = {"@mastra/mcp": VERSION, "@mastra/core": "1.85.0", "zod": "4.6.7"}
    mcp_sdk = "@modelcontextprotocol/client"


create = Mastra
