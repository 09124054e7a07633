"""What a connection saw, as the server sent it. Redact and escape it before showing it."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec

KEPT_ITEMS = 20
KEPT_CHARACTERS = 2_000


class LoggedMessage(msgspec.Struct, frozen=True):
    """One entry of a transcript.

    `payload` is the JSON value of a `message`, and text for the other kinds: `raw` is what was
    not a message, `http` a request line or a status line, and `note` a decision of ours.
    """

    direction: Literal["sent", "received"]
    kind: Literal["message", "raw", "http", "note"]
    payload: Any
    headers: tuple[tuple[str, str], ...] = ()


Observer = Callable[[LoggedMessage], None]


class ConnectionLog(msgspec.Struct):
    """What happened besides the answers. Each list keeps its first KEPT_ITEMS entries."""

    # Is given all traffic as it passes.
    observer: Observer | None = None
    # Lines of stdout, or events, that were not JSON-RPC messages.
    noise: list[str] = []
    noise_count: int = 0
    # Responses to no request of ours.
    strays: list[str] = []
    # The methods of the server's requests that we refused.
    refused: list[str] = []
    # The tools of the last listing that have an invalid `x-mcp-header`, and what is wrong with it.
    dropped_tools: dict[str, str] = {}
    # The rest is filled in when a process has been stopped. No exit code means that we ended it.
    stderr: str = ""
    unfinished_line: str = ""
    exit_code: int | None = None


def keep(items: list[str], text: str) -> None:
    if len(items) < KEPT_ITEMS:
        items.append(text[:KEPT_CHARACTERS])
