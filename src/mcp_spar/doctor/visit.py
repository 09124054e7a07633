"""Launches or connects as the host would, and goes on to the tool list and an optional call."""

import os
import time
from typing import Any

from msgspec import Struct

from mcp_spar.base.errors import InputError
from mcp_spar.base.text import some_of
from mcp_spar.doctor import explain, tool_list
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.findings import FindingStage, Offer
from mcp_spar.host_configs.resolve import startup_limit
from mcp_spar.mcp_client import connect, failures
from mcp_spar.mcp_client.connection import Connection
from mcp_spar.mcp_client.evidence import LoggedMessage
from mcp_spar.protocol.output_schema import OUTPUT_SCHEMA_FIX, output_problem
from mcp_spar.protocol.target import HttpTarget, StdioTarget
from mcp_spar.protocol.tool_result import base64_problem, form_problem
from mcp_spar.protocol.values import at, list_at

WAIT_SECONDS = 30.0
LONGEST_WAIT_SECONDS = 120.0
# Waiting a little past the host's limit tells a slow server from a silent one.
OVERTIME_SECONDS = 6.0


class VisitOptions(Struct, frozen=True):
    """What the command line adds to every visit."""

    timeout: float | None = None
    bearer: str | None = None
    headers: dict[str, str] = {}
    tool: str | None = None
    arguments: dict[str, Any] = {}


async def visit(draft: ExaminedServer, options: VisitOptions) -> None:
    if (target := _client_target(draft, options)) is None:
        return
    era = "legacy" if _speaks_modern(draft, target) is not True else None
    failure = await _attempt(draft, target, era, options)
    if failure and isinstance(target, HttpTarget):
        from mcp_spar.doctor import reroute  # It brings in aiohttp, which stdio does without.

        if better := await reroute.find(draft, target, failure, options.timeout):
            failure = await _attempt(draft, target := better, era, options)
    if failure and era and _may_be_modern_only(failure):
        if await _attempt(draft, target, "modern", options) is None:
            explain.modern_only(draft, is_sure=_speaks_modern(draft, target) is False)
            return
    if isinstance(target, HttpTarget):
        from mcp_spar.doctor import sign_in

        if isinstance(failure, failures.HttpStatus) and failure.status == 401:
            await sign_in.explain(draft, target, failure, options.timeout)
            return
        if failure is None and options.bearer:
            await sign_in.check_without_token(draft, target, options.timeout)
    if failure:
        explain.failure(draft, failure, "handshake")


def _client_target(draft: ExaminedServer, options: VisitOptions) -> StdioTarget | HttpTarget | None:
    found = draft.target()
    assert found is not None
    if isinstance(found, StdioTarget):
        return found
    transport = found.transport
    if transport in ("stdio", "other") or found.url.startswith(("unix:", "pipe:")):
        draft.skip("Not tried: the doctor speaks only stdio, Streamable HTTP and HTTP+SSE.")
        return None
    headers = {**found.headers, **options.headers}
    target = HttpTarget(found.url, headers, options.bearer, transport, follow_redirects=False)
    try:
        target.checked_headers()
    except InputError as error:
        if not draft.is_from_file:
            raise InputError(draft.quoter.hide(str(error))) from None
        message, _, fix = str(error).rpartition(". ")
        draft.fail("config", f"{message}.", fix)
        return None
    return target


def _speaks_modern(draft: ExaminedServer, target: StdioTarget | HttpTarget) -> bool | None:
    """None if that is not known of this host."""
    is_stdio, fields = isinstance(target, StdioTarget), draft.fields
    opted_in = (
        at(draft.config.document.value, "features", "mcp_2026_07_28") is True
        or (is_stdio and fields.get("versionNegotiation") == "auto")
        or fields.get("protocol") not in (None, "legacy")
    )
    if opted_in or draft.host.is_any:
        return True
    if draft.host.modern_over is None or draft.entry.under == ("mcp", "servers"):
        return None
    return ("stdio" if is_stdio else "http") in draft.host.modern_over


def _may_be_modern_only(failure: failures.McpFailure) -> bool:
    refused = isinstance(failure, failures.HttpStatus) and failure.status in (400, 404)
    return refused or isinstance(failure, failures.NoCommonRevision | failures.ErrorReply)


def _startup_wait(draft: ExaminedServer, options: VisitOptions) -> float:
    limit = startup_limit(draft.fields, draft.host, os.environ)
    if options.timeout is not None:
        return options.timeout
    if limit is None or limit > LONGEST_WAIT_SECONDS:
        return WAIT_SECONDS
    return limit + OVERTIME_SECONDS


async def _attempt(
    draft: ExaminedServer, target: StdioTarget | HttpTarget, era: str | None, options: VisitOptions
) -> failures.McpFailure | None:
    """Reports all that follows a handshake. A failure before that is returned instead."""
    started = time.monotonic()
    stage: FindingStage | None = None
    timeout, startup = options.timeout or WAIT_SECONDS, _startup_wait(draft, options)
    last_page: dict[str, Any] = {}

    def note_page(traffic: LoggedMessage) -> None:
        nonlocal last_page
        if isinstance(at(traffic.payload, "result", "tools"), list):
            last_page = traffic.payload["result"]

    try:
        async with connect(
            target, revision=era, timeout=timeout, startup=startup, observer=note_page
        ) as connection:
            stage = "discovery"
            check_greeting(draft, connection, time.monotonic() - started)
            await _discover(draft, connection)
            if last_page:
                tool_list.check_page(draft, last_page, connection.greeting.revision)
            if options.tool is not None:
                stage = "call"
                await _call(draft, connection, options.tool, options.arguments)
            evidence = connection.evidence
    except failures.McpFailure as failure:
        if stage is None or (isinstance(failure, failures.HttpStatus) and failure.status == 401):
            return failure
        explain.failure(draft, failure, stage)
        return None
    explain.noise(draft, evidence, "warning")
    return None


def check_greeting(draft: ExaminedServer, connection: Connection, seconds: float) -> None:
    greeting = connection.greeting
    parts = [greeting.server_info.get(key) for key in ("name", "version")]
    identity = draft.quoter.quote(" ".join(part for part in parts if isinstance(part, str)), 80)
    draft.offer = Offer(identity, greeting.revision.name, connection.transport, round(seconds, 2))
    if not greeting.revision.modern and not all(isinstance(part, str) for part in parts):
        message = "The answer to initialize lacks `serverInfo` with a name and a version."
        fix = "The server must send both; the official SDKs refuse the handshake otherwise."
        draft.find("handshake", "error", message, fix)
    explain.slowness(draft, seconds)


async def _discover(draft: ExaminedServer, connection: Connection) -> None:
    capabilities = connection.greeting.capabilities
    if "tools" in capabilities:
        tool_list.check(
            draft, await connection.list_all("tools", as_sent=True), connection.greeting.revision
        )
    elif not {"resources", "prompts"} & set(capabilities):
        message = "The server declares no tools, resources or prompts, so hosts ask for none."
        draft.find("discovery", "warning", message, "It must declare them in `capabilities`.")
    for key in ("resources", "prompts"):
        if key in capabilities:
            try:
                await connection.list_all(key)
            except failures.McpFailure as failure:
                if connection.is_broken:
                    raise
                said = draft.quoter.quote(str(failure))
                message = f"The server declares {key}, but {key}/list fails. {said}"
                fix = f"The server must answer {key}/list, or not declare {key}."
                draft.find("discovery", "warning", message, fix)


async def _call(
    draft: ExaminedServer, connection: Connection, tool: str, arguments: dict[str, Any]
) -> None:
    assert draft.offer is not None
    if tool not in draft.offer.tools:
        why = "the entry's filters leave it out" if tool in draft.offer.filtered_out else ""
        message = f"{tool} was not called: {why or 'the server offers no such tool'}."
        draft.find("call", "error", message, f"Choose from: {some_of([*draft.offer.tools], 20)}.")
        return
    started = time.monotonic()
    result = await connection.call_tool(tool, arguments)
    content = list_at(result, "content")
    if problem := form_problem(result) or base64_problem(result):
        message = f"The result of {tool} is invalid: {problem}."
        draft.find("call", "error", message, "Correct the server. Strict hosts refuse this result.")
    elif result.get("isError") is True:
        said = " ".join(str(at(block, "text") or "") for block in content)
        message = f"{tool} ran and reported an error: {draft.quoter.quote(said)}"
        fix = explain.withheld_variables(draft, said)
        draft.find("call", "error", message, fix or "The connection works. Act on that message.")
    elif problem := output_problem(await connection.definition_of(tool), result):
        message = f"The result of {tool} breaks its outputSchema: {draft.quoter.quote(problem)}."
        draft.find("call", "error", message, OUTPUT_SCHEMA_FIX)
    else:
        draft.notes.append(
            f"{tool} was called, and answered in {time.monotonic() - started:.1f} s."
        )
