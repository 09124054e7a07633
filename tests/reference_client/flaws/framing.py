"""Flaws in turning bytes into messages."""

import asyncio
import json
import re

from tests.reference_client.client import LegacyClient, ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns


async def split_at(pattern, chunks):
    rest = b""
    async for chunk in chunks:
        *whole, rest = re.split(pattern, rest + chunk)
        for line in whole:
            yield line


@fails("succeeds", "sse-cr")
@warns("succeeds", "sse-crlf")
class EndsLinesOnlyAtLf(ReferenceClient):
    def lines(self, chunks):
        return split_at(rb"\n", chunks)


@fails("succeeds", "sse-crlf-split")
class TakesASplitCrlfForTwoLineEnds(ReferenceClient):
    def lines(self, chunks):
        return split_at(rb"\r\n|\r|\n", chunks)


@fails("succeeds", "sse-line-separators")
@warns("answers", "line-separators", over="stdio")
class EndsLinesAtUnicodeSeparators(ReferenceClient):
    def lines(self, chunks):
        return split_at("\n|\u2028|\u2029|\x85".encode(), chunks)

    stdout_lines = lines

    def fail_pending(self, error):
        """The pieces are no messages, and it skips them."""


@fails("succeeds", "split-character sse-split-character")
class DecodesEachChunkAlone(ReferenceClient):
    async def chunks(self, reply):
        async for chunk in super().chunks(reply):
            yield chunk.decode(errors="replace").encode()


@warns("succeeds", "trickled-reply")
class ReadsOneChunk(ReferenceClient):
    async def read_body(self, reply):
        return await anext(self.chunks(reply))


@fails("succeeds", "long-line")
@warns("succeeds", "long-handshake")
@fails("succeeds-or-reports", "sse-long-event")
class LimitsMessagesTo64Kib(ReferenceClient):
    def parse(self, data):
        return super().parse(data[:65536])


@fails("succeeds", "sse-bare-data")
class NeedsASpaceAfterData(ReferenceClient):
    def field(self, line):
        name, _, value = line.partition(b": ")
        return name, value


@fails("succeeds", "sse-multiline")
class TakesEachDataLineForAnEvent(ReferenceClient):
    async def events(self, lines):
        async for line in lines:
            yield dict([self.field(line)])


@fails("succeeds", "sse-empty-event sse-priming-event")
class ParsesEmptyEvents(ReferenceClient):
    def is_message(self, event):
        return b"data" in event


@warns("succeeds", "sse-keep-alive")
class TakesACommentForData(ReferenceClient):
    def field(self, line):
        name, value = super().field(line)
        return name or b"data", value


@warns("answers", "sse-stays-open")
class WaitsForTheEndOfTheStream(ReferenceClient):
    async def wait_for(self, reply, sending):
        await asyncio.shield(sending)
        return await reply


@warns("succeeds", "content-type-charset")
class ComparesTheWholeContentType(ReferenceClient):
    def media_type(self, reply):
        return reply.headers.get("Content-Type")


@fails("no-crash", "no-content-type")
class ExpectsAContentType(ReferenceClient):
    def media_type(self, reply):
        return reply.headers["Content-Type"].partition(";")[0]


@fails("no-crash", "byte-order-mark cp949-reply sse-ping-event")
@fails("no-crash", "stdout-banner stdout-noise stdout-not-utf8")
class DiesOnWhatIsNotJson(ReferenceClient):
    def parse(self, data):
        return json.loads(data.decode())

    def is_message(self, event):
        return event.get(b"data", b"").strip()


@fails("no-crash", "gzip-reply")
class DoesNotDecompress(ReferenceClient):
    def fetch(self, verb, url, **options):
        return super().fetch(verb, url, auto_decompress=False, **options)

    def parse(self, data):
        return json.loads(data.decode())


@fails("no-crash", "stdout-json-log")
class TakesAnyObjectForAResponse(ReferenceClient):
    def on_response(self, message):
        super().on_response({**message, "id": message["id"]})


@warns("answers", "stdio-crlf")
class SkipsLinesThatEndInCr(LegacyClient):
    def read_line(self, line):
        if line.endswith(b"}"):
            super().read_line(line)


@fails("no-crash", "result-and-null-error")
class TakesANullErrorForAnError(ReferenceClient):
    def result_of(self, response):
        if "error" in response:
            raise Failure("rpc", response["error"]["message"])
        return super().result_of(response)
