"""What a check is asked to do."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.workflows.check.flow import FlowStep

if TYPE_CHECKING:
    from mcp_spar.clients.base import Client

MAIN_HOSTS = ("claude-code", "codex", "gemini-cli", "opencode", "qwen-code")
DEFAULT_SECONDS = 60.0


class CheckRequest(msgspec.Struct, frozen=True, kw_only=True):
    """`seconds` is the limit for the server's start, and for each call.

    Sealing judges each host's record twice more, so it is done only for one that is to be shown.
    """

    upstream: Upstream
    clients: "Sequence[Client]"
    steps: Sequence[FlowStep] = ()
    rehearses: bool = True
    server_name: str | None = None
    seconds: float = DEFAULT_SECONDS
    jobs: int | None = None
    seals_records: bool = True

    @property
    def conversations(self) -> int:
        return len(self.clients) * (2 if self.steps and self.rehearses else 1)
