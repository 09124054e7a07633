"""Vercel's AI SDK, on the Responses API. The version is that of npm `@ai-sdk/mcp`."""

from mcp_spar.clients.agents.framework import NodeFramework

VERSION = "2.0.108"


class VercelAi(NodeFramework):
    # Its tools from several servers are joined by the application's own code.
    takes_neighbour = False
    packages = {"@ai-sdk/mcp": VERSION, "ai": "7.1.5", "@ai-sdk/openai": "4.0.133", "zod": "4.6.7"}
    mcp_sdk = None


create = VercelAi
