"""A close look at a reply's bytes, from a server on a real socket in this process."""

import asyncio
import json
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from msgspec.structs import replace

from mcp_spar.judge.checks.registry import check_names
from mcp_spar.scenarios.library import find_one
from mcp_spar.scenarios.loader import from_json, load_file
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.server.setup import prepare
from mcp_spar.trace.writer import Trace
from tests.support.command import eventually
from tests.support.peers import MODERN, PATIENCE, HttpCaller, request, tool_call

_QUIET_SECONDS = 0.15


@dataclass
class Sent:
    """`pieces` are the chunks of the body. `ending` is end, closed, reset or open."""

    status: int | None = None
    headers: dict = field(default_factory=dict)
    pieces: list = field(default_factory=list)
    ending: str = "end"

    @property
    def body(self):
        return b"".join(self.pieces)

    @property
    def kind(self):
        return self.headers.get("content-type")

    @property
    def messages(self):
        if self.kind != "text/event-stream":
            return [json.loads(self.body)]
        events = self.body.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n\n")[:-1]
        lines = [[n[5:] for n in event.split(b"\n") if n[:5] == b"data:"] for event in events]
        texts = [b"\n".join(data).strip() for data in lines]
        return [json.loads(text) for text in texts if text.startswith(b"{")]

    @property
    def json(self):
        return self.messages[-1]

    @property
    def result(self):
        return self.json["result"]

    @property
    def error(self):
        return self.json["error"]

    @property
    def text(self):
        return self.result["content"][0]["text"]


class CloseUp(HttpCaller):
    """`trace` holds the server's entries, and `act` takes an action on it."""

    def __init__(self, url, trace, act):
        super().__init__(url)
        self.trace = trace
        self.act = act

    def events(self, name):
        return [entry for entry in self.trace if entry.get("event") == name]

    def call(self, name="hello_read", arguments=None, *, meta=None, id=None, **options):
        message = tool_call(name, arguments, modern=self.modern, id=id)
        if meta:
            message["params"].setdefault("_meta", {}).update(meta)
        return self.look(message, **options)

    def rpc(self, method, params=None, **options):
        return self.look(request(method, params, modern=self.modern), **options)

    def tools(self, **params):
        return {tool["name"]: tool for tool in self.rpc("tools/list", params).result["tools"]}

    def legacy(self):
        self.headers = {}
        self.handshake()
        return self

    def start(self, message=None, *, verb="POST", path="/mcp", headers=None):
        """Sends a request, and returns its socket."""
        body = b"" if message is None else json.dumps(message).encode()
        sent = {"Host": "127.0.0.1", "Accept": "application/json, text/event-stream"}
        sent |= {"Content-Type": "application/json", "Content-Length": len(body), **self.headers}
        if message and MODERN in message.get("params", {}).get("_meta", {}).values():
            sent |= {"MCP-Protocol-Version": MODERN, "Mcp-Method": message["method"]}
            sent |= {"Mcp-Name": message["params"]["name"]} if "name" in message["params"] else {}
        lines = [f"{name}: {value}\r\n" for name, value in (sent | (headers or {})).items()]
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(f"{verb} {path} HTTP/1.1\r\n{''.join(lines)}\r\n".encode() + body)
        return connection

    def start_faulted(self, message):
        """Like `start`, but waits until a rule has fired."""
        connection = self.start(message)
        eventually(lambda: self.events("fault"))
        return connection

    def look(self, message=None, *, until=None, **options):
        """The reply. Once its body holds `until`, a short silence counts as `open`."""
        with self.start(message, **options) as connection:
            return read_reply(connection, until)


def read_reply(connection, until=None):
    sent, file = Sent(), connection.makefile("rb")

    def line():
        if until is not None and until in sent.body:
            connection.settimeout(_QUIET_SECONDS)
        if not (data := file.readline()):
            raise EOFError
        return data.strip().decode()

    try:
        sent.status = int(line().split()[1])
        while header := line():
            name, _, value = header.partition(":")
            sent.headers[name.lower()] = value.strip()
        if "content-length" in sent.headers:
            sent.pieces.append(file.read(int(sent.headers["content-length"])))
        while "transfer-encoding" in sent.headers and (size := int(line(), 16)):
            sent.pieces.append(file.read(size + 2)[:size])
    except (EOFError, ConnectionResetError, TimeoutError) as error:
        sent.ending = {EOFError: "closed", ConnectionResetError: "reset"}.get(type(error), "open")
    file.close()
    return sent


def checked(scenario, **shaping):
    """The launch of a built-in name, or of the keys of a scenario file."""
    is_builtin = isinstance(scenario, str)
    loaded = load_file(find_one(scenario)) if is_builtin else from_json(scenario, "mine.json")
    return prepare(loaded, "mine.json", Shaping(**shaping), check_names())


@contextmanager
def close_up(scenario, **shaping):
    entries, trace = [], Trace()
    trace.listen(entries.append)
    launch = checked(scenario, **shaping)
    if oauth := launch.scenario.oauth:  # As in `run`, nobody is there to approve.
        served = replace(launch.scenario, oauth=replace(oauth, auto_approve=True))
        launch = replace(launch, scenario=served)
    with listening(launch, trace) as (listener, run):
        yield CloseUp(listener.url, entries, lambda action: run(listener.server.act(action)))


@contextmanager
def listening(launch, trace=None):
    """Serves on a thread. Gives the listener, and a function that runs a coroutine there."""
    serving, loop = launch.listening(trace or Trace()), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def run(work):
        return asyncio.run_coroutine_threadsafe(work, loop).result(PATIENCE)

    async def end():
        await serving.__aexit__(None, None, None)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    try:
        listener = run(serving.__aenter__())
        try:
            yield listener, run
        finally:
            run(end())
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
