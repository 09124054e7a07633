"""Our own small MCP client. The doctor, `call`, the proxy and the smoke test all use it.

A *target* says where a server is. A *link* carries messages over one transport. `connect` finds the
server's era and gives a *connection*. Whatever goes wrong is a typed *failure* with its evidence.
Every wait has a timeout, every read has a bound, and no child process outlives its connection.
"""

from mcp_spar.mcp_client.connection import Connection, connect
from mcp_spar.protocol.target import HttpTarget, StdioTarget, Target

__all__ = ["Connection", "HttpTarget", "StdioTarget", "Target", "connect"]
