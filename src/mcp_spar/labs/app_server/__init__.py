"""A client for `codex app-server`, whose protocol of threads and turns is not MCP.

It runs one turn, or asks for the status of the MCP servers, and then judges all that the process
did. The protocol itself is in `clients/hosts/app_server.py`.
"""
