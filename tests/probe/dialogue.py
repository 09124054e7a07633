"""Writes traces by hand, by default with only `ts`, `pid`, `direction` and `payload`."""

from mcp_spar.probe.features import capabilities_in
from tests.support.peers import MODERN, initialize, notification, request


class Dialogue:
    def __init__(self):
        self.entries = []
        self.pid = 1
        self.modern = True
        self.capabilities = {}

    def add(self, direction, payload, **more):
        entry = {"ts": 0.0, "pid": self.pid, "direction": direction, "payload": payload}
        self.entries.append(entry | more)
        return self

    def event(self, event, **fields):
        self.entries.append({"ts": 0.0, "pid": self.pid, "event": event, **fields})
        return self

    def ask(self, method, params=None, result=None, *, error=None, id=None):
        message = request(method, params, modern=self.modern, capabilities=self.capabilities, id=id)
        self.add("in", message)
        answer = {"error": {"code": error, "message": "No."}} if error else {"result": result or {}}
        return self.add("out", {"jsonrpc": "2.0", "id": message["id"], **answer})

    def call(self, tool, arguments=None, result=None, **more):
        return self.ask("tools/call", {"name": tool, "arguments": arguments or {}, **more}, result)

    def handshake(self, capabilities=None, agreed="2025-11-25", initialized=True):
        self.modern = False
        params = initialize(capabilities=capabilities)["params"]
        self.ask("initialize", params, {"protocolVersion": agreed})
        return self.add("in", notification("notifications/initialized")) if initialized else self

    def post(self, method, params=None, status=200, **headers):
        """A modern request over HTTP. A header given as None is left out."""
        sent = {"mcp-protocol-version": MODERN, "mcp-method": method}
        sent |= {name.replace("_", "-"): value for name, value in headers.items()}
        http = {"path": "/mcp", "headers": {k: v for k, v in sent.items() if v is not None}}
        message, number = request(method, params, modern=True), len(self.entries)
        self.add("in", message, http=http, exchange=number)
        self.event("head", exchange=number, status=status)
        if status == 200:
            self.add("out", {"id": message["id"], "result": {}}, exchange=number)
        return self

    @property
    def report(self):
        return capabilities_in(self.entries)

    def __getitem__(self, id):
        return self.report.features[id].result
