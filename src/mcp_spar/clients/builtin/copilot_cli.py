"""GitHub Copilot CLI, offline with a provider of one's own."""

from typing import ClassVar

from mcp_spar.base.files import cache_folder
from mcp_spar.clients.answer import REFUSED
from mcp_spar.clients.hosts.acp import AcpSession
from mcp_spar.clients.hosts.host import VISION_MODEL, Host
from mcp_spar.clients.hosts.session import DUMMY_KEY, HostSession, HostSetup, Unsupported
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import text_at
from mcp_spar.scripted_model.parts import ToolCall

VERSION = "1.0.102"

_ARGUMENTS = ("--no-auto-update", "--disable-builtin-mcps", "--no-custom-instructions")
_EXTENSION = "github.com/copilot"
_STATUS = "session.mcp_server_status_changed"
_PROBLEMS = ("session.error", "session.warning")


class _CopilotAcp(AcpSession):
    """The protocol has no word for a server's status, so Copilot's own events are asked for."""

    capabilities: ClassVar[Json] = {"_meta": {_EXTENSION: {"events": [_STATUS, *_PROBLEMS]}}}

    def on_notification(self, method: str, params: Json) -> None:
        super().on_notification(method, params)
        if method != f"{_EXTENSION}/sessionEvent":
            return
        kind, data = params["type"], params["data"]
        if kind == _STATUS and data["serverName"] == self.setup.server:
            failed = data["status"] not in ("pending", "connected")
            self.note_server_status(data["status"], failed, data.get("error"))
        elif kind in _PROBLEMS:
            self.notice(text_at(data, "message"))


class _CopilotTools(ToolAccess):
    harmless_call = ToolCall("glob", {"pattern": "none"})
    prefix = ""


def _entry(setup: HostSetup) -> Json:
    server = {"type": "http", "url": setup.url} if setup.url else setup.launch
    return {"type": "local", **server, "tools": ["*"]}


class CopilotCli(Host):
    package = "@github/copilot"
    pinned = VERSION
    download_megabytes = 129
    programs = ("@github/copilot-*/copilot", "@github/copilot-*/copilot.exe")
    api = "OpenAI Chat Completions"
    model = VISION_MODEL
    passes_images = False
    note = (
        "It runs with a provider of one's own, where it passed no image on. That may differ with "
        "GitHub's models. By default it passes on the instructions of allow-listed servers only."
    )
    tool_access = _CopilotTools
    departures = ("GitHub's own MCP server is off", "a prompt may hold a million tokens")
    instead_of_asking = REFUSED
    annotations_that_run = ({"readOnlyHint": True},)

    def session(self, setup: HostSetup) -> HostSession:
        if setup.oauth is not None:
            raise Unsupported("it signs in only from its interactive screen")
        servers = setup.servers(_entry)
        setup.write(".copilot/mcp-config.json", {"mcpServers": servers})
        env = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{setup.model}/v1",
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": self.model,
            # Otherwise a large tool list would test the size of that one model's context.
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "1000000",
            # It unpacks 235 MB of itself on its first start, so the cells share that copy.
            "COPILOT_PKG_CACHE_HOME": str(cache_folder() / "copilot-unpacked" / self.version),
        }
        return _CopilotAcp(setup, [*_ARGUMENTS, "--acp"], env)


create = CopilotCli
