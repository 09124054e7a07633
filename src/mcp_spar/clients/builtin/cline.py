"""Cline's command line."""

from mcp_spar.clients.answer import RUNS
from mcp_spar.clients.hosts.acp import AcpSession
from mcp_spar.clients.hosts.host import VISION_MODEL, Host
from mcp_spar.clients.hosts.session import DUMMY_KEY, HostSession, HostSetup, Unsupported
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import object_at, texts_of
from mcp_spar.scripted_model.parts import ToolCall

VERSION = "3.0.76"

_PROVIDER = "openai-compatible"


class _ClineAcp(AcpSession):
    ops = frozenset({"turn"})  # Told to stop, it still waits for the call in hand.

    def on_notification(self, method: str, params: Json) -> None:
        """A call that the server answered is `completed`, with the server's own result."""
        update = params.get("update") or {}
        output = object_at(update, "rawOutput")
        if update.get("status") == "completed":
            outcome = "tool-error" if output.get("isError") else "result"
            self.report(update["toolCallId"], outcome, "\n".join(texts_of(output)))
        elif update.get("status") == "failed":
            self.report(
                update["toolCallId"], "error", output.get("error") or update.get("rawOutput")
            )


class _ClineTools(ToolAccess):
    harmless_call = ToolCall("search_codebase", {"queries": ["none"]})
    prefix = ""
    most_repeats = 4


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
    instead_of_asking = RUNS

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
            "CLINE_PROVIDER": _PROVIDER,
            "CLINE_MODEL": self.model,
            "CLINE_API_KEY": DUMMY_KEY,
            "CLINE_NO_AUTO_UPDATE": "1",
            "CLINE_TELEMETRY_DISABLED": "1",
            # Otherwise it may hand the session to a daemon on a fixed port.
            "CLINE_SESSION_BACKEND_MODE": "local",
        }
        data = str(setup.home / ".cline" / "data")
        return _ClineAcp(setup, ["--data-dir", data, "--acp"], env)


create = Cline
