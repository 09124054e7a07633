"""What one row of the live page says: the request, and what really became of it.

A tone is `good`, `bad`, `fault` (a rule acted, but an answer went out) or `quiet`.
"""

import json

from mcp_spar.base.text import excerpt
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import at, object_at, text_at, texts_of
from mcp_spar.scenarios.actions import action_label
from mcp_spar.trace.entries import (
    ActionTaken,
    HeadWritten,
    OAuthStep,
    Received,
    ReplyParked,
    RuleSkipped,
    RulesSwitched,
    ScenarioFailed,
    TokenRefused,
    TraceEntry,
    Written,
)
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.render import describe
from mcp_spar.trace.tasks import ending_in
from mcp_spar.trace.traffic import Traffic

Outcome = tuple[str, str]

_WORST_FIRST = ("bad", "fault", "quiet", "good")
_ENDINGS = {"reset": "connection reset", "close": "connection closed"}


def summary_of(stored: list[Json], is_open: bool) -> Json:
    traffic = Traffic(stored)
    first, last = traffic.entries[0], traffic.entries[-1]
    row: Json = {"time": first.ts, "request_id": "", "outcome": "", "notable": True}
    if not traffic.exchanges:
        tone, words = _change(first)
        return row | {"kind": "change", "title": excerpt(words, 400), "tone": tone}
    exchange, count = traffic.exchanges[0], len(traffic.exchanges)
    outcomes = [_outcome(each, is_open) for each in traffic.exchanges]
    tone, words = min(outcomes, key=lambda outcome: _WORST_FIRST.index(outcome[0]))
    arguments, fault = exchange.params.get("arguments"), exchange.fault
    if skipped := exchange.first(RuleSkipped):
        words += f" ({skipped.reason})"
    return row | {
        "kind": "request",
        "title": excerpt(_title(exchange) if count == 1 else f"batch of {count}", 300),
        "request_id": f"id {excerpt(_json(exchange.id), 40)}" if exchange.is_request else "",
        "arguments": excerpt(_json(arguments)) if arguments else "",
        "faults": " + ".join(fault.faults) if fault else "",
        "tone": "fault" if fault and tone != "bad" else tone,
        "outcome": excerpt(words, 300),
        "seconds": last.ts - first.ts if last is not first else None,
        "notable": bool(fault) or tone == "bad" or any(e.tool for e in traffic.exchanges),
    }


def details_of(stored: list[Json]) -> list[Json]:
    """Each entry as a line of words, with its headers and its whole payload as text."""
    details = []
    for entry in Traffic(stored).entries:
        kind, words = describe(entry)
        detail: Json = {"kind": kind, "words": excerpt(words, 400)}
        if isinstance(entry, Received | HeadWritten):
            detail["headers"] = entry.headers
        if isinstance(entry, Received | Written) and entry.payload is not None:
            detail["text"] = _shown(entry.payload)
        details.append(detail)
    return details


def _shown(payload: object) -> str:
    """The server formats JSON, because a browser would round an integer above 2^53."""
    return (
        payload if isinstance(payload, str) else json.dumps(payload, indent=2, ensure_ascii=False)
    )


def _change(entry: TraceEntry) -> Outcome:
    match entry:
        case RulesSwitched(rules=rules, details=details):
            name = details.get("scenario") or ("your own rules" if rules else "no rules")
            return "quiet", f"Switched to {name}"
        case ActionTaken(action=action, settings=settings):
            return "quiet", f"Action: {action_label(action, settings)}"
        case ScenarioFailed(reason=reason):
            return "bad", f"Not carried out: {reason}"
        case TraceEntry(event="action-refused", details=details):
            return "bad", f"Refused: {details['action']}. {details['reason']}"
        case Written():
            return "quiet", f"Sent by the server: {describe(entry)[1]}"
    return "quiet", describe(entry)[1]


def _title(exchange: TracedExchange) -> str:
    if exchange.method:
        places = (("name",), ("uri",), ("taskId",), ("clientInfo", "name"))
        subject = next(filter(None, (text_at(exchange.params, *place) for place in places)), "")
        return f"{exchange.method} {subject}"
    if "id" in exchange.request:
        return f"response to {_json(exchange.id)}"
    return f"{exchange.http_method} {exchange.path}"


def _outcome(exchange: TracedExchange, is_open: bool) -> Outcome:
    ending = next((words for event, words in _ENDINGS.items() if exchange.met(event)), None)
    answer = _sign_in(exchange) or _answer(exchange)
    if answer is None:
        return ("bad", ending) if ending else _without_answer(exchange, is_open)
    if ending:
        return "bad", f"{answer[1]}, then {ending}"
    if exchange.response is not None and exchange.was_abandoned:
        return "quiet", f"after the client gave up, {answer[1]}"
    return answer


def _sign_in(exchange: TracedExchange) -> Outcome | None:
    step = exchange.first(OAuthStep)
    if step is None or exchange.fault:
        return None
    if step.error == "access_denied":
        return "bad", "sign-in denied"
    if step.error:
        return "bad", f"HTTP {exchange.status} {step.step} refused: {step.error}"
    done = {
        "authorize": f"sign-in approved as {step.details.get('account')}",
        "token": f"token issued for {step.grant}",
        "register": "client registered",
        "revoke": "token revoked",
    }
    return ("good", done[step.step]) if step.step in done else None


def _answer(exchange: TracedExchange) -> Outcome | None:
    status, failure = exchange.status or 200, exchange.failure
    said = (failure and failure.message) or ""
    if status >= 400:
        refused = exchange.first(TokenRefused)
        why = f" ({refused.why})" if refused and status == 401 else ""
        return "bad", f"HTTP {status} {said}{why}"
    if status >= 300:
        return "quiet", f"HTTP {status} to {exchange.reply_headers.get('location', 'nowhere')}"
    if at(exchange.result, "isError"):
        return "bad", f"tool error: {said}"
    if failure is not None:
        return "bad", f"error {failure.code or ''} {said}"
    if exchange.needs_input:
        return "quiet", "asks the client for input"
    if exchange.task:
        return "quiet", "a task begins"
    if exchange.method == "tasks/get" and exchange.result:
        return _task_state(exchange)
    return _result(exchange.result or {}) if exchange.has_result else None


def _result(result: Json) -> Outcome:
    text = " ".join(texts_of(result))
    return "good", f"result: {text}" if text else "result"


def _task_state(poll: TracedExchange) -> Outcome:
    words, ending = f"task {at(poll.result, 'status')}", ending_in(poll)
    if ending is None:
        return "quiet", f"{words}: {text_at(poll.result, 'statusMessage')}".removesuffix(": ")
    if "error" in ending:
        return "bad", f"{words}: {at(ending, 'error', 'message')}"
    if (result := object_at(ending, "result")).get("isError"):
        return "bad", f"{words}, tool error: {' '.join(texts_of(result))}"
    return "good", f"{words}, {_result(result)[1]}"


def _without_answer(exchange: TracedExchange, is_open: bool) -> Outcome:
    status = exchange.status
    is_stream = "event-stream" in exchange.reply_headers.get("content-type", "")
    if exchange.met("cancelled"):
        return "quiet", "cancelled by the client"
    if exchange.met("disconnect"):
        return "quiet", "the client left" + (" before a reply" if exchange.is_request else "")
    if is_open:
        is_listening = is_stream and not exchange.tool
        return "quiet", "stream open" if is_listening else "waiting"
    if status is None:
        return "bad", "connection dropped with no reply"
    if not exchange.is_request:
        return "quiet", f"HTTP {status}" + (", stream ended" if is_stream else "")
    if exchange.first(ReplyParked):
        return "quiet", "stream ended, and the reply is kept for a resumption"
    if status == 202:
        return "quiet", "HTTP 202, with no reply so far"
    if is_stream:
        return "bad", "stream cut before a reply to this request"
    return "bad", f"HTTP {status}, with no readable reply to this request"


def _json(value: object) -> str:
    return encode(value).decode()
