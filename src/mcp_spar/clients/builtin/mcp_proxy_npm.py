"""npm `mcp-proxy`, a bridge from HTTP to stdio."""

from mcp_spar.clients.bridges.bridge import NodeBridge

VERSION = "6.11.8"


class NpmMcpProxy(NodeBridge):
    packages, pinned = ["mcp-proxy"], VERSION
    lines = {"stdio": "mcp-proxy --host 127.0.0.1 --port {port} -- {command}"}


create = NpmMcpProxy
