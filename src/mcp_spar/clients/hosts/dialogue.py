"""The scripted model's side of a chat: one request is held at a time, and answered on cue."""

from typing import TYPE_CHECKING

from mcp_spar.clients.hosts.session import HostSession
from mcp_spar.scripted_model.parts import ModelRequest, Part, ToolCall

if TYPE_CHECKING:  # Listing the clients should not import aiohttp.
    from mcp_spar.scripted_model.server import HeldRequest, ScriptedModel


class TurnEnded(Exception):
    """The host ended its turn without asking the model again."""


class Dialogue:
    """`other_parts` collects all that the model gets besides results, until it is cleared."""

    def __init__(self, model: "ScriptedModel", session: HostSession) -> None:
        self._model = model
        self._session = session
        self._held: HeldRequest | None = None
        self.folder = session.setup.conversation.folder
        self.api = ""
        self.request = ModelRequest()
        self.first_request: ModelRequest | None = None
        self.other_parts: list[Part] = []
        model.on_request = session.wake

    @property
    def is_holding(self) -> bool:
        return self._held is not None

    async def new_turn(self, text: str) -> None:
        """Ends the turn in progress, if there is one, and sends the user's next message."""
        while self._session.in_turn:
            self.say("Done.")
            try:
                await self.next_request()
            except TurnEnded:
                break
        self._session.in_turn = True
        await self._session.send(text)
        await self.next_request()

    def say(self, text: str) -> None:
        """Answers the held request, if there is one, with words. That ends the turn."""
        if self._held is not None:
            self._held.say(text)

    async def ask(self, *calls: ToolCall) -> list[Part]:
        return await self.results(await self.make(*calls))

    async def make(self, *calls: ToolCall) -> list[ToolCall]:
        while self._held is not None and self._held.reply.cancelled():
            await self.next_request()  # The host gave up on a slow model, and asks again.
        if self._held is None:
            raise TurnEnded
        request, self._held = self._held, None
        made = request.call(*calls)
        self._session.note_calls([call.id for call in made])
        return made

    async def results(self, calls: list[ToolCall]) -> list[Part]:
        earlier = {part.answers for part in self.request.parts if part.answers}
        await self.next_request()
        # A host that could not read our reply repeats its last request, with the old results.
        results = [p for p in self.request.fresh if p.answers not in (None, *earlier)]
        # Goose splits parallel calls into one exchange each, so a result need not be fresh.
        by_id = [[p for p in self.request.parts if call.id in str(p.answers)] for call in calls]
        # Some hosts replace our ids with their own, and then only the order tells.
        return [found[-1] for found in by_id] if all(by_id) else results

    async def next_request(self) -> None:
        self._held = None
        requests = self._model.requests
        await self._session.until(lambda: not requests.empty() or not self._session.in_turn)
        if requests.empty():
            raise TurnEnded
        self._held = requests.get_nowait()
        self.api, self.request = self._held.api.name, self._held.told
        self.first_request = self.first_request or self.request
        self.other_parts += [part for part in self.request.fresh if part.answers is None]
