"""Google's Gemini CLI.

It runs a call in one of two ways. As an Agent Client Protocol agent it asks for approval, but cuts
no long result and overlaps no calls. Headless it does both, as in a terminal, but offers only the
tools of a trusted server. So a scenario's own calls are made headless where one message will do.
"""

from mcp_spar.clients.answer import HIDDEN
from mcp_spar.clients.base import OAUTH_FIELDS
from mcp_spar.clients.hosts.acp import AcpSession
from mcp_spar.clients.hosts.host import NO_LOOP_DETECTION, Host
from mcp_spar.clients.hosts.session import DUMMY_KEY, HostSession, HostSetup, OneMessageSession
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import ToolCall

VERSION = "0.72.0"

# With no model named, it first asks the API which one to use.
_MODEL = "gemini-2.5-flash"
_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    # A script repeats calls, and loop detection would stop it.
    "model": {"disableLoopDetection": True},
}


def _is_headless(setup: HostSetup) -> bool:
    ops = set(setup.conversation.ops)
    return bool(ops - {"list"}) and not (
        ops & AcpSession.ops or setup.conversation.has_chosen_steps
    )


def _configure(setup: HostSetup, server: Json) -> None:
    servers = setup.servers(_entry) | {setup.server: server}
    if _is_headless(setup):
        servers = {name: {**entry, "trust": True} for name, entry in servers.items()}
    setup.write(".gemini/settings.json", {**_SETTINGS, "mcpServers": servers})


async def _sign_in(setup: HostSetup, env: dict[str, str], server: Json) -> str:
    """With `oauth.enabled` it signs in as it connects, so one short chat is run for that."""
    from mcp_spar.scripted_model.server import ScriptedModel

    _configure(setup, {**server, "oauth": {**server.get("oauth", {}), "enabled": True}})
    try:
        async with ScriptedModel() as model:
            model.wind_up()
            command = [*setup.command, "-m", _MODEL, "-p", "Hello."]
            own = {**env, "GOOGLE_GEMINI_BASE_URL": model.url}
            return await setup.sign_in_by(command, own)
    finally:
        _configure(setup, server)


class _GeminiTools(ToolAccess):
    harmless_call = ToolCall("list_directory", {"dir_path": "."})

    def resources(self, uri: str | None) -> ToolCall:
        arguments = {"serverName": self.server} if uri is None else {"uri": uri}
        return ToolCall(super().resources(uri).name, arguments)


class _GeminiAcp(AcpSession):
    leaves_on_signal = True


class _GeminiPrompt(OneMessageSession):
    mode = "gemini -o stream-json"
    shows_approval = False

    def on_event(self, event: Json) -> None:
        error = (event.get("error") or {}).get("message")
        if event["type"] == "tool_result":
            outcome = "result" if event["status"] == "success" else "error"
            self.report(event["tool_id"], outcome, event.get("output") or error)
        elif event["type"] in ("result", "error") and (said := error or event.get("message")):
            self.notice(str(said))
        if event["type"] == "result":
            self.in_turn = False


def _entry(setup: HostSetup) -> Json:
    server = {"type": "http", "url": setup.url} if setup.url else setup.launch
    return server | setup.oauth_entry()


class GeminiCli(Host):
    oauth_fields = OAUTH_FIELDS
    package = "@google/gemini-cli"
    pinned = VERSION
    download_megabytes = 21
    off_when_headless = (
        *("write_file", "replace", "run_shell_command"),
        *("activate_skill", "web_fetch", "ask_user"),
    )
    programs = ("@google/gemini-cli/bundle/gemini.js", "@google/gemini-cli/dist/index.js")
    oldest_node = 20
    api = "Gemini"
    model = _MODEL
    tool_access = _GeminiTools
    departures = (NO_LOOP_DETECTION, "its headless mode trusts the server")
    instead_of_asking = HIDDEN

    def session(self, setup: HostSetup) -> HostSession:
        server = _entry(setup)
        _configure(setup, server)
        env = {
            "GEMINI_API_KEY": DUMMY_KEY,
            "GOOGLE_GEMINI_BASE_URL": setup.model,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_FORCE_FILE_STORAGE": "true",
        }
        session: HostSession
        if _is_headless(setup):
            session = _GeminiPrompt(setup, ["-m", _MODEL, "-o", "stream-json"], env)
        else:
            session = _GeminiAcp(setup, ["-m", _MODEL, "--acp"], env)
        if setup.oauth is not None:
            session.sign_in_first = lambda: _sign_in(setup, session.env, server)
        return session


create = GeminiCli
