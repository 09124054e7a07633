"""The operations of the line protocol, done as every scenario's `good_client` asks."""

import asyncio
import json

from tests.reference_client.failure import Failure
from tests.reference_client.session import Session

MOST_PAGES = 20


class ReferenceClient(Session):
    """`kind` is how the judge is to see it: see `mcp_spar.clients.traits`."""

    kind = "custom"

    async def perform(self, op):
        operation = getattr(self, f"op_{op['op']}", None)
        if operation is None:
            return {"outcome": "unsupported"}
        try:
            return {"outcome": "result", **await operation(op)}
        except Failure as failure:
            return self.failed(failure)

    def failed(self, failure):
        return {"outcome": "error", "seen": str(failure)}

    async def op_connect(self, op):
        self.url, self.command = op.get("url"), op.get("command")
        self.ca_file = op.get("ca_file")
        self.oauth = op.get("oauth", {})
        self.redirect_uri = self.oauth.get("redirect_uri")
        await self.ensure_open()
        return {"seen": self.instructions()}

    def instructions(self):
        return self.greeting.get("instructions")

    async def op_list(self, op):
        kind = op.get("kind", "tools")
        items = await self.list_all(kind)
        if kind != "tools":
            return {"seen": as_text({kind: items})}
        tools = self.usable(items)
        self.tools = {tool["name"]: tool for tool in tools}
        return {"tools": [tool["name"] for tool in tools], "seen": as_text({"tools": tools})}

    async def list_all(self, kind):
        items, params, cursors = [], {}, []
        while True:
            page = await self.request(f"{kind}/list", params)
            items += page.get(kind, ())
            cursor = self.next_cursor(page)
            if cursor is None or self.is_endless(cursor, cursors):
                return items
            cursors.append(cursor)
            params = {"cursor": cursor}

    def next_cursor(self, page):
        return page.get("nextCursor")

    def is_endless(self, cursor, earlier):
        return cursor in earlier or len(earlier) >= MOST_PAGES

    def usable(self, tools):
        """Each name once, and no tool that could not be called."""
        first = {}
        for tool in filter(self.is_valid_tool, tools):
            first.setdefault(tool["name"], tool)
        return list(first.values())

    def is_valid_tool(self, tool):
        return isinstance(tool.get("name"), str) and isinstance(tool.get("inputSchema"), dict)

    async def op_call(self, op):
        return self.given(await self.call(op["tool"], op["arguments"]))

    async def call(self, name, arguments):
        result = await self.request("tools/call", {"name": name, "arguments": arguments})
        schema = self.tools.get(name, {}).get("outputSchema")
        if schema is not None and not result.get("isError"):
            self.validate(result.get("structuredContent"), schema)
        return result

    def validate(self, value, schema):
        # Python's jsonschema refuses 0.07 as a multiple of 0.01, and cannot read `\p{L}`.
        import jsonschema_rs

        if error := next(
            jsonschema_rs.validator_for(schema, offline=True).iter_errors(value), None
        ):
            raise Failure("format", f"The result does not fit the output schema: {error.message}")

    def given(self, result):
        outcome = "tool-error" if result.get("isError") else "result"
        return {"outcome": outcome, "seen": as_text(result)}

    async def op_parallel(self, op):
        each = op.get("each") or [op["arguments"]] * op["count"]
        calls = [self.perform({**op, "op": "call", "arguments": arguments}) for arguments in each]
        return {"answers": await asyncio.gather(*calls)}

    async def op_cancel(self, op):
        try:
            return await asyncio.wait_for(self.op_call(op), op["after"])
        except TimeoutError:
            return {"outcome": "error", "seen": "The application cancelled the call."}

    async def op_elicit(self, op):
        self.form_answer = op["answer"]
        return await self.op_call(op)

    async def op_read(self, op):
        return self.given(await self.request("resources/read", {"uri": op["uri"]}))

    async def op_prompt(self, op):
        params = {"name": op["name"], "arguments": op["arguments"]}
        return self.given(await self.request("prompts/get", params))

    async def op_turn(self, op):
        return {}


class LegacyClient(ReferenceClient):
    """As good, but it speaks only the revisions with a handshake."""

    tries_modern = False


class ReferenceAgent(ReferenceClient):
    """As good, for the scenarios in which only a client with a model goes on after a failure."""

    kind = "agent"


def as_text(value):
    return json.dumps(value, ensure_ascii=False)
