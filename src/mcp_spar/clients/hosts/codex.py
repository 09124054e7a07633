"""Codex, driven through `codex app-server`, which is what its own interfaces talk to."""

from pathlib import Path

import tomli_w

from mcp_spar.clients.answer import REFUSED
from mcp_spar.clients.base import OAUTH_FIELDS, ClientUnusable
from mcp_spar.clients.hosts.app_server import SERVER_STATUS, AppServerDriver
from mcp_spar.clients.hosts.browser import SignInFailed, approve, return_to
from mcp_spar.clients.hosts.host import WAITS_FOR_SERVER, Host
from mcp_spar.clients.hosts.session import DUMMY_KEY, HostSession, HostSetup, RpcSession
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import texts_of
from mcp_spar.scripted_model.parts import (
    ToolCall,
)

# The model's name decides how Codex offers tools. One that it does not know gets them directly.
DIRECT_MODEL = "scripted-model"


def isolated_config(model_url: str, model: str = DIRECT_MODEL) -> Json:
    """A `config.toml` with no server yet, in which Codex talks only to the scripted model."""
    return {
        "model": model,
        "model_provider": "scripted",
        "approval_policy": "on-request",
        "sandbox_mode": "read-only",
        "check_for_update_on_startup": False,
        "web_search": "disabled",
        "cli_auth_credentials_store": "file",
        "mcp_oauth_credentials_store": "file",
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        # For a shell snapshot Codex runs a login shell, and with it the machine's profile.
        "features": dict.fromkeys(("plugins", "apps", "shell_tool", "shell_snapshot"), False),
        "model_providers": {
            "scripted": {
                "name": "scripted",
                "base_url": f"{model_url}/v1",
                "wire_api": "responses",
                "env_key": "SCRIPTED_KEY",
                "request_max_retries": 0,
                "stream_max_retries": 0,
            }
        },
    }


def write_config(home: Path, config: Json) -> dict[str, str]:
    """Saves `config` in a fresh home, and returns the variables that make Codex use it."""
    folder = home / ".codex"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.toml").write_text(tomli_w.dumps(config), encoding="utf-8")
    return {"CODEX_HOME": str(folder), "SCRIPTED_KEY": DUMMY_KEY}


class _AppServer(RpcSession):
    mode = "codex app-server"
    ops = frozenset({"turn", "elicit", "cancel"})

    _signed_in: Json | None = None

    async def open(self) -> None:
        self._driver = AppServerDriver(self)
        await super().open()
        await self._driver.initialize()
        if self.setup.oauth is not None:
            await self._sign_in()
        await self._driver.start_thread(str(self.setup.work), [self.setup.server])

    async def _sign_in(self) -> None:
        try:
            login = await self.request("mcpServer/oauth/login", {"name": self.setup.server})
            callback = await approve(login["authorizationUrl"])
        except (ClientUnusable, SignInFailed) as problem:
            self.notice(str(problem))
            return
        await return_to(callback)
        await self.until(lambda: self._signed_in)

    async def send(self, text: str) -> None:
        await self._driver.start_turn(text)

    async def interrupt(self) -> None:
        self._driver.interrupt()

    def on_notification(self, method: str, params: Json) -> None:
        self._driver.take(method, params)
        if method == SERVER_STATUS and params["status"] != "starting":
            self.note_server_status(
                params["status"], params["status"] != "ready", params.get("error")
            )
        elif method == "mcpServer/oauthLogin/completed":
            self._signed_in = params
            if params.get("error"):
                self.notice(params["error"])
        elif method == "turn/completed":
            self.in_turn = False
        elif method == "error":
            self.notice(params["error"]["message"])
        elif method == "item/completed" and (item := params["item"])["type"] == "mcpToolCall":
            result, error = item.get("result"), item.get("error")
            failure = "tool-error" if result else "error"
            outcome = "result" if item["status"] == "completed" else failure
            self.report(
                item["id"], outcome, error["message"] if error else "\n".join(texts_of(result))
            )

    def on_request(self, method: str, params: Json) -> Json | None:
        if method != "mcpServer/elicitation/request":
            return None
        if "codex_approval_kind" in (params.get("_meta") or {}):
            return {"action": "accept", "content": {}} if self.approves() else {"action": "decline"}
        self.notice(str(params.get("message", "")))
        return self.elicit_answer


class _Direct(ToolAccess):
    harmless_call = ToolCall("view_image", {"path": "none.png"})


def _entry(setup: HostSetup) -> Json:
    server = {"url": setup.url} if setup.url else setup.launch
    server |= setup.oauth_entry("client_id", "client_secret")
    return server | setup.longer_startup("startup_timeout_sec", 1)


class Codex(Host):
    oauth_fields = OAUTH_FIELDS
    label = "codex"
    package = "@openai/codex"
    pinned = "0.177.3"
    download_megabytes = 156
    programs = (
        "@openai/codex-*/vendor/*/bin/codex",
        "@openai/codex-*/vendor/*/bin/codex.exe",
        "@openai/codex/bin/codex.js",
    )
    api = "OpenAI Responses"
    model = DIRECT_MODEL
    tool_access: type[ToolAccess] = _Direct
    departures = (WAITS_FOR_SERVER, "it has no shell, web search or apps")
    instead_of_asking = REFUSED
    annotations_that_run = (
        {"readOnlyHint": True},
        {"destructiveHint": False, "openWorldHint": False},
    )
    first_request_seconds = 1.0

    def session(self, setup: HostSetup) -> HostSession:
        config = isolated_config(setup.model, self.model)
        config["mcp_servers"] = setup.servers(_entry)
        return _AppServer(setup, ["app-server"], write_config(setup.home, config))
