"""Live switching: a page and an HTTP API that steer a running server from a port of their own.

The MCP port serves neither of them, so a tunnel to that port cannot reach them.
"""
