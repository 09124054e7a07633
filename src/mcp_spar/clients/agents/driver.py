"""Takes an agent program through a cell's operations by playing its model."""

import re

from mcp_spar.clients.agents.blame import Tolerated
from mcp_spar.clients.agents.offers import AgentAnswerReader
from mcp_spar.clients.agents.session import AgentSession
from mcp_spar.clients.agents.tracebacks import without_quoted_code
from mcp_spar.clients.answer import UNSUPPORTED, Answer, Ending
from mcp_spar.clients.base import ClientUnusable, Driver
from mcp_spar.clients.hosts import naming
from mcp_spar.clients.hosts.dialogue import Dialogue, TurnEnded
from mcp_spar.clients.hosts.driver import NEXT_MESSAGE
from mcp_spar.clients.hosts.session import FIRST_MESSAGE, CallEvent, HostEnded, Unsupported
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.agent_model import AgentModel, results_of
from mcp_spar.scripted_model.parts import Part, ToolCall

_STEP_LIMIT = re.compile(
    r"max\w*.?(turns|steps|iterations)|recursion.?limit|request.?limit", re.IGNORECASE
)
# No framework's default limit on a run's steps is lower, unless it is one.
_LEAST_STEP_LIMIT = 5
_SECONDS_TO_END = 8.0


def names_a_step_limit(failure: str) -> bool:
    return _STEP_LIMIT.search(without_quoted_code(failure)) is not None


class AgentDriver(Driver):
    """It owns `model`, which has been started. `tolerated` is None for an agent known to fit it."""

    def __init__(
        self, model: AgentModel, session: AgentSession, tolerated: Tolerated | None = None
    ) -> None:
        self._model = model
        self._tolerated = tolerated
        self._session = session
        self._dialogue = Dialogue(model, session)
        self._answers = AgentAnswerReader(session.setup.conversation, session, self._dialogue)
        model.server_tools = lambda offers: [t.name for t in self._answers.matched(offers).values()]
        self._opening = Answer(outcome="not-reached")
        self._ending: Ending | None = None
        self._has_paused = False
        self._steps_taken = 0

    @property
    def pids(self) -> list[int]:
        return self._session.setup.pids

    def note_pause(self) -> None:
        self._has_paused = True

    async def perform(self, op: Json) -> Answer:
        try:
            if op["op"] == "connect":
                self._opening = await self._connect()
                return self._opening
            self._dialogue.other_parts.clear()
            return await self._take(op)
        except Unsupported as reason:
            return Answer(outcome=UNSUPPORTED, seen=str(reason))
        except TurnEnded:
            return Answer(outcome="error", told_user=self._answers.told_user())
        except HostEnded:
            return await self._ended_early()

    async def finish(self, grace: float) -> Ending:
        try:
            if self._session.child is None:
                return Ending()
            self._session.child.note_descendants()
            self._model.wind_up()
            if self._ending is None:
                self._ending = await self._session.end(grace)
                if grace:  # With none, the cell has been given up, and we ended the agent.
                    self._weigh(self._ending)
            return self._ending
        finally:
            self.kill()
            await self._model.stop()

    def kill(self) -> None:
        self._session.kill()

    def _weigh(self, ending: Ending) -> None:
        is_asking_again = ending.stopped and max(self._model.made_up.values(), default=0) > 1
        if ending.crash or is_asking_again:
            self._require_own_failure(ending.crash or "The agent never stopped asking for it.")
        elif self._tolerated is not None:
            self._tolerated.learn(self._model)

    def _require_own_failure(self, said: str) -> None:
        if self._tolerated is not None and (our_part := self._tolerated.our_part(self._model)):
            raise ClientUnusable(f"{our_part} {said}".strip())

    async def _connect(self) -> Answer:
        await self._session.open()
        try:
            await self._dialogue.new_turn(FIRST_MESSAGE)
        except (HostEnded, TurnEnded):
            # It may have asked the model without offering any tool, and been answered at once.
            if (request := self._model.latest) is not None:
                self._dialogue.other_parts += request.told.parts
            answer, (failure, ending) = self._answers.listing([]), await self._end()
            if failure or request is None or self._model.unknown_paths:
                self._require_own_failure(failure or self._session.last_output)
            if failure or request is None:
                answer.outcome, answer.told_user = "error", failure or self._session.last_output
                answer.run_ended, answer.crash = True, ending.details
            answer.asked_model = request is not None
            return answer
        return self._answers.listing(self._dialogue.request.tools)

    async def _take(self, op: Json) -> Answer:
        kind, takes_turns = op["op"], "turn" in self._session.ops
        if kind == "turn" and not takes_turns:
            raise Unsupported("an agent program is given only one message")
        if kind not in ("list", "call", "parallel", "turn") or "kind" in op:
            raise Unsupported("a model can only be offered tools, and call them")
        if self._ending is not None:
            if self._steps_taken:
                return Answer(outcome="not-reached")
            return self._opening if kind == "list" else self._answers.not_offered()
        if kind == "turn" or not self._dialogue.is_holding:
            self._has_paused = False
            await self._dialogue.new_turn(op.get("text", NEXT_MESSAGE))
        elif kind == "list" and not (self._steps_taken or self._has_paused):
            return self._opening
        if kind in ("call", "parallel"):
            return await self._call(op)
        await self._catch_up()
        answer = self._answers.listing(self._dialogue.request.tools)
        answer.outcome = "result" if kind == "turn" else answer.outcome
        return answer

    async def _catch_up(self) -> None:
        """The held request is older than the pause, so its tools say nothing of the agent's."""
        if self._has_paused:
            if self._session.idle_tool is None:
                raise Unsupported("its model cannot have the tools offered anew without a call")
            await self._ask([ToolCall(self._session.idle_tool, {})])

    async def _call(self, op: Json) -> Answer:
        name, count = op["tool"], op.get("count", 1)
        if name not in self._answers.matched(self._dialogue.request.tools):
            await self._catch_up()
        if (tool := self._answers.matched(self._dialogue.request.tools).get(name)) is None:
            return self._answers.not_offered()
        choice = self._dialogue.request.tool_choice
        if choice.mode == "none" or tool.name not in (choice.names or [tool.name]):
            raise Unsupported(f"its tool_choice does not let the model call {tool.name} here")
        each = op.get("each") or [op["arguments"]] * count
        results = await self._ask([ToolCall(tool.name, asked, tool.namespace) for asked in each])
        answers = [
            self._answers.call(CallEvent("", "error" if result.is_error else "result"), result)
            for result in results or [Part("")] * count
        ]
        answer = Answer(outcome="result", answers=answers) if count > 1 else answers[0]
        answer.called_as = naming.full_name(tool)
        return answer

    async def _ask(self, calls: list[ToolCall]) -> list[Part]:
        before, self._has_paused = self._dialogue.request, False
        self._steps_taken += 1
        made = await self._dialogue.make(*calls)
        await self._dialogue.next_request()
        return results_of(made, self._dialogue.request, before)

    async def _ended_early(self) -> Answer:
        failure, ending = await self._end()
        self._require_own_failure(failure or self._session.last_output)
        if names_a_step_limit(failure) if failure else self._steps_taken >= _LEAST_STEP_LIMIT:
            raise ClientUnusable(
                f"The agent ended after {self._steps_taken} calls, probably at its own limit on "
                "steps. Raise that limit for this scenario."
            )
        quiet_end = "The agent ended with code 0, and had not told its model."
        told_user = failure or f"{quiet_end} {self._session.last_output}".strip()
        return Answer(outcome="crash", told_user=told_user, crash=ending.details)

    async def _end(self) -> tuple[str | None, Ending]:
        """A failure belongs to the step in hand, so it is taken out of the ending."""
        self._ending = await self._session.end(_SECONDS_TO_END)
        failure, self._ending.crash = self._ending.crash, None
        return failure, self._ending


class UnsupportedDriver(Driver):
    """For a cell that the agent cannot take part in. It starts nothing."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    async def perform(self, op: Json) -> Answer:
        return Answer(outcome=UNSUPPORTED, seen=self._reason)

    async def finish(self, grace: float) -> Ending:
        return Ending()

    def kill(self) -> None:
        pass
