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
from mcp_spar.workflows.check.request import CheckRequest
from mcp_spar.workflows.check.workflow import check


class StandIn(Client):
    """`tools` changes the list on its way to the model, and `text` changes a result.

    `arguments` changes a call on its way to the server. It may give an Answer, to refuse the call.
    """

    kind = "host"
    era, cannot = None, ()
    form = staticmethod(dict)

    def __init__(self, name="plain", tools=list, text=str, problem=None, arguments=None):
        super().__init__(name, "1.0")
        self.tools, self.text, self.problem = tools, text, problem
        self.change, self.starts = arguments or (lambda tool, given: given), 0

    async def prepare(self):
        if self.problem:
            raise WorkError(self.problem)

    async def start(self, conversation):
        self.starts += 1
        return _StandInDriver(self)

    def approval(self, tool):
        return None


class _StandInDriver(Driver):
    def __init__(self, host):
        self.host, self.stack = host, AsyncExitStack()

    async def perform(self, op):
        if op["op"] == "connect":
            self.answers = {"elicitation/create": {"action": "cancel"}}
            connection = connect(
                HttpTarget(op["url"]), answers=self.answers, revision=self.host.era
            )
            self.server = await self.stack.enter_async_context(connection)
            self.served = {tool["name"]: tool for tool in await self.server.list_all("tools")}
            self.listing = self.offer([*self.served.values()])
        if op["op"] in self.host.cannot:
            return Answer(outcome="unsupported", seen=f"it has no {op['op']}")
        if op["op"] in ("connect", "list"):
            return self.listing
        try:
            result = await self.request(op)
        except failures.McpFailure as failure:
            return Answer(outcome="error", seen=str(failure))
        if isinstance(result, Answer):
            return result
        seen = self.host.text("\n".join(texts_of(result)))
        approval = self.host.approval(self.served[op["tool"]]) if "tool" in op else None
        outcome = "tool-error" if result.get("isError") else "result"
        return Answer(outcome=outcome, seen=seen, approval=approval)

    async def request(self, op):
        if op["op"] == "read":
            return await self.server.request("resources/read", {"uri": op["uri"]})
        if op["op"] == "prompt":
            params = {"name": op["name"], "arguments": op["arguments"]}
            return await self.server.request("prompts/get", params)
        if op["tool"] not in self.listing.tools:
            return Answer(outcome="not-offered")
        answer = self.host.form(op.get("answer", {"action": "cancel"}))
        self.answers["elicitation/create"] = answer
        arguments = self.host.change(op["tool"], copy.deepcopy(op["arguments"]))
        if isinstance(arguments, Answer):
            return arguments
        return await self.server.call_tool(op["tool"], arguments)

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


def checked(tools, *hosts, rules=(), **settings):
    with mcp_spar.serve({"toolsets": [], "tools": tools, "rules": [*rules]}) as server:
        return checked_at(server.url, *hosts, **settings)


def checked_at(url, *hosts, rehearses=False, **settings):
    upstream, clients = Upstream(HttpTarget(url)), hosts or [StandIn()]
    request = CheckRequest(upstream=upstream, clients=clients, rehearses=rehearses, **settings)
    return asyncio.run(check(request))


def found(report):
    return [(f.severity, f.kind, f.message) for f in report.findings]
