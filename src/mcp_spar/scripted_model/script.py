"""Plays a fixed list of tool calls, and keeps what the model was offered and told."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.base.redaction import Redactor
from mcp_spar.base.text import excerpt, some_of
from mcp_spar.scripted_model.agent_model import AgentModel, results_of
from mcp_spar.scripted_model.parts import ModelRequest, OfferedTool, ToolCall, as_json
from mcp_spar.scripted_model.server import HeldRequest
from mcp_spar.scripted_model.tool_names import offers_named

CallLike = str | tuple[str, Mapping[str, Any]]
TurnLike = CallLike | list[CallLike]

_NAMES_SHOWN = 40
_FORMS = 'Write each as "tool" or ("tool", {arguments}), and calls made at once as a list of those.'


class ScriptedCall(msgspec.Struct):
    """`told` stays None until the agent has given the model the result."""

    tool: str
    arguments: dict[str, Any]
    was_made: bool = False
    told: str | None = None


class Script(AgentModel):
    """Each request gets the next turn's calls, or `reply` if there is none or it cannot be made.

    A turn whose tool is not on offer waits, because a later request may offer it. With `repeats`,
    the script starts again for each new conversation. `note` is given a line for each event.
    """

    def __init__(
        self,
        turns: Sequence[TurnLike],
        reply: str,
        note: Callable[[str], None],
        repeats: bool = False,
    ) -> None:
        super().__init__()
        self.turns = [_turn_from(turn) for turn in turns]
        self.offered: dict[str, OfferedTool] = {}
        self.on_request = lambda: self._take(self.requests.get_nowait())
        self.on_unknown_path = lambda asked: note(f"no such endpoint: {asked}")
        self.server_tools = self._scripted_tools
        self._reply, self._note, self._repeats = reply, note, repeats
        self._redactor = Redactor().learn_settings(os.environ)
        self._redactor.learn([call.arguments for turn in self.turns for call in turn])
        self._position = 0
        self._awaited: list[ToolCall] = []
        self._asked_in = ModelRequest()
        self._on_offer: list[str] | None = None

    def is_main(self, request: HeldRequest) -> bool:
        self.latest = request
        return True

    def problem(self) -> str | None:
        """Why the script has not been played to its end, if it has not."""
        if self._position == len(self.turns):
            return None
        names = [call.tool for turn in self.turns[self._position :] for call in turn]
        unmade = f"The model never made its scripted call of {some_of(names, 3)}"
        if self.unknown_paths:
            asked = some_of(self.unknown_paths, 3)
            unmade = f"The agent asked for {asked}, which the model does not have. {unmade}"
        if self.latest is None:
            return (
                f"{unmade}: no request reached it. Create the agent after the model, so that it "
                "reads the model's variables, or give it `model.url`."
            )
        offers = f"Tools on offer: {some_of(self._on_offer or ['none'], _NAMES_SHOWN)}."
        if self._awaited:
            last = self.turns[self._position - 1][0].tool
            return f"{unmade}: the agent did not ask it again after the call of {last}. {offers}"
        return f"{unmade}: {self._obstacle(self.latest.told) or 'it was not asked again'}. {offers}"

    def _take(self, request: HeldRequest) -> None:
        told = request.told
        if told.tools or self._on_offer is None:
            self._note_offers(told)
        if self._repeats and self._opens_a_chat(told):
            self._position, self._awaited = 0, []
        elif self._awaited:
            self._take_results(told)
        if self._position == len(self.turns) or self._awaited:
            request.say(self._reply)
        elif obstacle := self._obstacle(told):
            self._note(f"no call: {obstacle}")
            request.say(self._reply)
        else:
            self._make_calls(request)

    def _scripted_tools(self, offers: list[OfferedTool]) -> set[str]:
        names = {call.tool for turn in self.turns for call in turn}
        return {offer.name for name in names for offer in offers_named(name, offers)}

    def _is_aside(self, told: ModelRequest) -> bool:
        """Whether it is a request beside the chat, such as for a title or a guard's verdict."""
        is_forced = told.tool_choice.mode != "auto"
        return not told.tools or (is_forced and not self._scripted_tools(told.tools))

    def _opens_a_chat(self, told: ModelRequest) -> bool:
        if (
            self._is_aside(told)
            or told.fresh_from
            or any(p.answers is not None for p in told.parts)
        ):
            return False
        # An agent may write the whole chat as one text, which then names the call that it answers.
        added = results_of(self._awaited, told, self._asked_in)
        return not any(call.name in part.text for call in self._awaited for part in added)

    def _note_offers(self, told: ModelRequest) -> None:
        self.offered |= {tool.name: tool for tool in told.tools}
        if (names := [tool.name for tool in told.tools]) != self._on_offer:
            self._on_offer = names
            self._note(f"offered {some_of(names or ['nothing'], _NAMES_SHOWN)}")

    def _take_results(self, told: ModelRequest) -> None:
        if self._is_aside(told) and all(part.answers is None for part in told.fresh):
            return
        results = results_of(self._awaited, told, self._asked_in)
        # An API whose results hold only text gets attachments in a message of their own.
        media = [part.text for part in told.fresh if part.has_media and part.answers is None]
        for call, result in zip(self.turns[self._position - 1], results, strict=False):
            call.told = "\n".join([result.text, *media])
            self._note(f"told of {call.tool}: {excerpt(self._shown(call.told), 500)}")
        self._awaited = []

    def _shown(self, value: Any) -> Any:
        return self._redactor.learn_settings(os.environ).learn(value).value(value)

    def _obstacle(self, told: ModelRequest) -> str | None:
        for call in self.turns[self._position]:
            found = list(dict.fromkeys(tool.name for tool in offers_named(call.tool, told.tools)))
            if not found:
                return f"{call.tool} was not offered"
            if (choice := told.tool_choice).mode == "none" or {*found}.isdisjoint(
                choice.names or found
            ):
                return f"the request's tool_choice rules out {call.tool}"
            if len(found) > 1:
                return f"{call.tool} could be any of {', '.join(found)}; script its whole name"
        return None

    def _make_calls(self, request: HeldRequest) -> None:
        calls = []
        for call in self.turns[self._position]:
            offer = offers_named(call.tool, request.told.tools)[0]
            calls.append(ToolCall(offer.name, call.arguments, offer.namespace))
            call.was_made, call.told = True, None
            self._note(f"called {offer.name} {excerpt(as_json(self._shown(call.arguments)))}")
        self._awaited, self._asked_in = request.call(*calls), request.told
        self._position += 1


def _turn_from(turn: object) -> list[ScriptedCall]:
    calls = [_call_from(call) for call in (turn if isinstance(turn, list) else [turn])]
    if not calls:
        raise InputError(f"The model's script has an empty list. {_FORMS}")
    return calls


def _call_from(call: object) -> ScriptedCall:
    match call:
        case str(tool) if tool:
            return ScriptedCall(tool, {})
        case (str(tool), Mapping() as arguments) if tool:
            try:
                return ScriptedCall(tool, json.loads(_strict_json(arguments)))
            except (TypeError, ValueError, RecursionError) as error:
                raise InputError(f"The arguments for {tool} are not JSON: {error}.") from None
    raise InputError(f"{call!r} is not a call for the model's script. {_FORMS}")


def _strict_json(arguments: Mapping[str, Any]) -> str:
    """msgspec would quietly send a set as a list in any order, bytes as base64 and NaN as null."""

    def as_dict(value: object) -> dict[Any, Any]:
        if not isinstance(value, Mapping):
            raise TypeError(f"they hold a value of type {type(value).__name__}")
        return dict(value)

    return json.dumps(arguments, allow_nan=False, default=as_dict)
