"""npm `mcp-remote`, a bridge from stdio to HTTP. Its sign-in is switched off."""

from mcp_spar.clients.bridges.bridge import NodeBridge

VERSION = "0.18.3"


class McpRemote(NodeBridge):
    packages, pinned = ["mcp-remote"], VERSION
    lines = {"http": "mcp-remote {url} --transport http-only --no-oauth"}


create = McpRemote
