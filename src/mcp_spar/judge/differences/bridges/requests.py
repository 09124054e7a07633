"""A call, a read or a prompt on both sides: its request, its progress, and its result or error."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcp_spar.judge.differences.bridges.openings import terms_losses
from mcp_spar.judge.differences.bridges.sides import (
    TO_SERVER,
    BothSides,
    Loss,
    body_of,
    losses,
    missing,
)
from mcp_spar.judge.differences.model import Change, Grade
from mcp_spar.judge.differences.texts import appears_in
from mcp_spar.judge.differences.values import are_equal
from mcp_spar.judge.differences.wording import quoted
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.pointer import split
from mcp_spar.protocol.values import at, object_at, text_at
from mcp_spar.trace.exchange import TracedExchange

_CONTENT = ("content", "structuredContent", "contents", "messages", "isError")
_OF_A_ROUND = ("inputResponses", "requestState")
_PROGRESS = "notifications/progress"


def request_losses(sides: BothSides) -> Iterator[Loss]:
    step = sides.step
    if step.step.kind not in ("call", "read", "prompt"):
        return
    asked = [sent for sent in sides.asked if sent.method == step.step.method]
    for first in (sent for sent in asked if not sent.continues_a_call):
        front = [s for s in asked if s is first or (s.continues_a_call and s.pid == first.pid)]
        if not (back := _passed_on(first, step.requests, len(asked) - len(front) > 0)):
            continue
        yield from terms_losses(back[0], first)
        yield from _params(first, back[0])
        if step.step.cancel_after is None:
            yield from _progress(sides, first, back[-1])
            yield from _reply(sides, back[-1], front[-1])


def _passed_on(
    front: TracedExchange, back: list[TracedExchange], has_rivals: bool
) -> list[TracedExchange]:
    """The server's copies of a request. Parallel ones can be told apart only by their arguments."""
    if not has_rivals:
        return back
    arguments = object_at(front.params, "arguments")
    same = [sent for sent in back if are_equal(arguments, object_at(sent.params, "arguments"))]
    return same if len(same) == 1 else []


def _params(front: TracedExchange, back: TracedExchange) -> Iterator[Loss]:
    sent, got = (body_of(side.params, "name", *_OF_A_ROUND) for side in (front, back))
    for loss in losses(sent, got, "bridge-request", "the client's request", TO_SERVER):
        if split(loss.change.path)[0] != "arguments":
            yield loss
        elif loss.change.sent != {} or loss.change.path != "/arguments":
            is_lost = loss.grade.cause == "bridge-request"
            grade = replace(loss.grade, cause="bridge-arguments") if is_lost else loss.grade
            yield replace(loss, grade=grade, part="arguments")
    if _token(back) is None:
        reason = "The client in front asked for progress, and the server got no progressToken."
        yield replace(missing(_token(front), "bridge-progress-token", reason), is_to_server=True)


def _token(request: TracedExchange) -> object:
    return at(request.params, "_meta", "progressToken")


def _progress(sides: BothSides, front: TracedExchange, back: TracedExchange) -> Iterator[Loss]:
    def reports(messages: list[Json], request: TracedExchange) -> list[Json]:
        own = [m for m in messages if m.get("method") == _PROGRESS]
        own = [m for m in own if at(m, "params", "progressToken") == _token(request)]
        return [body_of(message["params"], "progressToken") for message in own]

    if back.response is None or front.response is None or _token(back) is None:
        return
    heard = [e.request for e in sides.front.pushed if e.pid == front.pid and e.ts >= front.ts]
    sent, got = reports(back.messages, back), reports(heard, front)
    if len(sent) != len(got):
        reason = f"The server reported progress {len(sent)} times, and the client heard {len(got)}."
        yield missing(sent, "bridge-progress", reason, got)
    else:
        yield from losses(sent, got, "bridge-progress", "the server's reports of progress")


def _reply(sides: BothSides, back: TracedExchange, front: TracedExchange) -> Iterator[Loss]:
    step = sides.step
    if back.failure and front.response is None and step.outcome == "no-answer":
        # With several attempts, or a time to wait, the bridge may still be trying.
        if len(step.attempts) <= step.step.parallel and "retry-after" not in back.reply_headers:
            said = back.failure.message or back.failure.status or back.failure.code
            reason = f"The server refused the request with {quoted(said)}, and the bridge never"
            yield missing(said, "bridge-swallows-error", f"{reason} answered the client.")
    elif isinstance(back.error, dict) and front.response is not None and back.result is None:
        yield from _error(back, front)
    elif back.result is not None and front.result is not None and step.was_legal(back):
        # An error in place of a result is one loss, which the usual comparison has.
        if not back.is_unfinished and back.succeeded == front.succeeded:
            yield from _result(back, front)


def _result(back: TracedExchange, front: TracedExchange) -> Iterator[Loss]:
    across_eras = back.era != front.era
    sent, got = (body_of(side.result, across_eras=across_eras) for side in (back, front))
    for loss in losses(sent, got, "bridge-result", "the server's result"):
        place = split(loss.change.path)
        if "_meta" in place and place[0] != "structuredContent":
            is_lost = loss.grade.cause == "bridge-result"
            yield replace(loss, grade=replace(loss.grade, cause="bridge-meta")) if is_lost else loss
        elif "annotations" in place or place[0] not in _CONTENT:
            yield loss
        else:
            yield replace(loss, part="result")


def _error(back: TracedExchange, front: TracedExchange) -> Iterator[Loss]:
    """An error in the body of an HTTP error has no place of its own on stdio, so text will do."""
    if (back.status or 200) >= 300:
        text = encode(front.response).decode()
        if (code := back.error.get("code")) is not None and not appears_in(str(code), text):
            reason = (
                f"The code {code} in the server's HTTP error did not reach the client in front."
            )
            yield missing(code, "bridge-error-code", reason, front.response)
    elif not isinstance(front.error, dict):
        if at(front.result, "isError"):
            reason = f"The server's JSON-RPC error {back.error.get('code')} became a tool's error"
            change = Change(change="altered", path="/error", sent=back.error, got=front.result)
            yield Loss(change, Grade.of("bridge-error-code", f"{reason}, with no code or data."))
    else:
        for loss in losses(back.error, front.error, "bridge-error-data", "the server's error"):
            if loss.change.path == "/message":
                is_kept = text_at(back.error, "message") in text_at(front.error, "message")
                cause = "bridge-adds" if is_kept else "bridge-error-message"
                loss = replace(loss, grade=Grade.of(cause, loss.grade.reason))
            elif loss.change.path == "/code":
                loss = replace(loss, grade=Grade.of("bridge-error-code", loss.grade.reason))
            yield loss
