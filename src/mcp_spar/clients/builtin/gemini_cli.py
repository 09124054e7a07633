"""Google's Gemini CLI."""

from pathlib import Path

from mcp_spar.clients.hosts.acp import AcpSession
from mcp_spar.clients.hosts.browser import sign_in_by
from mcp_spar.clients.hosts.host import Host
from mcp_spar.clients.hosts.model.parts import Call
from mcp_spar.clients.hosts.naming import SERVER
from mcp_spar.clients.hosts.session import DUMMY_KEY, OneMessageSession, Session, Setting
from mcp_spar.clients.hosts.toolbox import Toolbox
from mcp_spar.protocol.jsonrpc import Json

VERSION = "0.72.0"

# With no model named, it first asks the API which one to use.
_MODEL = "gemini-2.5-flash"
_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    # A script repeats itself, which would be taken for a model stuck in a loop.
    "model": {"disableLoopDetection": True},
}


class GeminiCli(Host):
    label = "gemini-cli"
    package = "@google/gemini-cli"
    pinned = VERSION
    programs = ("@google/gemini-cli/bundle/gemini.js", "@google/gemini-cli/dist/index.js")
    oldest_node = 20

    def __init__(self, name: str, version: str, path: Path | None) -> None:
        super().__init__(name, version, path)
        self.settings = {"api": "Gemini", "model": _MODEL, "tools": "direct"}

    def session(self, setting: Setting) -> Session:
        server = {"type": "http", "url": setting.url} if setting.url else setting.launch
        _configure(setting, server)
        env = {
            "GEMINI_API_KEY": DUMMY_KEY,
            "GOOGLE_GEMINI_BASE_URL": setting.model,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_FORCE_FILE_STORAGE": "true",
        }
        session: Session
        if AcpSession.ops.intersection(setting.stage.ops):
            session = AcpSession(setting, ["-m", _MODEL, "--acp"], env)
        else:
            session = _Prompt(setting, ["-m", _MODEL, "-o", "stream-json"], env)
        session.toolbox = _Tools(Call("list_directory", {"dir_path": "."}))
        if setting.oauth is not None:
            session.before = lambda: _sign_in(setting, session.env, server)
        return session


def _configure(setting: Setting, server: Json) -> None:
    servers = {SERVER: {**server, "trust": True}}
    setting.write(".gemini/settings.json", {**_SETTINGS, "mcpServers": servers})


async def _sign_in(setting: Setting, env: dict[str, str], server: Json) -> str:
    """With `oauth.enabled` it asks at the terminal, as it connects. A short chat gets it there."""
    from mcp_spar.clients.hosts.model.server import ScriptedModel

    _configure(setting, {**server, "oauth": {"enabled": True}})
    try:
        async with ScriptedModel() as model:
            model.wind_up()
            command = [*setting.command, "-m", _MODEL, "-p", "Hello."]
            own = {**env, "GOOGLE_GEMINI_BASE_URL": model.url}
            return await sign_in_by(command, own, setting.work)
    finally:
        _configure(setting, server)


class _Tools(Toolbox):
    def resources(self, uri: str | None) -> Call:
        arguments = {"serverName": SERVER} if uri is None else {"uri": uri}
        return Call(super().resources(uri).name, arguments)


class _Prompt(OneMessageSession):
    mode = "gemini -o stream-json"

    def on_event(self, event: Json) -> None:
        error = (event.get("error") or {}).get("message")
        if event["type"] == "tool_result":
            outcome = "result" if event["status"] == "success" else "error"
            self.report(event["tool_id"], outcome, event.get("output") or error)
        elif event["type"] in ("result", "error") and (said := error or event.get("message")):
            self.notice(str(said))
        if event["type"] == "result":
            self.in_turn = False


create = GeminiCli
