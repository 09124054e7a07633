"""A tool whose every reply is different, so that a reply given to the wrong call shows."""

import os
from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from mcp_spar.toolsets.toolset import Toolset


def build(options: Mapping[str, str]) -> Toolset:
    tickets = Toolset("tickets")

    @tickets.tool(read_only=True)
    def take_ticket(holder: Annotated[str, Meta(max_length=200)] = "anyone") -> str:
        """Gives a ticket with a new code. It changes no data."""
        return f"Ticket {os.urandom(6).hex()} is for {holder}."

    return tickets
