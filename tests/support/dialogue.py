"""One client's talk with a server, alike on every transport: send messages, read what comes."""

import json
import queue
import socket
import threading
from contextlib import suppress
from http.client import HTTPException

from tests.support.peers import (
    MODERN,
    PATIENCE,
    HttpCaller,
    initialize,
    next_event,
    notification,
    request,
)

EVERYTHING = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}


class Dialogue:
    """Subclasses give `send`, `_next` and `close`."""

    def begin(self, revision, capabilities=EVERYTHING):
        self.revision, self.capabilities, self.modern = revision, capabilities, revision == MODERN
        if self.modern:
            self.opening = self.result("server/discover")
        else:
            self.send(initialize(revision, capabilities))
            self.opening = self.receive()["result"]
            self.send(notification("notifications/initialized"))
        return self

    def receive(self):
        return self._next()

    def start(self, method, params=None):
        message = request(method, params, modern=self.modern, capabilities=self.capabilities)
        self.send(message)
        return message["id"]

    def exchange(self, method, params=None):
        """All that comes up to the response, which is last."""
        request_id, came = self.start(method, params), [self.receive()]
        while came[-1].get("id") != request_id or "method" in came[-1]:
            came.append(self.receive())
        return came

    def result(self, method, params=None):
        (response,) = self.exchange(method, params)
        assert "result" in response, response
        return response["result"]

    def error(self, method, params=None):
        (response,) = self.exchange(method, params)
        assert "error" in response, response
        return response["error"]

    def call(self, name, /, **arguments):
        return self.result("tools/call", {"name": name, "arguments": arguments})

    def answering(self, method, params, answer):
        """The final response and the questions on the way, each answered by `answer(question)`."""
        asked = []
        self.start(method, params)
        while True:
            message = self.receive()
            result = message.get("result", {})
            if "method" in message:
                assert not self.modern
                asked.append(message)
                self.send({"jsonrpc": "2.0", "id": message["id"], "result": answer(message)})
            elif result.get("resultType") == "input_required":
                asked += result["inputRequests"].values()
                answers = {key: answer(one) for key, one in result["inputRequests"].items()}
                retry = {"inputResponses": answers, "requestState": result["requestState"]}
                self.start(method, {**params, **retry})
            else:
                return message, asked

    def cancel(self, request_id):
        self.send(notification("notifications/cancelled", {"requestId": request_id}))


class OverStdio(Dialogue):
    def __init__(self, peer):
        self.send, self._next = peer.send, peer.receive

    def close(self):
        """The process belongs to whoever started it."""


class _OverSockets(Dialogue):
    def __init__(self, url):
        self.http = HttpCaller(url)
        self._inbox = queue.Queue()
        self._streams = {}

    def _next(self):
        return self._inbox.get(timeout=PATIENCE)

    def _follow(self, key, response):
        def read():
            with suppress(OSError, HTTPException):
                while (event := next_event(response)) is not None:
                    if event["data"]:
                        self._inbox.put(json.loads(event["data"]))

        self._streams[key] = response
        threading.Thread(target=read, daemon=True).start()

    def close(self):
        for response in self._streams.values():
            hang_up(response)


class OverHttp(_OverSockets):
    def send(self, message):
        response = self.http.open_post(message)
        if session := response.headers["Mcp-Session-Id"]:
            self.http.headers |= {"Mcp-Session-Id": session, "MCP-Protocol-Version": self.revision}
            self._follow("GET", self.http.open("GET", headers={"Accept": "text/event-stream"}))
        if response.headers["Content-Type"] == "text/event-stream":
            self._follow(message["id"] if isinstance(message, dict) else "batch", response)
            return
        if body := response.read():
            self._inbox.put(json.loads(body))
        response.connection.close()

    def cancel(self, request_id):
        if self.modern:
            hang_up(self._streams[request_id])
        else:
            super().cancel(request_id)


class OverOldSse(_OverSockets):
    def __init__(self, url):
        super().__init__(url)
        response = self.http.open("GET", "/sse", headers={"Accept": "text/event-stream"})
        first = next_event(response)
        assert first["event"] == "endpoint"
        self.path = first["data"]
        self._follow("GET", response)

    def send(self, message):
        assert self.http.post(message, path=self.path).status == 202


def hang_up(response):
    """Closes the connection, even while another thread reads from it."""
    with suppress(OSError):
        response.connection.sock.shutdown(socket.SHUT_RDWR)
