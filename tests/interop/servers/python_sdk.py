"""An echo server built with the official Python SDK, 1.x or 2.x: python_sdk.py [http | sse]

On HTTP it prints its URL as the first line of stdout.
"""

import socket
import sys

import uvicorn

try:
    from mcp.server.mcpserver import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer

server = MCPServer("python-echo", log_level="WARNING")


@server.tool()
def echo(message: str) -> str:
    """Says the message back."""
    return f"Echo: {message}"


if len(sys.argv) == 1:
    server.run()
else:
    old = sys.argv[1] == "sse"
    app = server.sse_app() if old else server.streamable_http_app()
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/{'sse' if old else 'mcp'}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
