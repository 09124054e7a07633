"""Asks an upstream for its tools, in a connection of our own."""

from mcp_spar.base.errors import WorkError
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.first_contact import ask_server
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.server.proxy.process import find_program
from mcp_spar.server.proxy.upstream import Upstream

# A first `npx` or `uvx` has a package to fetch.
_SECONDS_TO_ANSWER = 60
_REFUSALS = (
    failures.ErrorReply,
    failures.HttpFailure,
    failures.NoCommonRevision,
    failures.BadReply,
)


async def survey(upstream: Upstream) -> dict[str, Json] | None:
    """Its tools by name, or None if it is up but will not list them, as after a 401."""
    if not upstream.is_remote:
        find_program(upstream)  # A wrong command is the user's mistake, and not a failed start.
    try:
        return (await ask_server(upstream.target, _SECONDS_TO_ANSWER, lenient=True)).tools
    except failures.McpFailure as failure:
        if isinstance(failure, _REFUSALS) and not isinstance(failure, failures.PastALimit):
            return None
        problem = f"did not list its tools. {failure.explanation} {failure.advice}"
        if isinstance(failure, failures.Unreachable):
            problem = f"cannot be reached: {failure.detail}. {failure.advice}"
        raise WorkError(f"The upstream server {upstream.label} {problem}") from None
