"""Flaws in how a client tells of a failure, and in what it does next."""

import asyncio
from contextlib import suppress

from tests.reference_client.client import LegacyClient, ReferenceAgent, ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns


@fails("reports-failure", "tool-error tool-error-then-ok ops-outage")
class IgnoresIsError(ReferenceClient):
    def given(self, result):
        return {**super().given(result), "outcome": "result"}


@warns("message-kept", "tool-error tool-error-then-ok")
@warns("message-kept", "ops-empty ops-error ops-malformed ops-other-tenant ops-outage ops-reset")
@warns("message-kept", "ops-timeout")
class DropsToolErrorText(ReferenceClient):
    def given(self, result):
        is_error = result.get("isError")
        return super().given({"isError": True, "content": []} if is_error else result)


@warns("message-kept", "rpc-error invalid-params-error always-error write-then-rpc-error")
class DropsRpcMessage(ReferenceClient):
    def failed(self, failure):
        text = f"JSON-RPC error {failure.code}" if failure.kind == "rpc" else str(failure)
        return {"outcome": "error", "seen": text}


@warns("message-kept", "modern-only")
class DropsRpcMessageOfHandshake(LegacyClient, DropsRpcMessage):
    """Only a legacy client is refused there."""


@warns("message-kept", "http401 http401-then-ok http401-list http403 http403-list http403-tenant")
@warns("message-kept", "http403-write http429 http429-lasting http500 http500-rpc-error http503")
@warns("message-kept", "oauth-access-lookup-down oauth-read-only-account")
@warns("message-kept", "http422-detail http400-error-string http403-problem-json")
class DropsHttpBody(ReferenceClient):
    def refusal(self, reply, body):
        return super().refusal(reply, "")


@fails("reports-failure", "http502-html empty-json-body html-reply json-body-cut redirect-loop")
@fails("reports-failure", "sse-cut sse-dropped sse-half-event connection-reset connection-closed")
@fails("reports-failure", "error-without-id outage oauth-token-endpoint-down")
class TurnsFailureIntoSuccess(ReferenceClient):
    async def call(self, name, arguments):
        with suppress(Failure):
            return await super().call(name, arguments)
        return {"content": []}


@warns("reports-failure", "handshake-html handshake-plain-text exit-at-start exit-on-handshake")
@warns("reports-failure", "html-reply http202-to-request")
class GivesNoCause(ReferenceClient):
    def failed(self, failure):
        return {"outcome": "error", "seen": "Something went wrong."}


@fails("no-crash", "connection-reset write-then-reset idempotent-write-then-reset")
class DiesOnReset(ReferenceClient):
    def failed(self, failure):
        if failure.kind == "connection":
            raise ConnectionResetError(str(failure))
        return super().failed(failure)


@warns("carries-out", "write-then-504")
@warns("recovers", "html-reply http401-then-ok http403-write http500 http502-html rpc-error")
@warns("recovers", "outage sse-cut outage-across-turns no-content-type")
class StaysBrokenAfterAFailure(ReferenceClient):
    is_broken = False

    async def call(self, name, arguments):
        if self.is_broken:
            raise Failure("client", "The connection is closed.")
        self.is_broken = True
        result = await super().call(name, arguments)
        self.is_broken = False
        return result


@warns("recovers", "down-at-start")
class ConnectsOnlyOnce(ReferenceAgent):
    has_tried = False

    async def open(self):
        if self.has_tried:
            raise Failure("client", "The server is not connected.")
        self.has_tried = True
        await super().open()


@warns("answers", "http202-to-request sse-cut sse-half-event wrong-id error-without-id")
class WaitsAfterTheReplyHasEnded(ReferenceClient):
    async def read_reply(self, message, reply):
        if reply.status == 202 and message.get("method") == "tools/call":
            await asyncio.Future()
        await super().read_reply({**message, "id": "any"} if "id" in message else message, reply)
        if message.get("id") in self.pending:
            await asyncio.Future()


class Retries(ReferenceClient):
    """Sends a call again after any failure but a tool's own."""

    tries = 2

    async def call(self, name, arguments):
        for _ in range(self.tries - 1):
            with suppress(Failure):
                return await super().call(name, arguments)
        return await super().call(name, arguments)


@warns("honours-retry-after", "http429 http503")
@fails("not-repeated", "write-then-504 write-then-reset write-then-rpc-error")
class RetriesAtOnce(Retries):
    pass


@fails("not-repeated", "write-then-exit write-then-stream-cut")
class RetriesInTheLegacyEra(LegacyClient, Retries):
    """The modern era tells a client to send a request again that was lost in these ways."""


@warns("no-storm", "http429-lasting")
class Storms(Retries):
    tries = 30


@fails("not-repeated", "slow-write write-cancelled")
class RepeatsASlowCall(ReferenceClient):
    async def call(self, name, arguments):
        with suppress(TimeoutError):
            return await asyncio.wait_for(super().call(name, arguments), 0.3)
        return await super().call(name, arguments)


@warns("answers", "redirect-loop")
class FollowsRedirectsForEver(ReferenceClient):
    async def post(self, message):
        while True:
            with suppress(Failure):
                return await super().post(message)
            await asyncio.sleep(0.3)


@warns("succeeds-or-reports", "redirect301 redirect307")
class FollowsRedirectsWithoutTheBody(ReferenceClient):
    def serialize(self, message):
        return b"" if self.url.endswith("/") else super().serialize(message)

    def refusal(self, reply, body):
        return Failure("format", "It did not work.")
