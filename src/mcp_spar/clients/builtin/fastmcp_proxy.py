"""FastMCP's proxy: `fastmcp-remote` from stdio to HTTP, and `fastmcp run` from HTTP to stdio."""

from mcp_spar.clients.base import SERVER
from mcp_spar.clients.bridges.bridge import PythonBridge
from mcp_spar.protocol.jsonrpc import Json

VERSION = "4.1.4"


class FastMcpProxy(PythonBridge):
    packages, pinned = ["fastmcp=={version}", "fastmcp-remote=={version}"], VERSION
    modules = [
        *("fastmcp", "fastmcp.cli", "fastmcp_remote.cli", "fastmcp.server.providers.proxy"),
        *("anyio._backends._asyncio", "httpcore2", "h11", "jsonschema", "uvicorn"),
    ]
    lines = {
        "http": "fastmcp-remote {url} --auth none",
        "stdio": "fastmcp run {config} --transport http --host 127.0.0.1 --port {port}",
    }

    def config(self, server: Json) -> Json:
        if "url" in server:
            return {}
        program, *arguments = server["command"]
        return {"mcpServers": {SERVER: {"command": program, "args": arguments}}}


create = FastMcpProxy
