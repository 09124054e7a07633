"""The echo tool on the Python SDK, tuned: an async tool, JSON replies, uvloop and httptools.

With `http` it prints its URL. With `embedded` it times starting and stopping under uvicorn.
"""

import asyncio
import socket
import sys
import threading
from contextlib import contextmanager

from mcp.server.mcpserver import MCPServer

arrived = threading.Event()


def build():
    server = MCPServer("echo", log_level="CRITICAL")

    @server.tool(structured_output=False)
    async def echo(message: str) -> str:
        """Says the message back."""
        if message == "hold":
            arrived.set()
            await asyncio.sleep(600)
        return message

    return server


def under_uvicorn():
    import uvicorn

    app = build().streamable_http_app(json_response=True)
    tuned = {"loop": "uvloop", "http": "httptools", "timeout_graceful_shutdown": 0}
    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen(128)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    return uvicorn.Server(uvicorn.Config(app, log_level="critical", **tuned)), listener, url


@contextmanager
def embedded():
    server, listener, url = under_uvicorn()
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    yield url
    server.should_exit = True
    thread.join()


if sys.argv[1:] == ["http"]:
    server, listener, url = under_uvicorn()
    print(url, flush=True)
    server.run([listener])
elif sys.argv[1:] == ["embedded"]:
    from cycle import time_cycles

    time_cycles(embedded, arrived)
else:
    build().run()
