"""Cline's command line."""

from mcp_spar.clients.hosts.host import VISION_MODEL, Host
from mcp_spar.clients.hosts.session import (
    DUMMY_KEY,
    FIRST_MESSAGE,
    HostSession,
    HostSetup,
    OneMessageSession,
    Unsupported,
)
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import object_at, text_at, texts_of
from mcp_spar.scripted_model.parts import ToolCall

VERSION = "3.0.76"

_PROVIDER = "openai-compatible"


class _ClineRun(OneMessageSession):
    mode = "cline --json"

    def on_event(self, event: Json) -> None:
        inner = event.get("event") or {}
        if inner.get("type") == "content_end" and inner.get("contentType") == "tool":
            output = object_at(inner, "output")
            outcome = "tool-error" if output.get("isError") else "result"
            if inner.get("error"):
                self.report(inner["toolCallId"], "error", output.get("error") or inner["error"])
            else:
                self.report(inner["toolCallId"], outcome, "\n".join(texts_of(output)))
        elif event["type"] == "error":
            self.notice(text_at(event, "message"))
        if event["type"] == "run_result":
            self.in_turn = False


class _ClineTools(ToolAccess):
    harmless_call = ToolCall("search_codebase", {"queries": ["none"]})


def _entry(setup: HostSetup) -> Json:
    return {"type": "streamableHttp", "url": setup.url} if setup.url else setup.launch


class Cline(Host):
    package = "cline"
    pinned = VERSION
    download_megabytes = 93
    programs = ("@cline/cli-*/bin/cline", "@cline/cli-*/bin/cline.exe")
    api = "OpenAI Chat Completions"
    model = VISION_MODEL
    passes_images = False
    tool_access = _ClineTools

    def session(self, setup: HostSetup) -> HostSession:
        if setup.oauth is not None:
            raise Unsupported("it signs in only from its interactive wizard")
        setup.write(
            ".cline/data/settings/cline_mcp_settings.json", {"mcpServers": setup.servers(_entry)}
        )
        # This is what `cline auth` saves.
        provider = {"provider": _PROVIDER, "apiKey": DUMMY_KEY, "model": self.model}
        saved = {"settings": {**provider, "baseUrl": f"{setup.model}/v1"}, "tokenSource": "manual"}
        providers = {_PROVIDER: {**saved, "updatedAt": "2026-01-01T00:00:00.000Z"}}
        settings = {"version": 1, "lastUsedProvider": _PROVIDER, "providers": providers}
        setup.write(".cline/data/settings/providers.json", settings)
        env = {
            "CLINE_NO_AUTO_UPDATE": "1",
            "CLINE_TELEMETRY_DISABLED": "1",
            # Otherwise it may hand the session to a daemon on a fixed port.
            "CLINE_SESSION_BACKEND_MODE": "local",
        }
        data = str(setup.home / ".cline" / "data")
        return _ClineRun(
            setup, ["--data-dir", data, "--act", "--json", "--retries", "1000", FIRST_MESSAGE], env
        )


create = Cline
