"""Asks the server what it offers before any host starts, and asks the doctor if that fails."""

import os
from contextlib import suppress
from importlib import import_module
from typing import Any

from mcp_spar.base.errors import InputError
from mcp_spar.base.redaction import Redactor
from mcp_spar.doctor.examination import Examination, config_of, visit_all
from mcp_spar.doctor.quoting import Quoter
from mcp_spar.doctor.visit import VisitOptions
from mcp_spar.host_configs.model import Command, Remote
from mcp_spar.mcp_client import HttpTarget, StdioTarget, Target, connect, failures
from mcp_spar.mcp_client.connection import Connection
from mcp_spar.process.activity import Stopwatch
from mcp_spar.protocol.values import text_at
from mcp_spar.workflows.check.conversation import by_name
from mcp_spar.workflows.check.model import ServerFacts, ServerFinding

_OTHERS = ("resources", "resourceTemplates", "prompts")
# A server may leave a request unanswered if it has not declared that capability.
_SECONDS_FOR_A_GUESS = 2.0


async def ask_server(target: Target, seconds: float) -> ServerFacts:
    """Raises McpFailure if the server does not get as far as its tool list."""
    if isinstance(target, HttpTarget):
        import_module("mcp_spar.mcp_client.streamable")  # Our own start is not the server's.
    stopwatch = Stopwatch()
    # The legacy era goes first, since a legacy server may leave `server/discover` unanswered.
    async with connect(target, revision="legacy", or_modern=True, timeout=seconds) as connection:
        if connection.transport == "sse":
            raise InputError(
                "The server speaks only the HTTP+SSE transport of 2024-11-05, which `check` cannot "
                "carry to the hosts. Name its Streamable HTTP URL or its command."
            )
        greeting = connection.greeting
        has_tools = "tools" in greeting.capabilities
        tools = await connection.list_all("tools", as_sent=True) if has_tools else []
        ready, starved = stopwatch.read()
        connection.timeout = min(seconds, _SECONDS_FOR_A_GUESS)
        tools = tools if has_tools else await _if_listed(connection, "tools")
        others = [] if tools else [key for key in _OTHERS if await _if_listed(connection, key)]
        name = " ".join(
            filter(None, (text_at(greeting.server_info, k) for k in ("name", "version")))
        )
        return ServerFacts(
            name=name or "The server",
            transport=connection.transport,
            startup_seconds=round(ready, 2),
            starved_seconds=round(starved, 2),
            declares_tools=has_tools,
            has_other_uses=bool(others),
            instructions=greeting.instructions or "",
            tools=by_name(tools),
        )


async def _if_listed(connection: Connection, key: str) -> list[Any]:
    with suppress(failures.McpFailure):
        return await connection.list_all(key)
    return []


async def diagnosis(
    target: Target, failure: failures.McpFailure, redactor: Redactor
) -> list[ServerFinding]:
    """The doctor's findings, or the failure itself if the doctor sees nothing wrong."""
    is_bare = isinstance(target, HttpTarget) and not target.bearer and not target.headers
    if is_bare and isinstance(failure, failures.HttpStatus) and failure.status == 401:
        found = [("The server wants a sign-in (HTTP 401).", "Add --sign-in, or --bearer TOKEN.")]
    elif isinstance(failure, failures.PastALimit):
        found = [(str(failure), failure.fix)]
    else:
        found = await _ask_doctor(target, failure)
    found = found or [(str(failure), "If the server is only slow, raise --timeout.")]
    return [
        ServerFinding(
            client=None,
            kind="server-lost",
            severity="error",
            cause="does-not-start",
            what=redactor.text(message),
            why="",
            fix=redactor.text(fix),
        )
        for message, fix in found
    ]


async def _ask_doctor(target: Target, failure: failures.McpFailure) -> list[tuple[str, str]]:
    seconds = failure.seconds if isinstance(failure, failures.NoAnswer) else None
    if isinstance(target, StdioTarget):
        own = {k: v for k, v in (target.env or {}).items() if v != os.environ.get(k)}
        named: Command | Remote = Command(tuple(target.command), own, target.cwd)
        options = VisitOptions(seconds)
    else:
        named = Remote(target.url)
        options = VisitOptions(seconds, target.bearer, dict(target.headers))
    examination = Examination(config_of(named, None), Quoter())
    await visit_all(examination.to_visit, options)
    findings = examination.report().all_findings
    errors = [finding for finding in findings if finding.severity == "error"]
    return [(finding.message, finding.fix) for finding in errors or findings]
