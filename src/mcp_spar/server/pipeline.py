"""Takes one message from rule match through the backend and the faults to a reply plan."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from mcp_spar.base import limits
from mcp_spar.base.errors import SparError
from mcp_spar.faults.base import Cue
from mcp_spar.faults.compose import compose
from mcp_spar.faults.plan import Head, Plan, Send, is_plain
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, INVALID_REQUEST, Message, RpcError
from mcp_spar.protocol.revisions import LATEST, LATEST_LEGACY
from mcp_spar.scenarios.matching import Seen, selects
from mcp_spar.server.core import SparServer
from mcp_spar.server.effects import skip_reporter, take_effect
from mcp_spar.server.exchange import Backend, Exchange, Outcome, Soon, settled
from mcp_spar.server.rules import Firing

# The result that a fault cuts or drops when the handler was not run.
_STAND_IN = {"content": [{"type": "text", "text": "This reply is not meant to arrive whole."}]}


# The outcome for a request that goes to the upstream untouched. Test for it with `is`.
PASS_THROUGH: Plan = []


def answer(
    server: SparServer, backend: Backend, exchange: Exchange, value: Any, *, may_pass: bool = True
) -> Soon[Plan]:
    """The plan for one decoded JSON value from a client, whatever it is."""
    try:
        exchange.message = message = jsonrpc.parse(value)
    except RpcError as error:
        return _answer_other(server, backend, exchange, value, error)
    if message.method == "notifications/cancelled":
        _cancel(server, exchange, message)
    elif exchange.session and len(exchange.session.in_flight) >= limits.REQUESTS_IN_FLIGHT:
        if message.is_request:
            problem = f"Over the limit of {limits.REQUESTS_IN_FLIGHT} requests in flight."
            return refuse(exchange, RpcError(INVALID_REQUEST, problem, status=429), value)
    if server.engine.rules and (firing := match(server, exchange)):
        return misbehave(server, backend, exchange, firing)
    if (refusal := _refusal(server, exchange, value)) is not None:
        return refusal
    if backend.passes_bytes and may_pass and not backend.must_read(exchange):
        return PASS_THROUGH
    response = backend.handle(exchange, message)
    if type(response) is dict:
        return [Send(response)]
    if response is None:
        return []
    exchange.waits = True
    return _plain_plan(response)


def _answer_other(
    server: SparServer, backend: Backend, exchange: Exchange, value: Any, error: RpcError
) -> Soon[Plan]:
    """The plan for a batch or a malformed message. An upstream may have its own answer to both."""
    if backend.passes_bytes and not _rule_selects_a_part(server, exchange, value):
        if (refusal := _refusal(server, exchange, value)) is not None:
            return refusal
        if not backend.must_read(exchange):
            return PASS_THROUGH
    if type(value) is list:
        return _answer_batch(server, backend, exchange, value)
    return refuse(exchange, error, value)


def refuse(exchange: Exchange, error: RpcError, value: Any = None) -> Plan:
    exchange.status = error.status
    return [Send(error.response(jsonrpc.readable_id(value)))]


def match(server: SparServer, exchange: Exchange) -> Firing | None:
    """Finds the rule that fires on this exchange, and records it in the trace."""
    firing = server.engine.match(_as_rules_see(server, exchange))
    if firing is not None:
        exchange.cancellable = not any(f.survives_cancellation() for f in firing.rule.faults)
        trace_firing(server, firing, exchange.number)
    return firing


def trace_firing(server: SparServer, firing: Firing, number: int | None) -> None:
    rule = firing.rule
    server.trace.event(
        "fault",
        exchange=number,
        rule=firing.index + 1,
        faults=[fault.kind() for fault in rule.faults],
        handler_runs=runs_handler(firing),
        patience=rule.patience + sum(fault.pause() + fault.patience() for fault in rule.faults),
    )


def runs_handler(firing: Firing) -> bool:
    return firing.rule.commit or not any(f.skips_handler() for f in firing.rule.faults)


def misbehave(
    server: SparServer, backend: Backend, exchange: Exchange, firing: Firing
) -> Awaitable[Plan]:
    """Applies a rule. Its faults get the backend's response, unless one of them stands in."""
    rule, message = firing.rule, exchange.message
    pause = sum(fault.pause() for fault in rule.faults)
    if any(fault.refuses for fault in rule.faults) and exchange.http is not None:
        exchange.send = lambda _: None  # An interim message would commit HTTP to a 200.
    # A stand-in result for initialize tells the client that it has a session, so it must get one.
    opens = exchange.seen.method == "initialize" and any(f.claims_success for f in rule.faults)
    runs = opens or runs_handler(firing)

    def consult() -> Soon[Outcome]:
        if message is None:
            return None
        return _refusal(server, exchange, message.raw) or backend.handle(exchange, message)

    # The backend is asked now, so that a faulted initialize takes effect before the next request.
    early = runs and (rule.commit or not pause)
    consulted = consult() if early else None
    exchange.waits = bool(pause) or isinstance(consulted, Awaitable)
    skipped = skip_reporter(server, firing.index, exchange.number)

    async def apply() -> Plan:
        response = await settled(consulted)
        if pause:
            await asyncio.sleep(pause)
        if not runs:
            is_request = message is not None and message.is_request
            response = jsonrpc.result(message.id, _STAND_IN) if message and is_request else None
        elif not early:
            response = await settled(consult())
        if isinstance(response, list):
            if not all(fault.only_waits for fault in rule.faults):
                skipped("the request was refused before the faults could act")
            return response
        head = Head(exchange.status, exchange.headers)
        sse = exchange.streaming or server.scenario.server.replies == "sse"
        try:
            plan = compose(rule.faults, response, _cue(server, exchange), head, skipped, sse=sse)
            return await take_effect(server, backend, plan, skipped, exchange.session)
        except (ValueError, SparError) as error:
            server.log.line(f"ERROR rule {firing.index + 1} could not be carried out")
            server.trace.event("rule-failed", rule=firing.index + 1, reason=str(error))
            problem = RpcError(
                INTERNAL_ERROR, f"mcp-spar rule {firing.index + 1}: {str(error).rstrip('.')}."
            )
            return refuse(exchange, problem, message.raw if message else None)

    return apply()


def _refusal(server: SparServer, exchange: Exchange, value: Any) -> Plan | None:
    """What sign-in or the transport answers in the backend's place, if either does."""
    if server.check_sign_in is not None and (refusal := server.check_sign_in(exchange)):
        return refusal
    return None if exchange.refusal is None else refuse(exchange, exchange.refusal, value)


def _as_rules_see(server: SparServer, exchange: Exchange) -> Seen:
    seen = exchange.seen
    if exchange.http is not None and any(rule.when.headers for rule in server.engine.rules):
        seen = replace(seen, headers={k.lower(): v for k, v in exchange.http.headers.items()})
    if exchange.refusal is not None and exchange.refusal.status == 404:
        seen = replace(seen, dead_session=True)
    return seen


def _rule_selects_a_part(server: SparServer, batch: Exchange, value: Any) -> bool:
    for part in value if type(value) is list else ():
        with suppress(RpcError):
            seen = _as_rules_see(server, replace(batch, message=jsonrpc.parse(part)))
            if any(selects(rule.when, seen) for rule in server.engine.rules):
                return True
    return False


def _cue(server: SparServer, exchange: Exchange) -> Cue:
    message = exchange.message
    scheme = "https" if server.scenario.server.tls else "http"
    origin = f"{scheme}://{exchange.http.headers.get('Host')}" if exchange.http else None
    if message is None:
        return Cue(exchange.transport, origin=origin)
    revision = exchange.revision or (exchange.session and exchange.session.revision)
    if exchange.seen.era == "modern" and server.local.modern.revisions:
        revision = LATEST
    request_id = message.id if message.is_request else None
    method = message.method or ""
    streaming = exchange.streaming and exchange.http is not None
    revision = revision or LATEST_LEGACY
    return Cue(exchange.transport, method, request_id, message.params, revision, streaming, origin)


async def _plain_plan(running: Soon[Outcome]) -> Plan:
    response = await settled(running)
    return [Send(response)] if isinstance(response, dict) else response or []


def _cancel(server: SparServer, exchange: Exchange, message: Message) -> None:
    request_id = jsonrpc.readable_id({"id": message.params.get("requestId")})
    if exchange.session is not None and request_id is not None:
        if cancelled := exchange.session.in_flight.get(request_id):
            server.trace.event("cancelled", exchange=cancelled.number)
            cancelled.cancel()


def _answer_batch(
    server: SparServer, backend: Backend, exchange: Exchange, values: list[Any]
) -> Soon[Plan]:
    if exchange.refusal is not None:
        return refuse(exchange, exchange.refusal)
    revision = exchange.session.revision if exchange.session else None
    problem = None
    if revision is None or not revision.batches:
        problem = "only revision 2025-03-26 has batches"
    elif not 1 <= len(values) <= limits.BATCH_MESSAGES:
        problem = f"a batch holds 1 to {limits.BATCH_MESSAGES} messages"
    if problem:
        error = RpcError(INVALID_REQUEST, f"Invalid request: {problem}.", status=400)
        return refuse(exchange, error)
    exchange.waits = True
    return _gather_batch(server, backend, exchange, values)


async def _gather_batch(
    server: SparServer, backend: Backend, batch: Exchange, values: list[Any]
) -> Plan:
    def start(value: Any) -> Awaitable[Plan]:
        part = Exchange(batch.number, None, batch.send, batch.session, batch.http)
        try:
            if type(value) is list or jsonrpc.parse(value).method == "initialize":
                raise RpcError(INVALID_REQUEST, "Invalid request: this cannot be part of a batch.")
        except RpcError as error:
            return settled(refuse(part, error, value))
        return part.run(settled(answer(server, backend, part, value, may_pass=False)))

    outcomes = await asyncio.gather(*map(start, values), return_exceptions=True)
    plans = [plan for plan in outcomes if isinstance(plan, list)]  # The rest were cancelled.
    odd = [plan for plan in plans if not is_plain(plan)]
    if odd and batch.http is not None:
        return odd[0]  # One POST has one reply, so a fault in its delivery takes the whole batch.
    replies = [s.message for plan in plans if is_plain(plan) for s in plan if isinstance(s, Send)]
    together: Plan = [Send(replies)] if replies else []
    return together + [step for plan in odd for step in plan]
