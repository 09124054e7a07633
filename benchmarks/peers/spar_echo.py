"""The echo tool on mcp-spar, through the toolset API that users get."""

from mcp_spar import Toolset

tools = Toolset("echo")


@tools.tool
def echo(message: str) -> str:
    """Says the message back."""
    return message
