"""Takes a bridge through a cell's operations, with our own client in front of it."""

import asyncio
import itertools
import time
from collections.abc import Awaitable
from contextlib import suppress

from mcp_spar.base.text import last_words
from mcp_spar.clients.agents.offers import match_agent_offers
from mcp_spar.clients.answer import UNSUPPORTED, Answer, Crash, Ending
from mcp_spar.clients.base import ConversationSetup, Driver
from mcp_spar.clients.bridges.front import FORM, Front
from mcp_spar.clients.bridges.process import BridgeProcess
from mcp_spar.mcp_client import failures
from mcp_spar.process.activity import wait_patiently
from mcp_spar.process.child import is_alive
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import at, objects_at, text_at
from mcp_spar.scripted_model.parts import OfferedTool
from mcp_spar.scripted_model.tool_names import offers_named
from mcp_spar.trace.entries import typed

# What a bridge sent before it ended may still be on the way, and a lost connection may be its end.
_SETTLING_SECONDS = 0.3
_SECONDS_TO_FREE_SERVERS = 6.0
_QUOTED_CHARACTERS = 2000


class BridgeDriver(Driver):
    concurrent = True

    def __init__(self, bridge: BridgeProcess, conversation: ConversationSetup) -> None:
        self._bridge, self._conversation = bridge, conversation
        self._trace: list[Json] = []
        self._numbers = itertools.count(1)
        self._front = self._new_front()
        # A gateway may put a prefix on names. These are the bridge's, by the server's.
        self._names: dict[str, str] = {}
        self._end_was_reported = False
        self._seconds_granted = 0.0
        self._listing_since: float | None = None

    @property
    def extra_seconds(self) -> float:
        """Each page that the front asks for has a window of its own."""
        if self._listing_since is None:
            return self._seconds_granted
        asked = (e["ts"] for e in reversed(self._trace) if at(e, "payload", "params", "cursor"))
        return max(0.0, float(next(asked, 0.0)) - self._listing_since)

    @property
    def pids(self) -> list[int]:
        return [self._bridge.child.pid]

    @property
    def front_trace(self) -> list[Json]:
        return self._trace

    async def perform(self, op: Json) -> Answer:
        self._seconds_granted = 0.0
        self._listing_since = time.time() if op["op"] == "list" else None
        if op["op"] in ("turn", "skill"):
            return Answer(outcome=UNSUPPORTED, seen=f"a {op['op']} is for the client in front")
        if op.get("own_clients") and self._bridge.port is None:
            return Answer(outcome=UNSUPPORTED, seen="over stdio it has only one client")
        work = asyncio.ensure_future(self._answered(self._front, self._take(op)))
        ending = asyncio.ensure_future(self._bridge.until_ended())
        try:
            await asyncio.wait([work, ending], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([work], timeout=_SETTLING_SECONDS)
            answer = work.result() if work.done() else None
        finally:
            work.cancel()
            ending.cancel()
        has_failed = answer is None or "error" in [a.outcome for a in answer.answers or [answer]]
        if answer is None or (has_failed and not self._bridge.child.is_running):
            return await self._after_its_end(op, answer)
        return answer

    async def finish(self, grace: float) -> Ending:
        if grace:  # A notification may follow the last reply.
            await wait_patiently(lambda: False, _SETTLING_SECONDS, lambda: self.pids)
        child = self._bridge.child
        has_crashed = not (child.is_running or self._end_was_reported or self._ends_with_server)
        try:
            child.note_descendants()
            if self._bridge.port is not None:
                await self._front.close(gently=grace > 0)
            ending = await self._bridge.end(grace)
            await self._front.close(gently=False)
        finally:
            self.kill()
        if has_crashed and grace:
            ending.crash, ending.details = self._last_words() or "It exited.", self._crash()
        return ending

    def kill(self) -> None:
        self._bridge.kill()

    def _new_front(self) -> Front:
        return Front(self._bridge, self._conversation.connect, self._trace, next(self._numbers))

    async def _answered(self, front: Front, work: Awaitable[Answer]) -> Answer:
        try:
            return await work
        except failures.McpFailure as failure:
            if isinstance(failure, failures.Disconnected | failures.Unreachable):
                await self._bridge.child.wait(_SETTLING_SECONDS)
            return front.answer_to(failure)

    @property
    def _ends_with_server(self) -> bool:
        events = (typed(entry).event for entry in self._conversation.server_trace())
        return self._bridge.is_a_pipe and not {"exit", "close"}.isdisjoint(events)

    async def _after_its_end(self, op: Json, answer: Answer | None) -> Answer:
        """A bridge that cannot connect may say why and leave. Later, that is a crash."""
        self._end_was_reported = True
        await asyncio.sleep(_SETTLING_SECONDS)
        answer = answer or self._front.answer_to(failures.Exited(self._bridge.child.exit_code))
        if self._ends_with_server:
            return answer
        if op["op"] == "connect":
            was_told = any(entry.get("direction") == "out" for entry in self._trace)
            seen = answer.seen if was_told else ""
            return Answer(outcome="error", seen=seen, told_user=self._last_words())
        seen = f"The bridge's process ended. {self._last_words()}".strip()
        return Answer(outcome="crash", seen=seen, crash=self._crash())

    def _last_words(self) -> str:
        return last_words(self._bridge.child.stderr.text, _QUOTED_CHARACTERS)

    def _crash(self) -> Crash:
        return Crash.of_process(self._bridge.child.exit_code, self._bridge.child.stderr.text)

    async def _take(self, op: Json) -> Answer:
        kind, front = op["op"], self._front
        if kind == "connect":
            await self._bridge.until_listening()
            return await front.connect()
        if kind == "list":
            return await self._list(op.get("kind", "tools"))
        if kind == "read":
            return await front.ask("resources/read", {"uri": op["uri"]})
        if kind == "prompt":
            name = await self._prompt_named(op["name"])
            return await front.ask("prompts/get", {"name": name, "arguments": op["arguments"]})
        if kind == "elicit":
            front.answers[FORM] = op["answer"]
        each = op.get("each") or [op["arguments"]] * op.get("count", 1)
        if op.get("own_clients"):
            return await self._from_own_clients(op, each)
        return await self._calls(op, [(front, arguments) for arguments in each])

    async def _calls(self, op: Json, calls: list[tuple[Front, Json]]) -> Answer:
        name = self._names.get(op["tool"], op["tool"])
        asking = [
            self._answered(
                front, front.ask("tools/call", {"name": name, "arguments": given}, op.get("after"))
            )
            for front, given in calls
        ]
        answers = await asyncio.gather(*asking)
        return Answer(outcome="result", answers=answers) if len(answers) > 1 else answers[0]

    async def _from_own_clients(self, op: Json, each: list[Json]) -> Answer:
        """The clients are new, so their requests have the same ids and progress tokens."""
        before, fronts = set(self._bridge.family()), [self._new_front() for _ in each]
        try:
            for front in fronts:
                if (opening := await self._answered(front, front.connect())).outcome != "result":
                    return opening
            answer = await self._calls(op, list(zip(fronts, each, strict=True)))
            started = set(self._bridge.family()) - before
        finally:
            await asyncio.gather(*(front.close(gently=True) for front in fronts))
        if len(started) > 1:
            self._seconds_granted = _SECONDS_TO_FREE_SERVERS
            await wait_patiently(
                lambda: not any(map(is_alive, started)), _SECONDS_TO_FREE_SERVERS, lambda: self.pids
            )
            answer.left_running = [process.pid for process in started if is_alive(process)]
        return answer

    async def _list(self, kind: str) -> Answer:
        items = await self._front.listed(kind)
        answer = Answer(outcome="result", seen=encode({kind: items}).decode())
        if kind != "tools":
            return answer
        tools = {text_at(tool, "name"): tool for tool in objects_at(items)}
        served = self._conversation.server_offer().tools or {}
        offers = [OfferedTool(name, text_at(tool, "description")) for name, tool in tools.items()]
        missing = {name: text for name, text in served.items() if name not in tools}
        matched = match_agent_offers([o for o in offers if o.name not in served], missing)
        self._names = {name: offer.name for name, offer in matched.items()}
        servers_name = {theirs: name for name, theirs in self._names.items()}
        listed = [text_at(tool, "name") for tool in objects_at(items)]
        answer.tools = [servers_name.get(name, name) for name in listed]
        if self._names:
            answer.offered = {servers_name.get(name, name): tool for name, tool in tools.items()}
        return answer

    async def _prompt_named(self, name: str) -> str:
        """A bridge that renames tools may rename prompts too."""
        with suppress(failures.McpFailure):
            prompts = objects_at(await self._front.listed("prompts")) if self._names else []
            for offer in offers_named(name, [OfferedTool(text_at(p, "name")) for p in prompts]):
                return offer.name
        return name
