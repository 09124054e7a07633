"""One running host: its process, the user's side of the chat, and its own account of events."""

import asyncio
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from mcp_spar.clients.answer import ASKS
from mcp_spar.clients.base import ClientUnusable, ConversationSetup
from mcp_spar.clients.hosts.browser import Browser, SignInFailed, follow_sign_in
from mcp_spar.clients.hosts.naming import mentions_server
from mcp_spar.mcp_client.failures import McpFailure, rpc_error_in
from mcp_spar.mcp_client.peer import PipePeer
from mcp_spar.process.child import Child, Output
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode, encode
from mcp_spar.scenarios.model import NEIGHBOUR
from mcp_spar.scripted_model.parts import ModelRequest

DUMMY_KEY = "dummy"
FIRST_MESSAGE = "Follow the script."

_TICK = 0.1
_STARTUP_SECONDS = 300
_MOST_KEPT = 1_000
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class Unsupported(Exception):
    """The host has no headless way to do this. The message says why."""


class HostEnded(Exception):
    """The host's process has gone."""


class HostSetup(msgspec.Struct, frozen=True):
    """What a host is started with. `model` is the scripted model's origin."""

    conversation: ConversationSetup
    command: Sequence[str]
    env: dict[str, str]
    home: Path
    work: Path
    model: str
    pids: list[int] = []

    @property
    def server(self) -> str:
        return self.conversation.server

    @property
    def url(self) -> str | None:
        return self.conversation.connect.get("url")

    @property
    def launch(self) -> Json:
        """A stdio server, in the shape that most hosts' files give it."""
        program, *arguments = self.conversation.connect["command"]
        env = self.conversation.connect.get("env", {})
        return {"command": program, "args": arguments, "env": env}

    @property
    def oauth(self) -> Json | None:
        return self.conversation.connect.get("oauth")

    def oauth_entry(self, id_key: str = "clientId", secret_key: str = "clientSecret") -> Json:
        """The `oauth` field of the server's entry, if the host is given a registered client."""
        given, keys = self.oauth or {}, {"client_id": id_key, "client_secret": secret_key}
        fields = {key: given[name] for name, key in keys.items() if name in given}
        return {"oauth": fields} if fields else {}

    def longer_startup(self, key: str, per_second: int) -> dict[str, int]:
        """The setting that lengthens a host's start-up timer, unless that is under test."""
        return {key: _STARTUP_SECONDS * per_second} if self.conversation.starts_at_once else {}

    def servers(self, entry: Callable[["HostSetup"], Json]) -> dict[str, Json]:
        """The `entry` of each server by its name, in the order in which they are configured."""
        own = {self.server: entry(self)}
        if (target := self.conversation.connect.get("neighbour")) is None:
            return own
        other = {
            NEIGHBOUR: entry(replace(self, conversation=replace(self.conversation, connect=target)))
        }
        return other | own if target["first"] else own | other

    async def start(self, command: Sequence[str], env: dict[str, str]) -> Child:
        """Starts one of the host's processes, and adds it to `pids`."""
        return self.adopt(await Child.start(command, env, self.work))

    def adopt(self, child: Child) -> Child:
        child.keep()
        self.pids.append(child.pid)
        return child

    async def sign_in_by(self, command: Sequence[str], env: dict[str, str]) -> str:
        return await follow_sign_in(await self.start(command, env), self.home)

    def write(self, name: str, content: Json | str) -> Path:
        """Saves a file under the fresh home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else encode(content))
        return path


class CallEvent(msgspec.Struct, frozen=True):
    """The host's own report of one tool call, and what it showed its user about it."""

    call_id: str
    outcome: str
    shown: str = ""


class HostSession(ABC):
    """A subclass turns the host's JSON lines into `call_events`, `notices` and the end of a turn.

    `ops` names what it can do beyond calling and listing tools. `sign_in_first` is a sign-in that
    needs a process of its own. With `opens_browser`, the host starts its sign-ins unasked.
    `approval` is what the call in hand has met so far, and means nothing unless `shows_approval`.
    """

    mode: str
    ops: frozenset[str] = frozenset()
    prompt_command = ""  # How the commands that run the prompts of the server `{}` begin.
    shows_approval = True
    opens_browser = False
    most_seconds_to_leave = math.inf
    leaves_on_signal = False  # Whether it needs SIGTERM, since it outlives its stdin.

    def __init__(self, setup: HostSetup, arguments: Sequence[str], env: dict[str, str]) -> None:
        self.setup = setup
        self.command = [*setup.command, *arguments]
        self.env = {**setup.env, **env}
        self.child: Child | None = None
        self.call_events: list[CallEvent] = []
        self._open_calls: list[str] = []
        self._past_calls: list[str] = []
        self.notices: list[str] = []
        self.server_failed = False
        self.in_turn = False
        self.is_calling_server = False
        self.approval: str | None = None
        self.prompt_commands: list[str] | None = None
        self.elicit_answer: Json = {"action": "cancel"}
        self.other_output = Output()
        self.sign_in_first: Callable[[], Awaitable[str]] | None = None
        self.seconds_queued = 0.0
        self._changed = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._stderr_taken = 0

    async def open(self) -> None:
        """Gets the host ready for its first message."""
        if self.sign_in_first is not None:
            try:
                self.other_output.add((await self.sign_in_first()).encode())
            except SignInFailed as problem:
                self.notice(str(problem))
        self.child = await self.start_child()
        self._tasks.append(asyncio.create_task(self._read(self.child)))
        if self.opens_browser and self.setup.oauth is not None:
            self._tasks.append(asyncio.create_task(self._act_as_browser()))

    async def start_child(self) -> Child:
        return await self.setup.start(self.command, self.env)

    @abstractmethod
    async def send(self, text: str) -> None:
        """Sends a user's message, which starts a turn."""

    @abstractmethod
    def on_event(self, event: Json) -> None: ...

    async def ask_about_server(self) -> None:  # noqa: B027
        """Adds to `notices` what a user who looks at the server's status would see."""

    async def interrupt(self) -> None:
        raise NotImplementedError("a session with the cancel op overrides this")

    def approves(self) -> bool:
        """Whether to allow, once, what the host asks for. Only a step's own calls are allowed."""
        if self.is_calling_server:
            self.approval = ASKS
        return self.is_calling_server

    def side_reply(self, request: ModelRequest) -> str | None:
        """The model's answer to a request outside the chat, if the host needs a certain one."""
        return None

    @property
    def left_at_form(self) -> bool:
        """Whether it has ended on purpose, because a server's form needs a terminal."""
        return False

    @property
    def prompt_prefix(self) -> str:
        return self.prompt_command.format(self.setup.server)

    def note_commands(self, names: Iterable[str]) -> None:
        self.prompt_commands = [f"/{name}" for name in names if name.startswith(self.prompt_prefix)]

    def note_queued(self, seconds: float) -> None:
        self.seconds_queued += seconds

    def write(self, message: Json) -> None:
        assert self.child is not None
        if not self.child.stdin.is_closing():
            self.child.stdin.write(encode(message) + b"\n")

    def note_calls(self, call_ids: list[str]) -> None:
        """The model has asked for these, so it has had the results of all earlier ones."""
        self._past_calls = [*self._past_calls, *self._open_calls][-_MOST_KEPT:]
        self._open_calls = call_ids

    def report(self, call_id: Any, outcome: str, shown: Any = "") -> None:
        if any(past in str(call_id) for past in self._past_calls):
            return  # A host's event can trail its next model request, and is not about this call.
        text = shown if isinstance(shown, str) else encode(shown).decode() if shown else ""
        self.call_events.append(CallEvent(str(call_id), outcome, text))
        del self.call_events[:-_MOST_KEPT]

    def notice(self, text: str) -> None:
        is_new = not any(known.startswith(text) for known in self.notices)
        if is_new and len(self.notices) < _MOST_KEPT:
            self.notices.append(text)

    def note_server_status(self, status: Any, failed: bool, reason: Any = None) -> None:
        self.server_failed = failed
        if failed:
            self.notice(f"{self.setup.server}: {status}{f': {reason}' if reason else ''}")

    def take_notices(self) -> list[str]:
        """What the user has been shown about the server since the last time."""
        stderr = self.child.stderr.text if self.child else ""
        lines = _COLOURS.sub("", stderr[self._stderr_taken :]).splitlines()
        notices, self.notices, self._stderr_taken = self.notices, [], len(stderr)
        return notices + [n for n in lines if mentions_server(n, self.setup.server) or "MCP" in n]

    def wake(self, *_: object) -> None:
        self._changed.set()

    async def until(self, condition: Callable[[], object]) -> None:
        """Raises HostEnded if the process goes first, even if a child of it holds its stdout."""
        assert self.child is not None
        has_gone = False
        while not condition():
            if has_gone:
                raise HostEnded
            has_gone = not self.child.is_running
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK):
                    await self._changed.wait()

    @property
    def recent_output(self) -> str:
        stderr = self.child.stderr.text if self.child else ""
        return _COLOURS.sub("", "\n".join((*self.notices, stderr, self.other_output.text))).strip()

    def kill(self) -> None:
        if self.child is not None:
            self.child.kill()
        for task in self._tasks:
            task.cancel()

    async def _act_as_browser(self) -> None:
        browser = Browser(self.setup.home)
        while True:
            try:
                await browser.follow_new_urls(self.recent_output + "\n")
            except (SignInFailed, ClientUnusable) as problem:
                self.notice(str(problem))
            await asyncio.sleep(_TICK)

    async def _read(self, child: Child) -> None:
        with suppress(ValueError):  # A line over the reader's limit.
            while data := await child.stdout.readline():
                try:
                    self.on_event(decode(data, depth=900))
                except (RpcError, AttributeError, LookupError, TypeError):
                    self.other_output.add(data)  # Not an event, or not in the shape that we know.
                self.wake()


class OneMessageSession(HostSession):
    """A host that reads its only message from stdin, unless its command line has it."""

    async def send(self, text: str) -> None:
        assert self.child is not None
        if text not in self.command:
            self.child.stdin.write(text.encode())
        self.child.stdin.close()


class RpcSession(HostSession, PipePeer):
    """A host that speaks JSON-RPC on its stdio."""

    def __init__(self, setup: HostSetup, arguments: Sequence[str], env: dict[str, str]) -> None:
        HostSession.__init__(self, setup, arguments, env)
        PipePeer.__init__(self)

    def on_event(self, event: Json) -> None:
        self.dispatch(self.parse(event))

    async def request(self, method: str, params: Json) -> Json:
        try:
            return await super().request(method, params)
        except McpFailure as failure:
            reason = encode(rpc_error_in(failure) or str(failure)).decode()
            raise ClientUnusable(f"It refused {method}: {reason}") from None
