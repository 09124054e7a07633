"""Asks an upstream for its tools, in a connection of our own."""

import os

from mcp_spar.base.errors import WorkError
from mcp_spar.base.text import excerpt, last_words
from mcp_spar.mcp_client import HttpTarget, StdioTarget, Target, connect, failures
from mcp_spar.mcp_client.trust import CA_FILE
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import objects_at
from mcp_spar.server.proxy.process import find_program
from mcp_spar.server.proxy.upstream import STATE, Upstream

# A first `npx` or `uvx` has a package to fetch.
_SECONDS_TO_ANSWER = 60
_STDERR_SHOWN = 600


def target_of(upstream: Upstream) -> Target:
    if upstream.url:
        return HttpTarget(upstream.url, upstream.header_values(), transport="http")
    return StdioTarget(upstream.command, *upstream.surroundings())


def upstream_of(target: Target, reset: tuple[str, ...] = ()) -> Upstream:
    if isinstance(target, HttpTarget):
        headers = tuple(f"{name}: {value}" for name, value in target.checked_headers().items())
        return Upstream(url=target.url, headers=headers, reset=reset, ca_file=CA_FILE.get())
    environment = os.environ if target.env is None else target.env
    wanted = {name: environment.get(name) for name in (*os.environ, *environment)}
    changed = {k: v for k, v in wanted.items() if v != os.environ.get(k) or STATE in (v or "")}
    folder = target.cwd and (target.cwd if STATE in target.cwd else os.path.abspath(target.cwd))
    return Upstream(command=tuple(target.command), variables=changed, folder=folder, reset=reset)


async def survey(upstream: Upstream) -> dict[str, Json] | None:
    """Its tools by name, or None if it is up but will not list them, as after a 401."""
    if upstream.command:
        find_program(upstream)  # A wrong command is the user's mistake, and not a failed start.
    try:
        # The legacy era goes first, since a legacy server may not answer `server/discover`.
        async with connect(
            target_of(upstream),
            revision="legacy",
            or_modern=True,
            lenient=True,
            timeout=_SECONDS_TO_ANSWER,
        ) as server:
            return {
                str(tool.get("name")): tool
                for tool in objects_at(await server.list_all("tools", as_sent=True))
            }
    except failures.PastALimit as failure:
        raise WorkError(f"The upstream server {upstream.label}: {failure}") from None
    except (
        failures.ErrorReply,
        failures.HttpFailure,
        failures.NoCommonRevision,
        failures.BadReply,
    ):
        return None
    except failures.McpFailure as failure:
        if isinstance(failure, failures.Unreachable):
            problem = f"cannot be reached: {failure.detail}. {failure.advice}"
        else:
            problem = f"did not list its tools. {failure}"
        if isinstance(failure, failures.NoAnswer):
            problem += " Check that it is an MCP server: `mcp-spar doctor` can tell."
        if noise := failure.evidence.noise:
            problem += f" It printed {excerpt(noise[-1])!r}, which is no message."
        if stderr := last_words(failure.evidence.stderr, _STDERR_SHOWN):
            problem += f" Its stderr ended with: {stderr}"
        raise WorkError(f"The upstream server {upstream.label} {problem}") from None
