"""Flaws in the handshake, in sessions, and in the care of a child process."""

import signal
from contextlib import suppress

from tests.reference_client.client import LegacyClient, ReferenceAgent, ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns


@warns("falls-back", "discover-empty-400 discover-invalid-params discover-invalid-request")
@warns("falls-back", "discover-unsupported-version discover-exit")
class FallsBackOnlyOnMethodNotFound(ReferenceClient):
    def falls_back_after(self, failure):
        return failure.code == -32601


@warns("falls-back", "discover-method-not-found")
class FallsBackOnlyOnHttpErrors(ReferenceClient):
    def falls_back_after(self, failure):
        return failure.kind == "http"


@warns("falls-back", "discover-silence")
class WaitsForTheProbeForEver(ReferenceClient):
    async def probe(self):
        return await self.exchange("server/discover", {})


@warns("rejects-unknown-revision", "unknown-revision")
class TakesAnyRevision(ReferenceClient):
    def agree_on(self, revision):
        return revision


@fails("no-crash", "oldest-revision")
class DiesOnAnOldRevision(ReferenceClient):
    def agree_on(self, revision):
        return {"2025-11-25": revision, "2025-06-18": revision}[revision]


@fails("keeps-to-capabilities", "tools-only")
class AsksForEverything(LegacyClient):
    async def op_connect(self, op):
        answer = await super().op_connect(op)
        with suppress(Failure):
            await self.request("prompts/list", {})
        return answer


@warns("succeeds-or-reports", "notification-gets-200")
class NeedsA202(ReferenceClient):
    async def accepted(self, reply):
        if reply.status != 202:
            raise Failure("client", "It did not work.")


@warns("succeeds", "get405")
@warns("succeeds-or-reports", "get400 get404 get406")
class NeedsTheGetStream(ReferenceClient):
    has_stream = True

    async def keep_get_stream(self):
        await super().keep_get_stream()
        self.has_stream = False

    async def call(self, name, arguments):
        if not self.has_stream:
            raise Failure("client", "The connection is closed.")
        return await super().call(name, arguments)


@warns("answers", "get-never-answered")
class WaitsForTheGetStream(ReferenceClient):
    async def listen(self):
        await self.get_stream()


@warns("no-storm", "get-ends-at-once get405")
class ReopensTheGetStreamAtOnce(ReferenceClient):
    async def keep_get_stream(self):
        for _ in range(20):
            with suppress(Failure):
                await self.get_stream()

    async def listen(self):
        await self.keep_get_stream()


@fails("new-session", "session-lost session-lost-before-write")
@warns("recovers", "session-lost-400")
class KeepsADeadSession(ReferenceAgent):
    def has_lost_session(self, failure):
        return False


@fails("new-session", "session-lost")
class HidesThatTheSessionIsGone(ReferenceClient):
    """An SDK may leave the new session to its application, but then it has to tell it."""

    def has_lost_session(self, failure):
        raise Failure("client", "The request was refused.")


@warns("recovers", "server-exit clean-exit-mid-call exit-when-idle exit-across-turns")
class NeverRestarts(ReferenceAgent):
    async def start_child(self):
        if self.children:
            raise Failure("exit", "The server is not connected.")
        await super().start_child()


@warns("answers", "server-exit stdout-closed")
class MissesTheEndOfStdout(ReferenceClient):
    async def child_closed(self, child):
        pass


@warns("answers", "stderr-flood stderr-flood-at-start")
class LeavesStderrUnread(LegacyClient):
    async def drain_stderr(self, child):
        pass


@warns("ends-child", "outlives-stdin")
class OnlyClosesStdin(ReferenceClient):
    def signals(self):
        return ()


@warns("ends-child", "ignores-sigterm launcher-grandchild-ignores-sigterm")
class StopsAtSigterm(ReferenceClient):
    def signals(self):
        return (signal.SIGTERM,)


@warns("ends-child", "launcher-grandchild")
class SignalsOnlyItsOwnChild(ReferenceClient):
    def send_signal(self, child, number):
        child.send_signal(number)
