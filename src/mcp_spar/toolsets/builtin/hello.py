"""Two tools that change nothing, for scenarios that need only something to call."""

from collections.abc import Mapping

from mcp_spar.toolsets.toolset import Toolset


def build(options: Mapping[str, str]) -> Toolset:
    hello = Toolset("hello")

    @hello.tool(read_only=True)
    def hello_read() -> str:
        """Says hello. Stands for a read, and changes no data."""
        return "Hello."

    @hello.tool(read_only=True, writes=True)
    def hello_write() -> str:
        """Stands for a write in permission tests. It changes no data."""
        return "Write accepted. No data was changed."

    return hello
