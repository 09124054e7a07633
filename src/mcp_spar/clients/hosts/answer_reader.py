"""Turns what the model was told, and what the host reported, into answers."""

from collections import Counter

from mcp_spar.clients.answer import Answer, ModelContext
from mcp_spar.clients.base import ConversationSetup
from mcp_spar.clients.hosts import naming, saved_files
from mcp_spar.clients.hosts.dialogue import Dialogue
from mcp_spar.clients.hosts.session import CallEvent, HostSession
from mcp_spar.model_apis.media import Attachment
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import OfferedTool, Part, as_json


class AnswerReader:
    """`seen` is only ever read from a model request, and `told_user` from the host's own output."""

    def __init__(
        self, conversation: ConversationSetup, session: HostSession, dialogue: Dialogue
    ) -> None:
        self._conversation = conversation
        self._session = session
        self._dialogue = dialogue
        self._last_matched: tuple[object, dict[str, OfferedTool]] = (None, {})

    def matched(self, offers: list[OfferedTool]) -> dict[str, OfferedTool]:
        """Matching changed names compares every pair, so it is done once for the same tools."""
        conversation = self._conversation
        listed = conversation.server_offer().tools or dict.fromkeys(conversation.tools, "")
        if (given := (offers, listed)) != self._last_matched[0]:
            self._last_matched = given, naming.match_offers(offers, listed, conversation.server)
        return self._last_matched[1]

    def listing(self, offers: list[OfferedTool]) -> Answer:
        """An error if no tool is offered, unless the server is healthy and has no tools."""
        offered, copies = self.matched(offers), Counter(map(naming.full_name, offers))
        served = self._conversation.server_offer()
        listed, instructions = served.tools, served.instructions
        has_tools = bool(self._conversation.tools if listed is None else listed)
        failed = not offered and (self._session.server_failed or has_tools)
        lines = [f"{naming.full_name(tool)}: {tool.description}" for tool in offered.values()]
        # Codex's code mode repeats the instructions in the description of every tool.
        texts = [*(Part(tool.description) for tool in offers[:1]), *self._dialogue.request.parts]
        return Answer(
            outcome="error" if failed else "result",
            seen="\n\n".join([*self._about_server(), *lines]),
            tools=[name for name, t in offered.items() for _ in range(copies[naming.full_name(t)])],
            told_user=self.told_user(),
            api=self._dialogue.api,
            tool_count=len(self._dialogue.request.tools),
            offered={name: _offer(t, copies[naming.full_name(t)]) for name, t in offered.items()},
            instructions=naming.around_instructions(texts, instructions),
            context=self._context(offered, instructions),
        )

    def call(self, report: CallEvent, result: Part) -> Answer:
        # An API whose results hold only text gets attachments in a message of their own.
        parts = [result, *(part for part in self._dialogue.other_parts if part.has_media)]
        files = saved_files.named_in(result.text, self._conversation.folder)
        sent = self._conversation.server_offer().last_result if files else {}
        return Answer(
            outcome=report.outcome,
            seen="\n".join([*(part.text for part in parts), *self._about_server()]),
            error_flag=result.is_error,
            told_user=self.told_user(report.shown),
            api=self._dialogue.api,
            attachments=[Attachment.of(*found) for part in parts for found in part.attachments],
            files=[saved_files.describe(path, sent) for path in files],
        )

    def not_offered(self) -> Answer:
        seen = "\n\n".join(self._about_server())
        return Answer(outcome="not-offered", seen=seen, told_user=self.told_user())

    def told_user(self, shown: str = "") -> str:
        return "\n".join(filter(None, [shown, *self._session.take_notices()]))

    def _context(self, offered: dict[str, OfferedTool], instructions: str) -> ModelContext:
        """What the first request said of the server, with its size then and once all is loaded."""
        first = self._dialogue.first_request or self._dialogue.request
        text = naming.lines_about_server(first.parts, instructions, self._conversation.server)
        declared = {naming.full_name(tool) for tool in first.tools}
        at_once = {name: t for name, t in offered.items() if naming.full_name(t) in declared}
        sizes = [len(text) + _characters([*tools.values()]) for tools in (at_once, offered)]
        return ModelContext(text, list(at_once), *sizes)

    def _about_server(self) -> list[str]:
        conversation = self._conversation
        instructions = conversation.server_offer().instructions
        return naming.about_server(self._dialogue.other_parts, instructions, conversation.server)


def _offer(tool: OfferedTool, copies: int) -> Json:
    offer = {
        "name": naming.full_name(tool),
        "description": tool.description,
        "schema": tool.schema,
        "declared": tool.declared,
    }
    unusual = {
        "namespace": tool.namespace,
        "strict": tool.strict,
        "schema_field": tool.schema_field,
        "in_file": tool.in_file,
        "copies": copies > 1 and copies,
    }
    if tool.strict is None:  # To the Responses API, that is not the same as false.
        offer["strict"] = None
    return offer | {key: value for key, value in unusual.items() if value}


def _characters(tools: list[OfferedTool]) -> int:
    schemas = (t.schema if isinstance(t.schema, str) else as_json(t.schema) for t in tools)
    return sum(map(len, schemas)) + sum(len(t.name) + len(t.description) for t in tools)
