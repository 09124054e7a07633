"""A small MCP App: a tool that shows a page, and a tool through which the page says that it runs.

A model may read the page and call that tool itself. So the page proves that it ran with a number
that only running its script gives.
"""

import os

from mcp_spar.base.files import read_text
from mcp_spar.protocol.apps import APP_MIME_TYPE
from mcp_spar.toolsets.content import ToolResult
from mcp_spar.toolsets.toolset import Toolset

APP_URI = "ui://probe/app"
# The script in app.html reaches this by multiplying 5,000 times.
PROOF = pow(48_271, 5_000, 2**31 - 1)


def add_app(probe: Toolset) -> None:
    # Hosts from before the extension was final read the flat key.
    shows_page = {"ui": {"resourceUri": APP_URI}, "ui/resourceUri": APP_URI}

    @probe.tool(read_only=True, meta=shows_page)
    def show_app() -> ToolResult:
        """Shows a small page, in a client that runs MCP Apps. Others get only a line of text."""
        ticket = os.urandom(4).hex()
        text = f"A client that runs MCP Apps now shows a page with the ticket {ticket}."
        return ToolResult(content=[text], structured={"ticket": ticket})

    @probe.tool(read_only=True, meta={"ui": {"visibility": ["app"]}})
    def app_report(proof: int, ticket: str = "") -> str:
        """Only the probe's page calls this, to say that it runs."""
        return "The server has heard from this page." if proof == PROOF else "Wrong proof."

    @probe.resource(APP_URI, name="probe_app", mime_type=APP_MIME_TYPE)
    def page() -> str:
        """The page that show_app shows."""
        return read_text(os.path.join(os.path.dirname(__file__), "app.html"))
