"""Tests the probe itself: our MCP client in each era on a real pipe, then the report on it."""

import asyncio
import os
import tempfile
from contextlib import suppress

from mcp_spar.base.errors import WorkError
from mcp_spar.base.markers import MARKER
from mcp_spar.mcp_client import Connection, StdioTarget, connect, failures
from mcp_spar.mcp_client.evidence import LoggedMessage
from mcp_spar.probe.features import capabilities_in
from mcp_spar.probe.model import Capabilities
from mcp_spar.probe.prompt import SPAR
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import LATEST, LATEST_LEGACY, Revision
from mcp_spar.protocol.values import at, list_at
from mcp_spar.trace.reader import read_trace

# The rows that the script must turn to `yes`.
EXPECTED = (
    *("modern-era", "legacy-era", "server/discover", "initialize", "notifications/initialized"),
    *("per-request-version", "per-request-capabilities", "per-request-client-info"),
    *("tools/list", "tools/call", "resources/list", "resources/templates/list", "resources/read"),
    *("prompts/list", "prompts/get", "completion/complete", "ping", "handle", "structured-result"),
    *("tool-error", "resource-link", "resource-template", "search-fetch", "list-changed"),
    *("input-required-retry", "elicitation/create", "sampling/createMessage", "roots/list"),
    *("declared-vs-used", "channel-instructions", "channel-description", "channel-text"),
)

_SECONDS = 60
_ANSWERS: dict[str, Json] = {
    "elicitation/create": {"action": "accept", "content": {"answer": "green"}},
    "roots/list": {"roots": []},
    "sampling/createMessage": {
        "role": "assistant",
        "content": {"type": "text", "text": "Yes."},
        "model": "scripted",
    },
}


def smoke_test(keep: str | None = None) -> Capabilities:
    """The report on the script's traffic. With `keep`, its trace is appended to that file."""
    with tempfile.TemporaryDirectory(prefix="mcp-spar-") as folder:
        trace = keep or os.path.join(folder, "trace.ndjson")
        earlier = len(read_trace(trace)) if os.path.isfile(trace) else 0
        command = [*SPAR, "serve", "probe", "--trace", trace]
        server = StdioTarget(command, {"MCP_SPAR_CACHE": folder})
        for revision in (LATEST, LATEST_LEGACY):
            asyncio.run(_run_script(server, revision))
        return capabilities_in(read_trace(trace)[earlier:])


async def _run_script(server: StdioTarget, revision: Revision) -> None:
    log: list[LoggedMessage] = []
    try:
        async with connect(
            server, revision=revision.name, timeout=_SECONDS, observer=log.append, answers=_ANSWERS
        ) as connection:
            await _script(connection, log)
    except failures.McpFailure as failure:
        said = failure.evidence.stderr[-2000:].strip() or "nothing"
        raise WorkError(f"The smoke test's server failed. {failure} It said: {said}") from None


async def _script(connection: Connection, log: list[LoggedMessage]) -> None:
    async def ask(method: str, **params: object) -> Json:
        with suppress(failures.ErrorReply):  # The report shows which feature was refused.
            return await connection.request(method, params)
        return {}

    async def call(tool: str, **arguments: object) -> Json:
        return await ask("tools/call", name=tool, arguments=arguments)

    if not connection.greeting.revision.modern:
        await ask("ping")
    for kind in ("tools", "resources", "resources/templates", "prompts"):
        await ask(f"{kind}/list")
    for tool in ("echo_meta", "structured_result", "tool_error", "needs_roots", "needs_sampling"):
        await call(tool)
    await call("needs_form_input", topic="colours")
    handle = at(await call("create_handle", target="notes"), "structuredContent", "handle")
    await call("use_handle", handle=handle, query="latest")
    for hit in list_at(await call("search", query="handles"), "structuredContent", "results"):
        await call("fetch", id=hit["id"])
    for block in (await call("resource_link_result")).get("content", ()):
        if uri := block.get("uri"):
            await ask("resources/read", uri=uri)
    await ask("resources/read", uri="probe://documents/eras")
    await ask("prompts/get", name="probe_prompt")
    prompt = {"type": "ref/prompt", "name": "probe_prompt"}
    await ask("completion/complete", ref=prompt, argument={"name": "topic", "value": "h"})
    await call("change_tools")
    await ask("tools/list")
    await call("show_marker", place="text")
    received = "".join(str(entry.payload) for entry in log if entry.direction == "received")
    await call("report_markers", markers=[marker[0] for marker in MARKER.finditer(received)])
