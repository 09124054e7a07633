"""A host that runs in the test's process, and a check with it. Real hosts are in tests/interop."""

import asyncio
import copy
from contextlib import AsyncExitStack

import mcp_spar
from mcp_spar.base.errors import WorkError
from mcp_spar.clients.answer import Answer, Ending
from mcp_spar.clients.base import Client, Driver
from mcp_spar.mcp_client import HttpTarget, connect, failures
from mcp_spar.model_apis.rules import CHAT
from mcp_spar.protocol.values import texts_of
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.workflows.check.workflow import CheckRequest, check
from mcp_spar.workflows.run import RunObserver


class StandIn(Client):
    """`tools` changes the list on its way to the model, and `text` changes a result."""

    kind = "host"

    def __init__(self, name="plain", tools=list, text=str, problem=None):
        super().__init__(name, "1.0")
        self.tools, self.text, self.problem = tools, text, problem

    async def prepare(self):
        if self.problem:
            raise WorkError(self.problem)

    async def start(self, conversation):
        return _StandInDriver(self)


class _StandInDriver(Driver):
    def __init__(self, host):
        self.host, self.stack = host, AsyncExitStack()

    async def perform(self, op):
        if op["op"] == "connect":
            self.server = await self.stack.enter_async_context(connect(HttpTarget(op["url"])))
            self.listing = self.offer(await self.server.list_all("tools"))
        if op["op"] != "call":
            return self.listing
        if op["tool"] not in self.listing.tools:
            return Answer(outcome="not-offered")
        try:
            result = await self.server.call_tool(op["tool"], op["arguments"])
        except failures.McpFailure as failure:
            return Answer(outcome="error", seen=str(failure))
        seen = self.host.text("\n".join(texts_of(result)))
        return Answer(outcome="tool-error" if result.get("isError") else "result", seen=seen)

    def offer(self, tools):
        offered = {
            t["name"]: {"name": t.get("as", t["name"]), "description": t.get("description", "")}
            | {"schema": t["inputSchema"]}
            for t in self.host.tools(copy.deepcopy(tools))
        }
        details = {"api": CHAT, "offered": offered, "context": {"text": "", "at_once": [*offered]}}
        return Answer(outcome="result" if offered else "error", tools=[*offered], details=details)

    async def finish(self, grace):
        await self.stack.aclose()
        return Ending()

    def kill(self):
        pass


def tool(name, description="Does it.", result="Done.", **properties):
    schema = {"type": "object", "properties": properties}
    return {"name": name, "description": description, "inputSchema": schema, "result": result}


def checked(tools, *hosts, **settings):
    return checked_with_records(tools, *hosts, **settings)[0]


def checked_with_records(tools, *hosts, steps=(), rules=()):
    with mcp_spar.serve({"toolsets": [], "tools": tools, "rules": [*rules]}) as server:
        clients = hosts or [StandIn()]
        request = CheckRequest(
            upstream=Upstream(HttpTarget(server.url)), clients=clients, steps=steps
        )
        return asyncio.run(check(request, RunObserver()))


def found(report):
    return [(f.severity, f.kind, f.message) for f in report.findings]
