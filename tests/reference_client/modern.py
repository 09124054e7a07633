"""The reference client with the optional parts of the modern era: a cache, tasks and more."""

import asyncio
import json
import re
import time
from contextlib import suppress

from tests.reference_client.client import ReferenceClient
from tests.reference_client.failure import Failure

CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
ENDED = ("completed", "failed", "cancelled")


def error_in(failure):
    """The JSON-RPC error that a failure quotes, alone or as an HTTP body."""
    with suppress(ValueError):
        found = json.loads(str(failure)[str(failure).index("{") :])
        return found.get("error", found)
    return {}


class ModernClient(ReferenceClient):
    cached = None

    async def probe(self):
        try:
            return await super().probe()
        except Failure as failure:
            if self.revision not in self.versions_in(failure):
                raise
        return await super().probe()

    def versions_in(self, failure):
        error = error_in(failure)
        return error["data"]["supported"] if error.get("code") == -32022 else []

    def falls_back_after(self, failure):
        listed = self.versions_in(failure)
        return "2025-11-25" in listed if listed else super().falls_back_after(failure)

    async def listen(self):
        if self.offers("tools").get("listChanged") and self.is_modern:
            self.background(self.keep_subscribed())

    async def keep_subscribed(self):
        child = self.child
        while self.child is child:
            with suppress(Failure):
                await self.subscribe()
            self.cached = None  # A change could now go unnoticed.
            await self.pause_subscription()

    async def subscribe(self):
        await self.exchange("subscriptions/listen", {"notifications": {"toolsListChanged": True}})

    async def pause_subscription(self):
        await asyncio.sleep(1)

    def on_notification(self, message):
        if message["method"] == "notifications/tools/list_changed":
            self.cached = None

    async def request(self, method, params):
        if method != "tools/list" or params:
            return await super().request(method, params)
        if self.cached is None or not self.is_fresh(*self.cached):
            self.cached = await super().request(method, params), time.monotonic(), self.tokens
        return self.cached[0]

    def is_fresh(self, page, received, tokens):
        is_ours = page.get("cacheScope") == "public" or tokens == self.tokens
        return is_ours and time.monotonic() < received + page.get("ttlMs", 0) / 1000

    async def list_all(self, kind):
        try:
            return await super().list_all(kind)
        except Failure as failure:
            if failure.code != -32602:
                raise
        self.cached = None
        return await super().list_all(kind)

    def is_valid_tool(self, tool):
        return super().is_valid_tool(tool) and self.has_valid_headers(tool["inputSchema"])

    def has_valid_headers(self, schema):
        def marked(parent):
            for child in parent.get("properties", {}).values():
                yield from [child] * ("x-mcp-header" in child)
                yield from marked(child)

        names = [child["x-mcp-header"].lower() for child in marked(schema)]
        return (
            len(set(names)) == json.dumps(schema).count('"x-mcp-header"')
            and all(re.fullmatch(r"[\w-]+", name) for name in names)
            and all(child["type"] in ("string", "integer", "boolean") for child in marked(schema))
        )

    async def call(self, name, arguments):
        try:
            return await super().call(name, arguments)
        except Failure as failure:
            if error_in(failure).get("code") != -32020:
                raise
            await self.after_mismatch()
        return await super().call(name, arguments)

    async def after_mismatch(self):
        self.cached = None
        await self.op_list({})

    def validate(self, value, schema):
        if "$schema" in schema:
            raise Failure("format", f"The schema dialect {schema['$schema']} is not supported.")
        if '"$ref": "http' in json.dumps(schema):
            raise Failure("format", "The output schema has a $ref to a URL, which is not fetched.")
        super().validate(value, schema)

    def input_for(self, result):
        more = super().input_for(result)
        for key, answer in more.get("inputResponses", {}).items():
            fields = result["inputRequests"][key]["params"]["requestedSchema"]["properties"]
            defaults = {name: f["default"] for name, f in fields.items() if "default" in f}
            if answer["action"] == "accept":
                content = self.with_defaults(answer["content"], defaults)
                more["inputResponses"][key] = {**answer, "content": content}
        return more

    def with_defaults(self, content, defaults):
        return defaults | content

    def meta_for(self, method, request_id):
        meta = super().meta_for(method, request_id)
        if self.is_modern:
            extensions = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
            meta[CAPABILITIES] = meta[CAPABILITIES] | extensions
        return meta

    def headers_for(self, message):
        task_id = message.get("params", {}).get("taskId")
        return super().headers_for(message) | ({"Mcp-Name": task_id} if task_id else {})

    async def request_once(self, method, params):
        result = await super().request_once(method, params)
        if result.get("resultType") != "task":
            return result
        try:
            return self.outcome_of(await self.follow(result))
        except asyncio.CancelledError:
            await self.cancel_task(result["taskId"])
            raise

    async def follow(self, task):
        answered = set()
        while task["status"] not in ENDED:
            if task.get("inputRequests", {}).keys() - answered:
                answered |= task["inputRequests"].keys()
                await self.update(task)
            await self.pause_polling(task)
            task = await self.poll(task)
        return task

    async def update(self, task):
        await self.request_once("tasks/update", {"taskId": task["taskId"], **self.input_for(task)})

    async def pause_polling(self, task):
        await asyncio.sleep(task["pollIntervalMs"] / 1000)

    async def poll(self, task):
        return await self.request_once("tasks/get", {"taskId": task["taskId"]})

    def outcome_of(self, task):
        if task["status"] == "cancelled":
            raise Failure("rpc", f"The task was cancelled: {task.get('statusMessage')}")
        return self.result_of(task)

    async def cancel_task(self, task_id):
        await self.request_once("tasks/cancel", {"taskId": task_id})
