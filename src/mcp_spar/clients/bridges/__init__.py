"""Bridges, proxies and gateways as clients.

Our own MCP client is the *front*. It speaks to the bridge, which speaks to the test server. A
cell's transport is that of the server's side. The front repeats no request, opens no new session
and starts nothing again, so all that is lost on the way is the bridge's doing.
"""
