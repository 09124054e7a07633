"""Takes a host through a cell's operations by playing its model and its user.

An outcome is the host's own report of a call. Where the host does not behave as its session
expects, the cell is inconclusive.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from mcp_spar.clients.answer import RUNS, UNSUPPORTED, Answer, Crash, Ending
from mcp_spar.clients.base import Client, ClientUnusable, ConversationSetup, Driver
from mcp_spar.clients.hosts import naming
from mcp_spar.clients.hosts.answer_reader import AnswerReader
from mcp_spar.clients.hosts.dialogue import Dialogue, TurnEnded
from mcp_spar.clients.hosts.model import HostModel
from mcp_spar.clients.hosts.session import (
    FIRST_MESSAGE,
    CallEvent,
    HostEnded,
    HostSession,
    Unsupported,
)
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.process.activity import wait_patiently
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import Part, ToolCall

NEXT_MESSAGE = "Please go on."

# An event and the next model request travel by different pipes, so either may come first.
_SECONDS_FOR_EVENT = 5.0
# A host that turns a call down itself may report no event at all.
_SECONDS_FOR_REFUSAL = 0.2
_QUOTED_CHARACTERS = 600
_WHY_NOT = {
    "turn": "its headless mode takes only one message",
    "elicit": "it does not take elicitation requests when headless",
    "cancel": "its headless mode cannot be interrupted",
    "prompt": "the headless mode that we drive has no commands for a server's prompts",
}


class HostDriver(Driver):
    """`new_session` is given the scripted model's origin."""

    answer_reader = AnswerReader
    _session: HostSession
    _dialogue: Dialogue
    _answers: AnswerReader

    def __init__(
        self,
        host: Client,
        conversation: ConversationSetup,
        tool_access: ToolAccess,
        new_session: Callable[[str], HostSession],
    ) -> None:
        self._host = host
        self._tool_access = tool_access
        self._new_session = new_session
        self._conversation = conversation
        self._model = HostModel()
        self._started = False
        self._is_stale = self._has_paused = False
        self._opening: Answer | None = None
        self._awaited = self._repeats = 0
        self._last_call: tuple[str, Json] | None = None

    @property
    def extra_seconds(self) -> float:
        if self._opening is None:
            return self._session.seconds_queued if self._started else 0.0
        is_calling = self._awaited > 0 and len(self._session.call_events) < self._awaited
        return 0.0 if is_calling else self._host.start_seconds

    @property
    def pids(self) -> list[int]:
        return self._session.setup.pids if self._started else []

    def note_pause(self) -> None:
        self._is_stale = self._has_paused = True

    async def perform(self, op: Json) -> Answer:
        kind = op["op"]
        try:
            if kind == "connect":
                return await self._connect()
            self._dialogue.other_parts.clear()
            if kind in _WHY_NOT and kind not in self._session.ops:
                raise Unsupported(_WHY_NOT[kind])
            if kind not in ("turn", "prompt") and not self._dialogue.is_holding:
                if "turn" not in self._session.ops:
                    return Answer(outcome="not-reached")
                await self._dialogue.new_turn(NEXT_MESSAGE)
            return await self._take(kind, op)
        except Unsupported as reason:
            return Answer(outcome=UNSUPPORTED, seen=str(reason))
        except TurnEnded:
            if kind == "connect":
                raise self._unusable("ended its turn before it asked the model anything") from None
            return Answer(outcome="error", told_user=self._answers.told_user())
        except HostEnded:
            if (child := self._session.child) is None:
                raise self._unusable("ended while it was signing in") from None
            await child.stop()
            if self._session.left_at_form:
                return Answer(outcome=UNSUPPORTED, seen=_WHY_NOT["elicit"])
            problem = f"ended with code {child.exit_code}"
            if kind == "connect":
                raise self._unusable(f"{problem} before it asked the model anything") from None
            told_user = f"The host {problem}. {self._recent_output()}"
            crash = Crash.of_process(child.exit_code, self._session.recent_output)
            return Answer(outcome="crash", told_user=told_user, crash=crash)
        finally:
            self._awaited = 0
            if self._started:
                self._session.is_calling_server = False

    async def finish(self, grace: float) -> Ending:
        try:
            if not self._started or (child := self._session.child) is None:
                return Ending()
            child.note_descendants()
            self._model.wind_up()
            await wait_patiently(
                lambda: not (self._session.in_turn and child.is_running), grace, lambda: self.pids
            )
            if self._session.leaves_on_signal:
                child.terminate()
            left = await child.stop(min(grace, self._session.most_seconds_to_leave))
            stderr = child.stderr.text + self._session.other_output.text
            code = child.exit_code if left else None
            return Ending(exit_code=code, stopped=not left, stderr=stderr, orphans=child.orphans)
        finally:
            self.kill()
            await self._model.stop()

    def kill(self) -> None:
        if self._started:
            self._session.kill()

    async def _connect(self) -> Answer:
        await self._model.start()
        self._session, self._started = self._new_session(self._model.url), True
        self._model.side_reply = self._session.side_reply
        self._dialogue = Dialogue(self._model, self._session)
        self._answers = self.answer_reader(self._conversation, self._session, self._dialogue)
        try:
            await self._session.open()
            await self._dialogue.new_turn(FIRST_MESSAGE)
        except ClientUnusable as error:
            raise self._unusable(f"could not be started. {error}") from None
        self._opening = answer = await self._listing()
        answer.mode = self._session.mode
        return answer

    async def _take(self, kind: str, op: Json) -> Answer:
        if kind == "list" and "kind" not in op:
            # Straight after connecting, the list is the one that the host has just made.
            return self._opening if self._opening and not self._is_stale else await self._listing()
        if kind in ("call", "parallel", "elicit", "cancel"):
            return await self._call(op)
        self._is_stale = True
        if kind == "turn":
            await self._dialogue.new_turn(op["text"])
            answer = await self._listing()
            answer.outcome = "result"
            return answer
        if kind == "prompt":
            return await self._prompt(op)
        if op.get("kind") == "prompts":
            if (commands := self._session.prompt_commands) is None:
                raise Unsupported(_WHY_NOT["prompt"])
            return Answer(outcome="result", told_user="\n".join(commands))
        if kind not in ("read", "list"):
            raise Unsupported(f"it has no headless way to take a {kind} step")
        call = await self._tool_access.resource_call(self._dialogue, op.get("uri"))
        if call is None:
            raise Unsupported(f"it gives its model no tool with which to {kind} resources")
        return (await self._make([call], 1, is_tool=False))[0]

    async def _listing(self) -> Answer:
        offers = await self._tool_access.find_tools(self._dialogue, self._is_stale)
        await self._session.ask_about_server()
        return self._answers.listing(offers)

    async def _call(self, op: Json) -> Answer:
        tool_access, name = self._tool_access, op["tool"]
        if (count := op.get("count", 1)) > tool_access.most_repeats:
            raise Unsupported(f"it takes {count} identical calls for a model stuck in a loop")
        this_call = (name, op["arguments"])
        self._repeats = count + (self._repeats if this_call == self._last_call else 0)
        self._last_call = this_call
        tool = self._answers.matched(tool_access.known(self._dialogue.request)).get(name)
        if tool is None or self._has_paused or self._repeats > tool_access.most_repeats:
            self._repeats = count
            tool = self._answers.matched(await tool_access.find_tools(self._dialogue, True)).get(
                name
            )
        self._is_stale, self._has_paused = True, False
        if tool is None:
            return self._answers.not_offered()
        self._session.elicit_answer = op.get("answer", {"action": "cancel"})
        calls = tool_access.calls(tool, op.get("each") or [op["arguments"]] * count)
        answers = await self._make(calls, count, op.get("after"))
        answer = Answer(outcome="result", answers=answers) if count > 1 else answers[0]
        answer.approval = next((part.approval for part in answers if part.approval), None)
        answer.called_as = naming.full_name(tool)
        return answer

    async def _make(
        self, calls: list[ToolCall], count: int, stop: float | None = None, *, is_tool: bool = True
    ) -> list[Answer]:
        """Makes `calls`, which reach the server `count` times. Interrupts after `stop` seconds."""
        session, dialogue = self._session, self._dialogue
        session.call_events.clear()
        dialogue.other_parts.clear()
        session.approval = None
        taken = self._conversation.server_offer().calls_taken

        def has_arrived() -> bool:
            return self._conversation.server_offer().calls_taken > taken

        made = await dialogue.make(*calls)
        self._awaited, session.is_calling_server = count, True
        if stop is not None:
            await session.until(lambda: session.call_events or has_arrived())
            if not await self._reported(count, stop):
                return [self._with_approval(await self._interrupt(made[0]), has_arrived())]
        results = await self._tool_access.finished(dialogue, await dialogue.results(made))
        if len(results) != len(made):
            raise self._unusable("did not give the model the result of its call")
        was_kept_back = is_tool and not has_arrived()
        seconds = _SECONDS_FOR_REFUSAL if was_kept_back else _SECONDS_FOR_EVENT
        if not await wait_patiently(
            lambda: len(session.call_events) >= count, seconds, lambda: self.pids
        ):
            if not was_kept_back:
                told = results[0].text
                raise self._unusable(f'reported no tool call, and told the model "{told}"')
            session.call_events += [CallEvent("", "error")] * (count - len(session.call_events))
        ids = [call.id for call in made]
        reports = sorted(session.call_events, key=lambda r: [i not in r.call_id for i in ids])
        results = self._tool_access.split_results(results, count)
        answers = [self._answers.call(*pair) for pair in zip(reports, results, strict=False)]
        return [self._with_approval(answer, has_arrived()) for answer in answers]

    def _with_approval(self, answer: Answer, has_arrived: bool) -> Answer:
        """That no request came says nothing of a call that the host did not let through."""
        if self._session.shows_approval:
            went_through = has_arrived or answer.outcome == "result"
            answer.approval = self._session.approval or (RUNS if went_through else None)
        return answer

    async def _interrupt(self, call: ToolCall) -> Answer:
        """The model learns what became of the call only with the user's next message."""
        await self._session.interrupt()
        self._awaited = 0
        await self._dialogue.new_turn(NEXT_MESSAGE)
        report = next(iter(self._session.call_events), CallEvent("", "error"))
        results = [part for part in self._dialogue.request.parts if call.id in str(part.answers)]
        return self._answers.call(report, results[-1] if results else Part(""))

    async def _reported(self, count: int, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._session.until(lambda: len(self._session.call_events) >= count)
        return len(self._session.call_events) >= count

    async def _prompt(self, op: Json) -> Answer:
        """No host reports an event for a prompt, so the wire says whether it got one."""
        words = [f"/{self._session.prompt_prefix}{op['name']}", *map(str, op["arguments"].values())]
        given_before = self._conversation.server_offer().prompts_given
        await self._dialogue.new_turn(" ".join(words))
        seen = "\n".join(part.text for part in self._dialogue.request.fresh)
        was_given = self._conversation.server_offer().prompts_given > given_before
        outcome = "result" if was_given else "error"
        return Answer(outcome=outcome, seen=seen, told_user=self._answers.told_user())

    def _recent_output(self) -> str:
        return self._session.recent_output[-_QUOTED_CHARACTERS:]

    def _unusable(self, problem: str) -> ClientUnusable:
        said = f" It said: {words}" if (words := self._recent_output()) else ""
        problem = problem[:_QUOTED_CHARACTERS].removesuffix(".")
        name = f"{self._host.name} {self._host.version}".strip()
        return ClientUnusable(f"{name} {problem}.{said}")
