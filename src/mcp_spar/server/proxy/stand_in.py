"""Answers tool calls in an upstream's place, so that the real server does not get them.

A backend that has a stand-in passes no bytes through, and forwards only what the stand-in gives
back to it. So what cannot be read, or names an unknown method, never reaches the upstream.
"""

import asyncio
from collections.abc import Awaitable, Callable

import msgspec

from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import METHOD_NOT_FOUND, Json, Message, RpcError
from mcp_spar.protocol.revisions import LATEST
from mcp_spar.protocol.shaping import CACHEABLE, with_envelope
from mcp_spar.server.exchange import Exchange, Outcome

_HARMLESS = CACHEABLE | {"initialize", "ping", "prompts/get", "completion/complete"}
_HARMLESS |= {"logging/setLevel", "subscriptions/listen", "resources/subscribe"}
_HARMLESS |= {"resources/unsubscribe"}
_ABOUT_A_TASK = ("tasks/get", "tasks/result", "tasks/update", "tasks/cancel")
# The error code for a real step that came out of turn, and was not sent on.
HELD_BACK = -32_099
_FORM_ID = "stand-in-form-"


class ScriptedStep(msgspec.Struct, frozen=True):
    """A request for the tool, resource or prompt `name`, or for any if that is None.

    `answer` has the `result` or `error` that the server gave another client, and `forms` what it
    asked first. With no `answer`, the request is to be made for real.
    """

    method: str
    name: str | None
    arguments: Json
    answer: Json | None = None
    forms: list[Json] = []


class StandInScript(msgspec.Struct, frozen=True, kw_only=True):
    """A call that is none of the `steps` gets its tool's entry in `results`.

    A real step goes on to the upstream only once all the real ones before it have.
    """

    results: dict[str, Json] = {}
    steps: list[ScriptedStep] = []


class StandInServer:
    def __init__(
        self, script: StandInScript, forward: Callable[[Exchange, Message], Awaitable[Outcome]]
    ) -> None:
        self._script, self._forward, self._reached = script, forward, 0
        self._still_to_make = [n for n, step in enumerate(script.steps) if step.answer is None]
        self._forms: dict[object, asyncio.Future[None]] = {}

    async def handle(self, exchange: Exchange, message: Message) -> Outcome:
        if message.method is None and message.id in self._forms:
            self._forms.pop(message.id).set_result(None)
            return None
        if message.is_request and (index := self._index_of(exchange, message)) is not None:
            return await self._take(index, exchange, message)
        if self._is_harmless(message.method):
            return await self._forward(exchange, message)
        if not message.is_request:
            return None
        if message.method != "tools/call":
            return RpcError(METHOD_NOT_FOUND, "Method not found.").response(message.id)
        result = self._script.results.get(str(message.params.get("name"))) or _text("Done.")
        return _response(exchange, message, {"result": result})

    def _is_harmless(self, method: str | None) -> bool:
        if method in _ABOUT_A_TASK:
            return any(step.answer is None for step in self._script.steps)
        return method is None or method in _HARMLESS or method.startswith("notifications/")

    def _index_of(self, exchange: Exchange, message: Message) -> int | None:
        """A client may skip a step, change its arguments, or send it twice."""
        steps, name = self._script.steps, message.params.get("name", message.params.get("uri"))
        alike = [
            n for n, s in enumerate(steps) if s.method == message.method and s.name in (name, None)
        ]
        ahead = [] if exchange.seen.continues_a_call else [n for n in alike if n >= self._reached]
        equal = [n for n in ahead if steps[n].arguments == (message.params.get("arguments") or {})]
        behind = [n for n in alike if n < self._reached]
        return next(iter([*equal, *ahead, *behind[::-1]]), None)

    async def _take(self, index: int, exchange: Exchange, message: Message) -> Outcome:
        step, self._reached = self._script.steps[index], max(self._reached, index + 1)
        if step.answer is None:
            if any(earlier < index for earlier in self._still_to_make):
                return RpcError(HELD_BACK, "mcp-spar: an earlier step has not been made.").response(
                    message.id
                )
            self._still_to_make = [later for later in self._still_to_make if later > index]
            return await self._forward(exchange, message)
        if exchange.seen.era == "modern":
            if question := _next_question(step, message.params):
                return jsonrpc.result(message.id, question)
        else:
            for form in step.forms:
                await self._ask(exchange, form)
        return _response(exchange, message, step.answer)

    async def _ask(self, exchange: Exchange, form: Json) -> None:
        form_id = f"{_FORM_ID}{exchange.number}"
        self._forms[form_id] = answered = asyncio.get_running_loop().create_future()
        exchange.send(
            {"jsonrpc": "2.0", "id": form_id, "method": "elicitation/create", "params": form}
        )
        await asyncio.shield(answered)


def _response(exchange: Exchange, request: Message, answer: Json) -> Json:
    """The answer may have come from the server in the other era."""
    if isinstance(answer.get("result"), dict):
        result = {key: value for key, value in answer["result"].items() if key != "resultType"}
        if exchange.seen.era == "modern":
            result = with_envelope(str(request.method), result, LATEST)
        answer = {"result": result}
    return {"jsonrpc": "2.0", "id": request.id, **answer}


def _next_question(step: ScriptedStep, params: Json) -> Json | None:
    state = str(params.get("requestState"))
    if (asked := int(state) if state.isdecimal() else 0) >= len(step.forms):
        return None
    request = {"method": "elicitation/create", "params": step.forms[asked]}
    question = {"inputRequests": {"form": request}, "requestState": str(asked + 1)}
    return {"resultType": "input_required", **question}


def _text(words: str) -> Json:
    return {"content": [{"type": "text", "text": words}]}
