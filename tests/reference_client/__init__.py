"""One good MCP client, and many that each have exactly one flaw, to prove the judge with.

The client shares no code with mcp-spar, so the two cannot share a misreading. A flaw is a subclass
that overrides one behaviour, and names the scenarios that must catch it: see `flaws/__init__.py`.
"""
