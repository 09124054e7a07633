"""Flaws in pairing replies with requests, in waiting for them, and in giving up."""

import asyncio

from tests.reference_client.client import LegacyClient, ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns


@fails("succeeds", "replies-out-of-order", over="stdio")
@fails("recovers", "duplicate-reply reply-after-cancel", over="stdio")
@fails("succeeds-or-reports", "wrong-id")
class IgnoresIds(LegacyClient):
    """Each request gets the next response that arrives."""

    def __init__(self):
        super().__init__()
        self.responses = asyncio.Queue()

    def on_response(self, message):
        self.responses.put_nowait(message)

    async def wait_for(self, reply, sending):
        reply.cancel()
        return await self.responses.get()


@fails("succeeds", "replies-out-of-order")
class SwapsReplies(ReferenceClient):
    async def op_parallel(self, op):
        return {"answers": (await super().op_parallel(op))["answers"][::-1]}


@warns("matches-replies", "replies-out-of-order")
class AnswersInOrderOfArrival(ReferenceClient):
    """It does not know `each`, so only the order shows that it has mixed its replies up."""

    async def op_parallel(self, op):
        calls = [self.background(self.op_call(op)) for _ in range(op["count"])]
        return {"answers": [await call for call in asyncio.as_completed(calls)]}


@fails("succeeds", "notification-flood server-request-same-id")
@warns("succeeds", "log-before-handshake slow-with-progress")
@warns("succeeds-or-reports", "progress-unasked")
class TakesTheFirstMessageForTheReply(ReferenceClient):
    def receive(self, message):
        self.on_response({**message, "id": max(self.pending, default=None)})

    def result_of(self, response):
        if "method" in response:
            raise Failure("client", "It did not work.")
        return super().result_of(response)


@fails("answers-requests", "server-ping server-request-same-id server-unknown-request")
class IgnoresRequests(ReferenceClient):
    def on_request(self, message):
        pass


@warns("succeeds", "ops-slow slow-with-progress")
@fails("succeeds", "slow-start")
class GivesUpTooSoon(LegacyClient):
    async def wait_for(self, reply, sending):
        if self.command or self.tools:
            await asyncio.wait([reply], timeout=0.2)
            if not reply.done():
                raise Failure("silence", "The request timed out.")
        return await reply


@warns("cancels", "cancelled-call sse-stall write-cancelled")
@fails("cancels", "cancelled-call", over="stdio")
class NeverCancels(ReferenceClient):
    async def cancel(self, request_id, sending):
        pass


@warns("cancels", "cancelled-call")
class NeverCancelsInTheLegacyEra(LegacyClient, NeverCancels):
    pass


@warns("resumes", "sse-resume sse-resume-after-reset")
class NeverResumes(ReferenceClient):
    async def resume(self, event_id, seconds):
        pass


@fails("resumes", "sse-resume sse-resume-after-reset")
class ResumesAtOnce(ReferenceClient):
    async def resume(self, event_id, seconds):
        await super().resume(event_id, 0)
