"""mcp-spar: a sparring partner for MCP clients."""

from mcp_spar.version import VERSION as __version__

__all__ = ["__version__"]
