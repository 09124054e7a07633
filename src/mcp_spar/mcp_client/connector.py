"""Opens a link to a target and runs the handshake, again on a new link if it must fall back."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.evidence import ConnectionLog
from mcp_spar.mcp_client.handshake import PROBE_SECONDS, Greeting, Handshake
from mcp_spar.mcp_client.link import Link
from mcp_spar.mcp_client.stdio import StdioLink
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.lenient import LenientLines
from mcp_spar.protocol.revisions import REVISIONS, Revision
from mcp_spar.protocol.target import HttpTarget, StdioTarget, Target

ERAS = ("legacy", "modern")


def offered_revisions(choice: str | None) -> list[Revision]:
    """The revisions that `choice` allows: one by its name, an era, or all of them."""
    offered = [r for r in REVISIONS.values() if choice in (None, r.name, r.era)]
    if not offered:
        raise InputError(unknown_name("revision", str(choice), [*REVISIONS, *ERAS]))
    return offered


class Connector(msgspec.Struct):
    """`link` is the latest link, which the caller closes whether or not `run` succeeds."""

    offered: Sequence[Revision]
    or_modern: bool
    seconds: float
    evidence: ConnectionLog
    initialize: Json
    answers: Mapping[str, Json]
    lenient: bool = False
    link: Link | None = None

    async def run(self, target: Target) -> Greeting:
        try:
            return await self._attempt(target)
        except (failures.NoCommonRevision, failures.ErrorReply, failures.HttpStatus):
            if self.or_modern:
                self.offered = offered_revisions("modern")
                with suppress(failures.McpFailure, InputError):  # The first refusal says more.
                    return await self._attempt(target)
            raise

    async def _attempt(self, target: Target) -> Greeting:
        try:
            async with asyncio.timeout(self.seconds):
                if isinstance(target, StdioTarget):
                    return await self._stdio(target)
                return await self._http(target)
        except TimeoutError:
            raise failures.NoAnswer(self._method, self.seconds) from None
        except failures.McpFailure as failure:
            if not isinstance(failure, failures.LaunchFailed):
                failure.method = failure.method or self._method
            raise

    @property
    def _method(self) -> str:
        return self.link.method if self.link else "initialize"

    @property
    def _legacy(self) -> list[Revision]:
        return [revision for revision in self.offered if not revision.modern]

    async def _stdio(self, target: StdioTarget) -> Greeting:
        link = StdioLink(target, self.evidence)
        try:
            return await self._open(link, self.offered)
        except failures.Exited:
            if len(self._legacy) in (0, len(self.offered)):
                raise
        # Some legacy servers die of any request that comes before `initialize`.
        link.fall_back("The server exited after server/discover; starting it again without that.")
        await link.close(gently=False)
        self.evidence.noise, self.evidence.noise_count = [], 0
        return await self._open(StdioLink(target, self.evidence), self._legacy)

    async def _http(self, target: HttpTarget) -> Greeting:
        # Imported late: aiohttp takes longer to load than a whole call over stdio.
        from mcp_spar.mcp_client.old_sse import OldSseLink
        from mcp_spar.mcp_client.streamable import StreamableLink

        if target.transport == "sse":
            if not self._legacy:
                raise InputError("HTTP+SSE has no modern revision. Choose a legacy one.")
            link: Link = OldSseLink(target, self.evidence)
            return await self._open(link, self._legacy)
        link = StreamableLink(target, self.evidence)
        try:
            return await self._open(link, self.offered)
        except (failures.HttpStatus, failures.WrongTransport) as failure:
            if target.transport != "auto" or not self._legacy or not _suggests_sse(failure):
                raise
            refusal, refusal.method = failure, self._method
        link.fall_back(f"{refusal} Trying the old HTTP+SSE transport.")
        try:
            # A stream that names no endpoint is not the old transport, and the refusal stands.
            async with asyncio.timeout(self.seconds / 2):
                await self._switch_to(link := OldSseLink(target, self.evidence))
        except (failures.HttpFailure, failures.Disconnected, TimeoutError) as failure:
            wants_sign_in = isinstance(failure, failures.HttpStatus) and failure.status == 401
            raise (failure if wants_sign_in else refusal) from None
        return await self._run_handshake(link, self._legacy)

    async def _open(self, link: Link, offered: Sequence[Revision]) -> Greeting:
        await self._switch_to(link)
        return await self._run_handshake(link, offered)

    async def _switch_to(self, link: Link) -> None:
        previous, self.link, link.answers = self.link, link, self.answers
        link.lenient = LenientLines() if self.lenient else None
        if previous is not None:
            await previous.close(gently=False)
        await link.open()

    async def _run_handshake(self, link: Link, offered: Sequence[Revision]) -> Greeting:
        greeting = await Handshake(link, offered, self.initialize).run(
            min(PROBE_SECONDS, self.seconds / 2)
        )
        link.revision = greeting.revision
        return greeting


def _suggests_sse(failure: failures.HttpStatus | failures.WrongTransport) -> bool:
    if isinstance(failure, failures.WrongTransport):
        return True
    code = (failure.error or {}).get("code")
    modern = isinstance(code, int) and -32022 <= code <= -32020
    return failure.status in (400, 404, 405) and not modern
