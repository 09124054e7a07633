"""Turns what the model was told, and what the host reported, into answers."""

from collections import Counter

from mcp_spar.clients.base import Answer, ConversationSetup
from mcp_spar.clients.hosts import naming
from mcp_spar.clients.hosts.dialogue import Dialogue
from mcp_spar.clients.hosts.session import CallEvent, HostSession
from mcp_spar.scripted_model.parts import OfferedTool, Part


class AnswerReader:
    """`seen` is only ever read from a model request, and `told_user` from the host's own output."""

    def __init__(
        self, conversation: ConversationSetup, session: HostSession, dialogue: Dialogue
    ) -> None:
        self._conversation = conversation
        self._session = session
        self._dialogue = dialogue

    def matched(self, offers: list[OfferedTool]) -> dict[str, OfferedTool]:
        listed = self._conversation.server_offer().tools
        return naming.match_offers(offers, listed or dict.fromkeys(self._conversation.tools, ""))

    def listing(self, offers: list[OfferedTool]) -> Answer:
        """An error if no tool is offered, unless the server is healthy and has no tools."""
        offered, copies = self.matched(offers), Counter(map(naming.full_name, offers))
        listed = self._conversation.server_offer().tools
        has_tools = bool(self._conversation.tools if listed is None else listed)
        failed = not offered and (self._session.server_failed or has_tools)
        lines = [f"{naming.full_name(tool)}: {tool.description}" for tool in offered.values()]
        details = {
            name: {"name": naming.full_name(t), "schema": t.schema, "description": t.description}
            for name, t in offered.items()
        }
        return Answer(
            outcome="error" if failed else "result",
            seen="\n\n".join([*self._about_server(), *lines]),
            tools=[name for name, t in offered.items() for _ in range(copies[naming.full_name(t)])],
            told_user=self.told_user(),
            details={"offered": details},
        )

    def call(self, report: CallEvent, result: Part) -> Answer:
        # An API whose results hold only text gets attachments in a message of their own.
        attachments = [part.text for part in self._dialogue.other_parts if part.has_media]
        return Answer(
            outcome=report.outcome,
            seen="\n".join([result.text, *attachments, *self._about_server()]),
            error_flag=result.is_error,
            told_user=self.told_user(report.shown),
        )

    def not_offered(self) -> Answer:
        seen = "\n\n".join(self._about_server())
        return Answer(outcome="not-offered", seen=seen, told_user=self.told_user())

    def told_user(self, shown: str = "") -> str:
        return "\n".join(filter(None, [shown, *self._session.take_notices()]))

    def _about_server(self) -> list[str]:
        return naming.about_server(
            self._dialogue.other_parts, self._conversation.server_offer().instructions
        )
