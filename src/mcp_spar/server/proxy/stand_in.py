"""Answers tool calls in an upstream's place, so that the real server does not get them.

A backend that has a stand-in passes no bytes through, and forwards only what `lets_through` names.
So a message that cannot be read, or that names an unknown method, never reaches the upstream.
"""

import asyncio

import msgspec

from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import METHOD_NOT_FOUND, Json, Message, RpcError
from mcp_spar.protocol.revisions import LATEST
from mcp_spar.protocol.shaping import CACHEABLE, with_envelope
from mcp_spar.server.exchange import Exchange

_HARMLESS = CACHEABLE | {"initialize", "ping", "prompts/get", "completion/complete"}
_HARMLESS |= {"logging/setLevel", "subscriptions/listen", "resources/subscribe"}
_HARMLESS |= {"resources/unsubscribe"}
_ABOUT_A_TASK = ("tasks/get", "tasks/result", "tasks/update", "tasks/cancel")
_FORM_ID = "stand-in-form-"


class Replay(msgspec.Struct, frozen=True):
    """A real request of another client, for the tool, resource or prompt `name`.

    `answer` has the server's `result` or `error`, and `forms` what it asked first.
    """

    method: str
    name: str
    arguments: Json
    answer: Json
    forms: list[Json] = []


class StandInScript(msgspec.Struct, frozen=True, kw_only=True):
    """A call gets its replay if there is one left. Only the tools in `real` go on to the upstream.

    Any other call gets its tool's entry in `results`.
    """

    results: dict[str, Json] = {}
    replays: list[Replay] = []
    real: tuple[str, ...] = ()


class StandInServer:
    def __init__(self, script: StandInScript) -> None:
        self._script, self._left = script, list(script.replays)
        self._forms: dict[object, asyncio.Future[None]] = {}

    def lets_through(self, message: Message) -> bool:
        if any(_is_of(replay, message) for replay in self._left):
            return False
        if message.method == "tools/call":
            return message.params.get("name") in self._script.real
        if message.method is None:
            return message.id not in self._forms
        if message.method in _ABOUT_A_TASK:
            return bool(self._script.real)
        return message.method in _HARMLESS or message.method.startswith("notifications/")

    async def answer(self, exchange: Exchange, message: Message) -> Json | None:
        if message.method is None:
            self._forms.pop(message.id).set_result(None)
        if not message.is_request:
            return None
        replay = self._replay_for(message)
        if message.method != "tools/call" and replay is None:
            return RpcError(METHOD_NOT_FOUND, "Method not found.").response(message.id)
        is_modern, name = exchange.seen.era == "modern", str(message.params.get("name"))
        answer = {"result": self._script.results.get(name) or _text("Done.")}
        if replay is not None:
            if is_modern and (question := _next_question(replay, message.params)):
                return jsonrpc.result(message.id, question)
            self._left.remove(replay)
            for form in () if is_modern else replay.forms:
                await self._ask(exchange, form)
            answer = replay.answer
        if "result" in answer:
            result = {key: value for key, value in answer["result"].items() if key != "resultType"}
            answer = {
                "result": with_envelope(str(message.method), result, LATEST)
                if is_modern
                else result
            }
        return {"jsonrpc": "2.0", "id": message.id, **answer}

    def _replay_for(self, message: Message) -> Replay | None:
        """A client may skip a call, change its arguments, or send it twice."""
        arguments = message.params.get("arguments") or {}
        own = [replay for replay in self._left if _is_of(replay, message)]
        if not own and (used := [r for r in self._script.replays if _is_of(r, message)]):
            self._left.append(used[-1])
            return used[-1]
        return next((r for r in own if r.arguments == arguments), own[0] if own else None)

    async def _ask(self, exchange: Exchange, form: Json) -> None:
        form_id = f"{_FORM_ID}{exchange.number}"
        self._forms[form_id] = answered = asyncio.get_running_loop().create_future()
        exchange.send(
            {"jsonrpc": "2.0", "id": form_id, "method": "elicitation/create", "params": form}
        )
        await asyncio.shield(answered)


def _is_of(replay: Replay, message: Message) -> bool:
    name = message.params.get("name", message.params.get("uri"))
    return (replay.method, replay.name) == (message.method, name)


def _next_question(replay: Replay, params: Json) -> Json | None:
    state = str(params.get("requestState"))
    if (asked := int(state) if state.isdecimal() else 0) >= len(replay.forms):
        return None
    request = {"method": "elicitation/create", "params": replay.forms[asked]}
    question = {"inputRequests": {"form": request}, "requestState": str(asked + 1)}
    return {"resultType": "input_required", **question}


def _text(words: str) -> Json:
    return {"content": [{"type": "text", "text": words}]}
