"""Takes a person's host through a cell's operations by playing its model."""

import asyncio
import time

from mcp_spar.clients.agents.offers import AgentAnswerReader
from mcp_spar.clients.answer import UNSUPPORTED, Answer, Ending
from mcp_spar.clients.base import ClientUnusable, ConversationSetup, Driver
from mcp_spar.clients.by_hand.directions import MODEL, tell
from mcp_spar.clients.by_hand.model import PersonsModel
from mcp_spar.clients.by_hand.progress import ServerProgress
from mcp_spar.clients.by_hand.session import PersonSession
from mcp_spar.clients.by_hand.tool_access import AsOffered, has_groups, has_two_copies, search_in
from mcp_spar.clients.hosts import naming
from mcp_spar.clients.hosts.dialogue import Dialogue
from mcp_spar.clients.hosts.session import CallEvent, HostSetup, Unsupported
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import ModelRequest, OfferedTool

# We cannot see how busy the host is, so it gets this on top of each window.
_SPARE_SECONDS = 15.0
# A call that is turned down later than this may have been turned down by the person.
_SECONDS_TO_REFUSE = 2.0
_SECONDS_FOR_LAST_WORDS = 0.5
_LAST_WORDS = "Done. Go back to the terminal where mcp-spar runs."


class ByHandDriver(Driver):
    """It owns `model`, which has been started."""

    def __init__(self, model: PersonsModel, conversation: ConversationSetup) -> None:
        self._model, self._conversation = model, conversation
        self._server = ServerProgress(conversation.server_trace)
        folder = conversation.folder
        setup = HostSetup(conversation, (), {}, folder, folder, model.url)
        self._session = PersonSession(setup, self._awaited)
        self._session.in_turn = True
        self._dialogue = Dialogue(model, self._session)
        self._answers = AgentAnswerReader(conversation, self._session, self._dialogue)
        self._access: ToolAccess = AsOffered(conversation.server)
        model.server_tools = lambda offers: [t.name for t in self._answers.matched(offers).values()]
        model.objection = self._objection
        model.on_unknown_path = lambda asked: tell(f"The scripted model has no {asked}.")
        self._opening: Answer | None = None
        self._is_stale = self._has_paused = False
        self._began = time.time()
        # The tool that is being called, and where in the trace that began.
        self._call: tuple[str, int] | None = None

    @property
    def extra_seconds(self) -> float:
        if self._call is not None and self._server.holds_a_call(self._call[1]):
            return _SPARE_SECONDS
        return _SPARE_SECONDS + time.time() - self._began

    def note_pause(self) -> None:
        self._is_stale = self._has_paused = True

    async def perform(self, op: Json) -> Answer:
        kind, self._began, self._call = op["op"], time.time(), None
        self._dialogue.other_parts.clear()
        try:
            if kind in ("connect", "turn"):
                return await self._new_turn(kind)
            if kind in ("call", "parallel"):
                return await self._make_calls(op)
            if kind != "list" or "kind" in op:
                raise Unsupported("by hand, a model can only be offered tools, and call them")
            if self._opening is not None and not self._is_stale:
                return self._opening
            if self._has_paused and isinstance(self._access, AsOffered):
                raise Unsupported("its model cannot have the tools offered anew without a call")
            return self._answers.listing(await self._access.find_tools(self._dialogue, True))
        except Unsupported as reason:
            return Answer(outcome=UNSUPPORTED, seen=str(reason))

    async def finish(self, grace: float) -> Ending:
        self._model.wind_up(_LAST_WORDS)
        await asyncio.sleep(min(grace, _SECONDS_FOR_LAST_WORDS))
        await self._model.stop()
        return Ending()

    def kill(self) -> None:
        """The host is the person's."""

    def _awaited(self) -> str:
        server = self._conversation.server
        if self._call is not None and not self._server.calls_since(self._call[1]):
            return f"the host to call {self._call[0]}. If it asks you, allow that."
        if self._call is not None:
            return (
                f"the host to tell the model what came of {self._call[0]}. If it has stopped, "
                "send any message in the same chat."
            )
        if self._opening is not None:
            return "your next message in the same chat."
        if not self._server.has_connected:
            return f"your host to connect to the server {server}. Start that server there."
        if self._model.latest is not None and not self._model.latest.told.tools:
            return "a message with tools. The last had none: use the host's agent mode."
        return (
            f"your message to the model {MODEL}. The host has connected to {server}. If it shows "
            "an error in place of an answer, press Ctrl-C here: it refuses to ask its model."
        )

    def _objection(self, told: ModelRequest) -> str | None:
        if self._opening is not None or self._dialogue.first_request is not None:
            return None
        server, problem = self._conversation.server, None
        if not self._server.has_finished_starting:
            problem = f"Your host had not listed the tools of {server} yet. Start that server"
        elif has_two_copies(told, self._conversation.server_offer().tools or {}):
            problem = f"Your host has each tool twice. Switch off the copy that is not {server}"
        if problem is not None:
            tell(problem := f"{problem}, and send the message again.")
        return problem

    async def _new_turn(self, kind: str) -> Answer:
        dialogue = self._dialogue
        dialogue.say("Please send one more message, with any text.")
        await dialogue.next_request()
        # An early message of the person's may stand between the host's prompt and this one.
        if kind == "connect":
            dialogue.other_parts = [part for part in dialogue.request.parts if part.answers is None]
        listed = self._conversation.server_offer().tools or {}
        if len(self._answers.matched(dialogue.request.tools)) < len(listed):
            self._access = search_in(dialogue.request, self._conversation.server) or self._access
            if isinstance(self._access, AsOffered) and has_groups(dialogue.request):
                raise ClientUnusable(
                    "The host keeps some tools behind `activate_` tools, which the model does not "
                    "call. Switch off the host's other tools, so that it offers these at once."
                )
        self._is_stale = self._has_paused = False
        self._opening = self._answers.listing(await self._access.find_tools(dialogue, False))
        self._opening.mode = self._session.mode
        if kind == "turn":
            self._is_stale, self._opening.outcome = True, "result"
        return self._opening

    async def _offer_of(self, name: str) -> OfferedTool | None:
        known = self._answers.matched(self._access.known(self._dialogue.request))
        if name not in known:
            known = self._answers.matched(await self._access.find_tools(self._dialogue, True))
        return known.get(name)

    async def _make_calls(self, op: Json) -> Answer:
        if (tool := await self._offer_of(op["tool"])) is None:
            return self._answers.not_offered()
        each = op.get("each") or [op["arguments"]] * op.get("count", 1)
        dialogue, access, start = self._dialogue, self._access, self._server.position
        self._call, self._is_stale, self._has_paused = (op["tool"], start), True, False
        dialogue.other_parts.clear()
        made, asked_at = await dialogue.make(*access.calls(tool, each)), time.time()
        results = await access.finished(dialogue, await dialogue.results(made))
        if len(results) != len(made):
            raise ClientUnusable(
                f"The chat went on with no result for {op['tool']}. Either you or the host "
                "stopped that call, and we cannot tell which."
            )
        was_kept_back = not (self._server.calls_since(start) or self._server.has_had_trouble)
        if was_kept_back and time.time() > asked_at + _SECONDS_TO_REFUSE:
            raise ClientUnusable(
                f"The call of {op['tool']} never reached the server. If you turned it down, try "
                f"again and allow it. The model was told: {results[0].text[:300]}"
            )
        answers = [
            self._answers.call(CallEvent("", "error" if result.is_error else "result"), result)
            for result in access.split_results(results, len(each))
        ]
        answer = Answer(outcome="result", answers=answers) if len(each) > 1 else answers[0]
        answer.called_as = naming.full_name(tool)
        return answer
