"""PyPI `mcp-proxy`, a bridge between stdio and HTTP in either direction."""

from mcp_spar.clients.bridges.bridge import PythonBridge

VERSION = "0.13.0"


class PypiMcpProxy(PythonBridge):
    packages, pinned = ["mcp-proxy=={version}", "mcp<2"], VERSION
    modules = ["mcp_proxy", "mcp_proxy.__main__", "anyio._backends._asyncio", "httpcore", "h11"]
    lines = {
        "http": "mcp-proxy --transport streamablehttp {url}",
        "stdio": "mcp-proxy --host 127.0.0.1 --port {port} -- {command}",
    }


create = PypiMcpProxy
