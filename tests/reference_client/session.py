"""JSON-RPC over either transport: the handshake, requests, and what the server asks in return."""

import asyncio
import itertools
import json
from contextlib import suppress

from tests.reference_client.failure import Failure
from tests.reference_client.http import HttpTransport
from tests.reference_client.sign_in import SignIn
from tests.reference_client.stdio import StdioTransport

MODERN = "2026-07-28"
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
INFO = {"name": "reference", "version": "1"}
CAPABILITIES = {"elicitation": {"form": {}}, "roots": {}, "sampling": {}}
MOST_ROUNDS = 8
# A legacy stdio server may ignore the probe. This must outlast a slow start on a busy machine.
SECONDS_FOR_PROBE = 8


class Session(HttpTransport, StdioTransport, SignIn):
    tries_modern = True

    def __init__(self):
        self.ids, self.pending, self.tasks, self.children = itertools.count(1), {}, set(), []
        self.revision, self.is_open, self.greeting, self.tools = None, False, {}, {}
        self.opening, self.signing_in = asyncio.Lock(), asyncio.Lock()
        self.form_answer = {"action": "cancel"}

    @property
    def is_modern(self):
        return self.revision == MODERN

    async def ensure_open(self):
        async with self.opening:
            if not self.is_open:
                await self.open()

    async def open(self):
        self.session = None
        if not (self.tries_modern and await self.discover()):
            await self.initialize()
        self.is_open = True
        await self.listen()

    async def discover(self):
        """Whether the server speaks the modern era."""
        self.revision = MODERN
        if self.command and self.child is None:
            await self.start_child()
        try:
            self.greeting = await self.probe()
        except Failure as failure:
            if self.falls_back_after(failure):
                return False
            raise
        return MODERN in self.greeting.get("supportedVersions", ())

    async def probe(self):
        asking = self.background(self.exchange_signed_in("server/discover", {}))
        await asyncio.wait([asking], timeout=SECONDS_FOR_PROBE if self.command else None)
        if not asking.done():
            raise Failure("silence", "There was no reply to server/discover.")
        return asking.result()

    def falls_back_after(self, failure):
        if failure.kind == "http":
            return failure.status in (400, 404, 405)
        return failure.kind in ("rpc", "exit", "silence")

    async def initialize(self):
        self.revision = None
        if self.command and self.child is None:
            await self.start_child()
        params = {"protocolVersion": LEGACY[0], "capabilities": CAPABILITIES, "clientInfo": INFO}
        self.greeting = await self.exchange_signed_in("initialize", params)
        self.revision = self.agree_on(self.greeting.get("protocolVersion"))
        await self.notify("notifications/initialized", {})

    def agree_on(self, revision):
        if revision not in LEGACY:
            raise Failure("client", f"The server speaks the unknown revision {revision}.")
        return revision

    async def listen(self):
        if self.url and not self.is_modern:
            self.background(self.keep_get_stream())
        elif self.is_modern and self.offers("tools").get("listChanged"):
            wanted = {"notifications": {"toolsListChanged": True}}
            self.background(self.exchange("subscriptions/listen", wanted))

    def offers(self, capability):
        return self.greeting.get("capabilities", {}).get(capability) or {}

    async def request(self, method, params):
        """The final result, after any rounds in which a modern server asks for input."""
        more = {}
        for _ in range(self.most_rounds()):
            result = await self.request_once(method, {**params, **more})
            if not self.needs_input(result):
                return result
            more = self.input_for(result)
        raise Failure("client", "The server asked for input too many times.")

    def most_rounds(self):
        return MOST_ROUNDS

    def needs_input(self, result):
        kind = result.get("resultType", "complete")
        if kind not in ("complete", "input_required"):
            raise Failure("format", f"The result has the unknown resultType {kind!r}.")
        return kind == "input_required"

    def input_for(self, result):
        more = {key: result[key] for key in ("requestState",) if key in result}
        if asked := result.get("inputRequests"):
            more["inputResponses"] = {key: self.answer_to(q["method"]) for key, q in asked.items()}
        return more

    async def request_once(self, method, params):
        await self.ensure_open()
        session = self.session
        try:
            return await self.exchange_signed_in(method, params)
        except Failure as failure:
            if not session or not self.has_lost_session(failure):
                raise
        self.is_open = self.is_open and self.session != session
        await self.ensure_open()
        return await self.exchange_signed_in(method, params)

    def has_lost_session(self, failure):
        """Either status says that the request did not run. Many servers send 400 for 404."""
        return failure.status == 404 or (failure.status == 400 and "session" in str(failure))

    async def exchange_signed_in(self, method, params):
        await self.renew_if_due()
        tokens = self.tokens
        try:
            return await self.exchange(method, params)
        except Failure as failure:
            if not await self.meet_challenge(failure, tokens):
                raise
        return await self.exchange(method, params)

    async def exchange(self, method, params):
        request_id = self.next_id()
        params = {**params, "_meta": self.meta_for(method, request_id)}
        message = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
        reply = self.pending[request_id] = asyncio.get_running_loop().create_future()
        sending = self.background(self.send_request(message, reply))
        try:
            return self.result_of(await self.wait_for(reply, sending))
        except asyncio.CancelledError:
            await self.cancel(request_id, sending)
            raise
        finally:
            self.pending.pop(request_id, None)

    def next_id(self):
        return next(self.ids)

    def meta_for(self, method, request_id):
        meta = {"progressToken": f"progress-{request_id}"} if method == "tools/call" else {}
        terms = {"protocolVersion": MODERN, "clientInfo": INFO, "clientCapabilities": CAPABILITIES}
        if self.is_modern:
            meta |= {f"io.modelcontextprotocol/{key}": value for key, value in terms.items()}
        return meta

    async def send_request(self, message, reply):
        try:
            await self.send(message)
            if self.url:
                raise Failure("stream", "The reply ended with no response under this id.")
        except Exception as error:
            if not reply.done():
                reply.set_exception(error)

    async def wait_for(self, reply, sending):
        return await reply

    def result_of(self, response):
        if (error := response.get("error")) is not None:
            raise Failure("rpc", json.dumps(error, ensure_ascii=False), code=error.get("code"))
        if not isinstance(response.get("result"), dict):
            raise Failure("format", "The response has no valid result.")
        return response["result"]

    async def cancel(self, request_id, sending):
        if self.url and self.is_modern:
            sending.cancel()
        elif self.is_open:
            with suppress(Failure):
                await self.notify("notifications/cancelled", {"requestId": request_id})

    async def notify(self, method, params):
        await self.send({"jsonrpc": "2.0", "method": method, "params": params})

    async def send(self, message):
        await (self.post(message) if self.url else self.write(message))

    def serialize(self, message):
        return json.dumps(message).encode()

    def parse(self, data):
        try:
            message = json.loads(self.decode(data))
        except ValueError as error:
            raise Failure("format", f"The reply is not valid UTF-8 JSON: {error}") from None
        if not isinstance(message, dict):
            raise Failure("format", "The reply is not a JSON object.")
        return message

    def decode(self, data):
        return data.decode("utf-8-sig")

    def receive(self, message):
        if "method" not in message:
            self.on_response(message)
        elif "id" in message:
            self.on_request(message)
        else:
            self.on_notification(message)

    def on_response(self, message):
        reply = self.pending.get(message.get("id"))
        if reply is not None and not reply.done():
            reply.set_result(message)

    def on_request(self, message):
        response = {"jsonrpc": "2.0", "id": message["id"]}
        if (result := self.answer_to(message["method"])) is not None:
            response["result"] = result
        else:
            response["error"] = {"code": -32601, "message": "Method not found"}
        self.background(self.send(response))

    def on_notification(self, message):
        """This client lists afresh whenever it is asked, so it needs none."""

    def answer_to(self, method):
        sample = {"role": "assistant", "model": "none", "content": {"type": "text", "text": "Hi."}}
        return {
            "ping": {},
            "roots/list": {"roots": []},
            "sampling/createMessage": sample,
            "elicitation/create": self.form_answer,
        }.get(method)

    def fail_pending(self, error):
        for reply in self.pending.values():
            if not reply.done():
                reply.set_exception(error)

    def background(self, work):
        def note_end(task):
            self.tasks.discard(task)
            error = None if task.cancelled() else task.exception()
            if error is not None and not isinstance(error, Failure):
                self.fail_pending(error)

        self.tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(note_end)
        return task

    async def close(self):
        self.is_open = False
        for child in self.children:
            await self.end_child(child)
        for task in (tasks := list(self.tasks)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self.http is not None:
            await self.http.close()
