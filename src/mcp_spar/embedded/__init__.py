"""A server inside the user's own Python process: `mcp_spar.serve()` and the `spar` fixture.

The HTTP side runs on a thread of its own, so sync and async code can both block on it. The stdio
side is a real `mcp-spar serve` process that the client under test launches. The two share a state
file, which holds the rules' counts and our orders, and their traces meet in one journal.
"""
