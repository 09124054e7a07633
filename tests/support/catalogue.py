"""Helpers for the wire tests of built-in scenarios."""

import json
from pathlib import Path

import pytest

from mcp_spar.scenarios.library import builtin_files
from tests.support.peers import StdioPeer, text_of, tool_call

_GROUPS = {
    *("apps", "content", "core", "framing", "handshake", "http", "lists", "modern"),
    *("oauth-providers", "oauth-refusals", "process", "schemas", "sessions", "streams"),
    *("explored", "tasks", "timing", "writes"),
}
JSON, SSE = "application/json", "text/event-stream"
HELLO = ["hello_read", "hello_write"]
READ = tool_call("hello_read", modern=True)
WORKING = b": working\n\n"


def wire_scenarios():
    """The file of each scenario that any client can be graded on, by the scenario's name."""
    return {n: path for n, path in builtin_files().items() if Path(path).parent.name in _GROUPS}


def over_http(*rows, columns=""):
    """Gives the test a `peer` of each scenario. A row is a name, or a name and the `columns`."""
    return _for_each("peer", rows, columns)


def over_stdio(*rows, columns=""):
    """Like `over_http`, with a `StdioStarter` named `start`."""
    return _for_each("start", rows, columns)


def _for_each(fixture, rows, columns):
    names = [row[0] if columns else row for row in rows]
    arguments = ",".join([fixture, *columns.split()])
    return pytest.mark.parametrize(arguments, rows, indirect=[fixture], ids=names)


class StdioStarter:
    """Each call starts the scenario's stdio server, with the same state file and trace."""

    def __init__(self, name, folder):
        self._trace = folder / "trace.ndjson"
        self._words = (name, "--state", folder / "state.json", "--trace", self._trace)
        self.peers = []

    def __call__(self):
        self.peers.append(StdioPeer(*self._words))
        return self.peers[-1]

    def trace(self):
        lines = self._trace.read_text().split("\n")[:-1] if self._trace.exists() else []
        return [json.loads(line) for line in lines]

    def events(self, name):
        return [entry for entry in self.trace() if entry.get("event") == name]


def assert_reply(sent, status, kind=None, body=b""):
    """The reply is complete, with this status and type. With no type its body is empty."""
    assert (sent.status, sent.ending) == (status, "end")
    if kind is None:
        assert sent.body == b""
    else:
        assert sent.kind.partition(";")[0] == kind
        assert body in sent.body


def assert_healthy(peer):
    reply = peer.call("hello_read")
    assert (text_of(reply) if isinstance(peer, StdioPeer) else reply.text) == "Hello."


def assert_exits(peer, code):
    assert (peer.line(), peer.process.wait(30)) == (b"", code)


def seconds_held(peer):
    """How long the first faulted call waited for its reply. A slow machine only adds to it."""
    fault = peer.events("fault")[0]
    replies = [entry for entry in peer.trace if entry.get("direction") == "out"]
    return next(e["ts"] for e in replies if e["exchange"] == fault["exchange"]) - fault["ts"]
