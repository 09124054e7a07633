"""A ledger whose writes really change it, so that a repeated write leaves a mark.

Its entries are kept with the server's state: with --state they outlive a crash.
"""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from mcp_spar.toolsets.content import ToolError
from mcp_spar.toolsets.toolset import Toolset

_MOST_ENTRIES = 1_000
Text = Annotated[str, Meta(max_length=200)]


def build(options: Mapping[str, str]) -> Toolset:
    ledger = Toolset("ledger")

    @ledger.tool(idempotent=False, destructive=False)
    def ledger_append(entry: Text = "Paid 10 credits") -> str:
        """Adds an entry to the ledger. Each call adds another."""
        with ledger.memory() as values:
            entries = values.setdefault("ledger-entries", [])
            if len(entries) >= _MOST_ENTRIES:
                raise ToolError(f"The ledger is full: it holds {_MOST_ENTRIES} entries.")
            entries.append(entry)
            return f"Added entry {len(entries)}."

    @ledger.tool(idempotent=True, destructive=True)
    def ledger_rename(title: Text = "Accounts") -> str:
        """Sets the ledger's title. Repeating the call changes nothing more."""
        with ledger.memory() as values:
            values["ledger-title"] = title
        return f"The title is now {title}."

    @ledger.tool(read_only=True)
    def ledger_read() -> str:
        """Gives the ledger's title and entries."""
        with ledger.memory() as values:
            title = values.get("ledger-title", "Untitled")
            entries = values.get("ledger-entries", [])
        lines = [f"{number}. {entry}" for number, entry in enumerate(entries, 1)]
        return "\n".join([f"{title}. Entries: {len(entries)}.", *lines])

    return ledger
