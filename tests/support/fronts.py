"""One way to talk to an embedded server, whichever transport it takes."""

import json

from tests.support.launched import Launched
from tests.support.peers import HttpCaller, next_event, notification


class OverStdio:
    def __init__(self, server, stack):
        self.peer = stack.enter_context(Launched(server.command))
        self.handshake, self.ask, self.tell = self.peer.handshake, self.peer.ask, self.peer.send

    def open(self, message):
        self.peer.send(message)
        return self.peer.receive

    def cancel(self, message, modern):
        self.tell(notification("notifications/cancelled", {"requestId": message["id"]}))

    def pushed(self):
        return self.peer.receive


class OverHttp:
    def __init__(self, server, stack):
        self.peer, self.stack = HttpCaller(server.url), stack
        self.handshake, self.ask = self.peer.handshake, self.peer.ask

    def tell(self, message):
        assert self.peer.post(message).status == 202

    def open(self, message):
        return self._reader(self.peer.open_post(message))

    def cancel(self, message, modern):
        if modern:
            self.stream.close()
            self.stream.connection.close()
        else:
            self.tell(notification("notifications/cancelled", {"requestId": message["id"]}))

    def pushed(self):
        return self._reader(self.peer.open("GET", headers={"Accept": "text/event-stream"}))

    def _reader(self, stream):
        self.stream = stream
        self.stack.callback(stream.connection.close)
        if "event-stream" not in stream.headers["Content-Type"]:
            return lambda: json.loads(stream.read())
        events = iter(lambda: next_event(stream), None)
        return (json.loads(event["data"]) for event in events if event.get("data")).__next__
