"""A host in this process, which gives its model whatever a test's functions make of each value."""

import asyncio
from contextlib import AsyncExitStack, nullcontext

from mcp_spar.clients.answer import Answer, Ending
from mcp_spar.clients.base import Client, Driver
from mcp_spar.judge.verdicts import judge
from mcp_spar.mcp_client import HttpTarget, connect
from mcp_spar.model_apis.media import Attachment
from mcp_spar.protocol.values import texts_of
from mcp_spar.runner.cell import run_cell
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.scenarios.shaping import Shaping


def unchanged(value):
    return value


class StandInHost(Client, Driver):
    kind = "host"

    def __init__(self, api="", text=unchanged, schema=unchanged):
        super().__init__("stand-in", "1.0")
        self._api, self._text, self._schema = api, text, schema
        self._stack = AsyncExitStack()

    async def start(self, conversation):
        self._conversation = conversation
        return self

    async def shake_hands(self, op):
        self._server = await self._stack.enter_async_context(connect(HttpTarget(op["url"])))

    async def perform(self, op):
        if op["op"] == "connect":
            await self.shake_hands(op)
        if op["op"] == "call":
            result = await self._server.request(
                "tools/call", {"name": op["tool"], "arguments": op["arguments"]}
            )
            images = [block for block in result["content"] if block["type"] == "image"]
            attached = [Attachment.of(image["mimeType"], image["data"]) for image in images]
            seen = [*map(self._text, texts_of(result)), *(image["data"] for image in images)]
            return Answer(
                outcome="result", seen="\n".join(seen), api=self._api, attachments=attached
            )
        offered = {
            tool["name"]: {
                "name": tool["name"],
                "description": self._text(tool["description"]),
                "schema": self._schema(tool["inputSchema"]),
            }
            for tool in (await self._server.request("tools/list", {}))["tools"]
        }
        seen = self._text(self._conversation.server_offer().instructions)
        details = {"api": self._api, "offered": offered, "instructions": [seen]}
        return Answer(outcome="result", seen=seen, tools=list(offered), details=details)

    async def finish(self, grace):
        await self._stack.aclose()
        return Ending()

    def kill(self):
        pass


def findings_of(check, scenario, host):
    (case,) = load_cases([scenario], Shaping())
    cell = judge(asyncio.run(run_cell(Cell(host, case, "http", 30), nullcontext)))
    assert cell.reason is None
    return [found for found in cell.checks if found.id == check]
