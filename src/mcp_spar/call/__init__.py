"""`mcp-spar call`: reads what to send, sends it on one connection, and shows what came of it."""
