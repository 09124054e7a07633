"""A client for `codex app-server`, whose protocol of threads and turns is not MCP.

A *thread* is a conversation, and a *turn* one prompt with all that follows from it. This client
runs one turn, or asks for the status of the MCP servers, and then judges all that the process did.
"""
