"""Tests the probe itself: a scripted client of each era on a real pipe, then the report on it."""

import itertools
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mcp_spar.base.errors import WorkError
from mcp_spar.base.markers import MARKER
from mcp_spar.base.version import VERSION
from mcp_spar.probe.features import capabilities_in
from mcp_spar.probe.model import Capabilities
from mcp_spar.probe.prompt import SPAR
from mcp_spar.protocol import jsonrpc, revisions
from mcp_spar.protocol.jsonrpc import Json, RpcError
from mcp_spar.protocol.revisions import LATEST, LATEST_LEGACY, Revision
from mcp_spar.protocol.values import at, object_at, text_at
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
_INFO = {"name": "mcp-spar-smoke", "version": VERSION}
_CAPABILITIES: Json = {"elicitation": {}, "sampling": {}, "roots": {}}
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
        for revision in (LATEST, LATEST_LEGACY):
            with _served(revision, trace, folder) as pipe:
                _script(pipe)
        return capabilities_in(read_trace(trace)[earlier:])


class _Pipe:
    def __init__(self, server: "subprocess.Popen[bytes]", revision: Revision) -> None:
        assert server.stdin is not None and server.stdout is not None
        self.revision = revision
        self.heard = ""
        self._up, self._down = server.stdin, server.stdout
        self._ids = itertools.count(1)

    def send(self, message: Json) -> None:
        self._up.write(jsonrpc.encode(message) + b"\n")
        self._up.flush()

    def ask(self, method: str, **params: object) -> Json:
        if self.revision.modern:
            params["_meta"] = {
                revisions.META_VERSION: self.revision.name,
                revisions.META_CAPABILITIES: _CAPABILITIES,
                revisions.META_CLIENT: _INFO,
            }
        self.send(jsonrpc.request(next(self._ids), method, params))
        while "method" in (message := jsonrpc.decode(self._down.readline())):
            if "id" in message:
                self.send(jsonrpc.result(message["id"], _ANSWERS[message["method"]]))
        self.heard += str(message)
        return object_at(message, "result")

    def call(self, tool: str, **arguments: object) -> Json:
        result = self.ask("tools/call", name=tool, arguments=arguments)
        if questions := object_at(result, "inputRequests"):
            answers = {key: _ANSWERS[asked["method"]] for key, asked in questions.items()}
            retry = {"inputResponses": answers, "requestState": result.get("requestState")}
            return self.ask("tools/call", name=tool, arguments=arguments, **retry)
        return result


@contextmanager
def _served(revision: Revision, trace: str, folder: str) -> Iterator[_Pipe]:
    command = [*SPAR, "serve", "probe", "--trace", trace]
    env, pipe = {**os.environ, "MCP_SPAR_CACHE": folder}, subprocess.PIPE
    with tempfile.TemporaryFile() as stderr:
        server = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=stderr, env=env)
        watchdog = threading.Timer(_SECONDS, server.kill)
        watchdog.start()
        try:
            yield _Pipe(server, revision)
        except (OSError, RpcError):
            stderr.seek(0)
            said = stderr.read()[-2000:].decode(errors="replace").strip() or "nothing"
            raise WorkError(
                f"The smoke test's server stopped answering in JSON. It said: {said}"
            ) from None
        finally:
            with suppress(OSError):
                server.communicate()
            watchdog.cancel()


def _script(pipe: _Pipe) -> None:
    if pipe.revision.modern:
        pipe.ask("server/discover")
    else:
        version = pipe.revision.name
        pipe.ask(
            "initialize", protocolVersion=version, capabilities=_CAPABILITIES, clientInfo=_INFO
        )
        pipe.send(jsonrpc.notification("notifications/initialized"))
        pipe.ask("ping")
    for kind in ("tools", "resources", "resources/templates", "prompts"):
        pipe.ask(f"{kind}/list")
    for tool in ("echo_meta", "structured_result", "tool_error", "needs_roots", "needs_sampling"):
        pipe.call(tool)
    pipe.call("needs_form_input", topic="colours")
    created = pipe.call("create_handle", target="notes")
    pipe.call("use_handle", handle=at(created, "structuredContent", "handle"), query="latest")
    for hit in at(pipe.call("search", query="handles"), "structuredContent", "results") or ():
        pipe.call("fetch", id=hit["id"])
    for block in pipe.call("resource_link_result").get("content", ()):
        if uri := text_at(block, "uri"):
            pipe.ask("resources/read", uri=uri)
    pipe.ask("resources/read", uri="probe://documents/eras")
    pipe.ask("prompts/get", name="probe_prompt")
    prompt = {"type": "ref/prompt", "name": "probe_prompt"}
    pipe.ask("completion/complete", ref=prompt, argument={"name": "topic", "value": "h"})
    pipe.call("change_tools")
    pipe.ask("tools/list")
    pipe.call("show_marker", place="text")
    pipe.call("report_markers", markers=[found[0] for found in MARKER.finditer(pipe.heard)])
