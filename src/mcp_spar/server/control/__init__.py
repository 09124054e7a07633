"""Live switching: a page and an HTTP API that steer a running server from a port of their own.

They share nothing with the MCP port, so a tunnel to that port cannot reach them.
"""
