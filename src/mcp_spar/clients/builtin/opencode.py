"""OpenCode."""

import socket

from mcp_spar.clients.answer import REFUSED
from mcp_spar.clients.base import OAUTH_FIELDS
from mcp_spar.clients.hosts.acp import AcpSession
from mcp_spar.clients.hosts.host import NO_LOOP_DETECTION, Host
from mcp_spar.clients.hosts.session import DUMMY_KEY, HostSession, HostSetup, OneMessageSession
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import ToolCall

VERSION = "1.19.5"

_SWITCHED_OFF = (
    "AUTOUPDATE",
    "MODELS_FETCH",
    "DEFAULT_PLUGINS",
    "LSP_DOWNLOAD",
    "CLAUDE_CODE",
    "EXTERNAL_SKILLS",
    "PROJECT_CONFIG",
    "FFF",  # An index of the project's files.
)
# Compiling costs a short run more than it saves, except for the code that runs the most.
_LATE_COMPILING = {
    "useFTLJIT": "0",
    "thresholdForJITAfterWarmUp": "3000",
    "thresholdForJITSoon": "1000",
    "thresholdForOptimizeAfterWarmUp": "10000",
    "thresholdForOptimizeAfterLongWarmUp": "10000",
    "thresholdForOptimizeSoon": "10000",
}
_MODEL = "gpt-6.1-sol"


class _OpenCodeTools(ToolAccess):
    harmless_call = ToolCall("todowrite", {"todos": []})
    prefix = ""


class OpenCode(Host):
    oauth_fields = OAUTH_FIELDS
    package = "opencode-ai"
    pinned = VERSION
    download_megabytes = 158
    programs = ("opencode-*-*/bin/opencode", "opencode-*-*/bin/opencode.exe")
    api = "OpenAI Responses"
    model = _MODEL
    tool_access = _OpenCodeTools
    departures = (NO_LOOP_DETECTION,)
    instead_of_asking = REFUSED

    def session(self, setup: HostSetup) -> HostSession:
        setup.write(".config/opencode/opencode.json", _config(setup))
        env = {f"OPENCODE_DISABLE_{part}": "1" for part in _SWITCHED_OFF}
        env |= {"OPENCODE_PURE": "1", "npm_config_offline": "true"}
        env |= _quick_start(setup)
        session: HostSession
        if _OpenCodeAcp.ops.intersection(setup.conversation.ops):
            session = _OpenCodeAcp(setup, ["acp"], env)
        else:
            session = _OpenCodeRun(setup, ["run", "--format", "json", "--title", "Script"], env)
        if setup.oauth is not None:
            command = [*setup.command, "mcp", "auth", setup.server]
            session.sign_in_first = lambda: setup.sign_in_by(command, session.env)
        return session


def _quick_start(setup: HostSetup) -> dict[str, str]:
    """Spares it the work of a first start that has nothing to do with MCP."""
    # With these two it takes its plugin library for installed, and does not load npm.
    (setup.home / ".config/opencode/node_modules").mkdir()
    installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    setup.write(".config/opencode/package-lock.json", installed)
    # Its own catalogue has thousands of models, and our settings describe the one in use.
    return {
        "OPENCODE_MODELS_PATH": str(setup.write("models.json", {})),
        "OPENCODE_DB": ":memory:",
        "OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER": "1",
        **{f"BUN_JSC_{name}": value for name, value in _LATE_COMPILING.items()},
    }


def _entry(setup: HostSetup) -> Json:
    server: Json = {"type": "remote", "url": setup.url}
    if setup.oauth is not None:
        # Its callback has a fixed port by default, which two cells at once would both want.
        with socket.create_server(("127.0.0.1", 0)) as spare:
            server["oauth"] = {"redirectUri": f"http://127.0.0.1:{spare.getsockname()[1]}/callback"}
        server["oauth"] |= setup.oauth_entry().get("oauth", {})
    if not setup.url:
        command, env = setup.conversation.connect["command"], setup.launch["env"]
        server = {"type": "local", "command": command, "environment": env}
    return server


def _config(setup: HostSetup) -> Json:
    model = {
        "tool_call": True,
        "reasoning": True,
        "modalities": {"input": ["text", "image", "pdf"], "output": ["text"]},
        "limit": {"context": 1_050_000, "output": 128_000},
    }
    provider = {
        "npm": "@ai-sdk/openai",
        "models": {_MODEL: model},
        "options": {"baseURL": f"{setup.model}/v1", "apiKey": DUMMY_KEY},
    }
    return {
        "model": f"openai/{_MODEL}",
        "autoupdate": False,
        "share": "disabled",
        "snapshot": False,
        "enabled_providers": ["openai"],
        "provider": {"openai": provider},
        "mcp": setup.servers(_entry),
        "permission": {"doom_loop": "allow"},  # A script repeats calls.
    }


class _OpenCodeAcp(AcpSession):
    ops = AcpSession.ops | {"prompt"}
    prompt_command = "{}:"

    def on_notification(self, method: str, params: Json) -> None:
        super().on_notification(method, params)
        if (commands := (params.get("update") or {}).get("availableCommands")) is not None:
            self.note_commands(command["name"] for command in commands)


class _OpenCodeRun(OneMessageSession):
    mode = "opencode run"

    def on_event(self, event: Json) -> None:
        part = event.get("part") or {}
        if event["type"] == "tool_use":
            state = part["state"]
            # A call that OpenCode cannot parse goes to its own tool `invalid`, which completes.
            has_run = state["status"] == "completed" and part.get("tool") != "invalid"
            outcome = "result" if has_run else "error"
            self.report(part["callID"], outcome, state.get("error") or state.get("output"))
        elif event["type"] == "error":
            self.notice(str(event["error"]))
            self.in_turn = False
        elif event["type"] == "step_finish" and part.get("reason") == "stop":
            self.in_turn = False


create = OpenCode
