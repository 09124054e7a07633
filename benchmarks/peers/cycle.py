"""Prints the median seconds to start an embedded server, get a call in flight, and stop it."""

import http.client
import json
import statistics
import time
from urllib.parse import urlsplit

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
PARAMS = {"name": "echo", "arguments": {"message": "hold"}, "_meta": META}
BODY = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": PARAMS})
HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2026-07-28",
    "Mcp-Method": "tools/call",
    "Mcp-Name": "echo",
}


def time_cycles(embedded, arrived):
    seconds = []
    for _ in range(11):
        arrived.clear()
        began = time.perf_counter()
        with embedded() as url:
            connection = http.client.HTTPConnection(urlsplit(url).netloc)
            connection.request("POST", "/mcp", BODY, HEADERS)
            if not arrived.wait(30):
                raise SystemExit("The call never reached its handler.")
        seconds.append(time.perf_counter() - began)
        connection.close()
    print(statistics.median(seconds[1:]))  # The first one pays for the imports.
