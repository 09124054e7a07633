"""Goose."""

from mcp_spar.clients.answer import REFUSED
from mcp_spar.clients.hosts.acp import AcpSession
from mcp_spar.clients.hosts.host import VISION_MODEL, Host
from mcp_spar.clients.hosts.session import DUMMY_KEY, HostSession, HostSetup, OneMessageSession
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import objects_at, texts_of
from mcp_spar.scripted_model.parts import ToolCall

VERSION = "1.50.0"

# Headless, it approves every tool, so those that run commands or touch files are switched off.
_SWITCHED_OFF = ("developer", "analyze", "apps", "skills", "summon")


class _GooseRun(OneMessageSession):
    mode = "goose run"
    opens_browser = True

    @property
    def left_at_form(self) -> bool:
        return "Elicitation requested but no interactive terminal" in self.recent_output

    def on_event(self, event: Json) -> None:
        for block in objects_at(event, "message", "content"):
            if block["type"] == "toolResponse":
                done = block["toolResult"]
                if done["status"] != "success":
                    self.report(block["id"], "error", done.get("error"))
                else:
                    outcome = "tool-error" if done["value"].get("isError") else "result"
                    self.report(block["id"], outcome, "\n".join(texts_of(done["value"])))
        if event["type"] == "error":
            self.notice(str(event.get("error")))
        if event["type"] == "complete":
            self.in_turn = False


class _GooseAcp(AcpSession):
    opens_browser = True


class _GooseTools(ToolAccess):
    harmless_call = ToolCall("todo__todo_write", {"content": ""})
    prefix = ""

    def resources(self, uri: str | None) -> ToolCall:
        if uri is None:
            return ToolCall("extensionmanager__list_resources", {"extension_name": self.server})
        return ToolCall(
            "extensionmanager__read_resource", {"extension_name": self.server, "uri": uri}
        )


def _entry(setup: HostSetup) -> Json:
    if setup.url:
        return {"type": "streamable_http", "uri": setup.url}
    given = setup.launch
    return {"type": "stdio", "cmd": given["command"], "args": given["args"], "envs": given["env"]}


class Goose(Host):
    package = "@aaif/goose-acp"
    pinned = VERSION
    download_megabytes = 100
    programs = ("@aaif/goose-binary-*/bin/goose", "@aaif/goose-binary-*/bin/goose.exe")
    api = "OpenAI Chat Completions"
    model = VISION_MODEL
    tool_access = _GooseTools
    departures = ("its shell and file tools are off",)
    instead_of_asking = REFUSED

    def session(self, setup: HostSetup) -> HostSession:
        extensions = {n: {"name": n, "enabled": False, "type": "platform"} for n in _SWITCHED_OFF}
        for name, server in setup.servers(_entry).items():
            extensions[name] = {"name": name, "enabled": True, **server}
        setup.write(".config/goose/config.yaml", {"extensions": extensions})  # JSON is YAML too.
        env = {
            "GOOSE_PROVIDER": "openai",
            "GOOSE_MODEL": self.model,
            "OPENAI_HOST": setup.model,
            "OPENAI_API_KEY": DUMMY_KEY,
            "GOOSE_DISABLE_KEYRING": "1",
            "GOOSE_TELEMETRY_ENABLED": "false",
        }
        if AcpSession.ops.intersection(setup.conversation.ops):
            return _GooseAcp(setup, ["acp"], env)
        return _GooseRun(
            setup, ["run", "--no-session", "--output-format", "stream-json", "-i", "-"], env
        )


create = Goose
