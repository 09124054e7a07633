"""A server inside the user's own Python process: `mcp_spar.serve()` and the `spar` fixture.

The HTTP server runs on a thread of its own, so sync and async code can both block on it. Over stdio
the client under test launches a real `mcp-spar serve` process. The two share the rules' counts and
the pending actions through a state file, and both traces go into one journal.
"""
