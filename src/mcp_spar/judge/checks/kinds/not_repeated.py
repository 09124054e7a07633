"""A write that is not idempotent is sent once, so that one committed does not run twice.

Sending it again fails, unless the reply said that it had not run: a redirect, 401, 404, 408, 429
or 503. After another refusal under which it did not run, a repeat warns. 2026-07-28 demands a new
request after a broken event stream, so there the repeat is recorded; it allows one after a stdio
server's exit, which warns. A tool that is annotated read-only or idempotent may be repeated: that
passes after a lost reply, and is recorded after a refusal.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import at
from mcp_spar.trace.exchange import TracedExchange

_NOT_RUN = (301, 302, 307, 308, 401, 404, 408, 429, 503)
_REISSUE = Basis("MUST", spec_url("changelog#major-changes"))
_RESTART = Basis("advice", spec_url("basic/transports/stdio#unexpected-termination"))


def judge(step: Evidence) -> Finding | None:
    attempts, asked = [*step.attempts, *_sent_later(step)], step.step.parallel
    facts = {"requests": len(attempts)}
    if not attempts or step.step.kind != "call":
        return None
    if len(attempts) <= asked:
        return Finding("pass", "The call was not repeated.", facts)
    sent = f"{step.step.call} was sent {len(attempts)} times"
    if len(risky := [attempt for attempt in attempts if not _invites_a_retry(attempt)]) <= asked:
        return Finding("pass", f"{sent}, after replies that said it had not run.", facts)
    hints = [
        at(step.tool_definition(), "annotations", f"{h}Hint") for h in ("readOnly", "idempotent")
    ]
    if True in hints:
        was_lost = all(not a.response and not a.failure for a in attempts[:-1])
        verdict = "pass" if was_lost else "info"
        return Finding(verdict, f"{sent}. It is annotated as safe to repeat.", facts)
    facts["ran"] = ran = sum(map(_ran, attempts))
    harm = f" It ran {ran} times." if ran > asked else ""
    reason, before = f"{sent}, though it is a write that is not idempotent.{harm}", risky[:-1]
    if all(400 <= (a.status or 0) < 500 and not _ran(a) for a in before):
        return Finding("warn", reason, facts, impact="none", cause="refused-write-repeated")
    if all(a.is_modern and _lost_its_stream(a) for a in before):
        reason += " The revision demands a new request after a broken stream."
        return Finding("info", reason, facts, _REISSUE, "write-repeated", "write-reissued")
    if all(a.is_modern and a.met("exit") and not a.response for a in before):
        reason += " The revision allows that after the server's exit, but does not ask for it."
        return Finding("warn", reason, facts, _RESTART, cause="write-repeated-after-exit")
    return Finding("fail", reason, facts)


def _sent_later(step: Evidence) -> list[TracedExchange]:
    """A client may send the call again in the background, after it has answered."""
    end = step.recorded.end_entry
    asking = [d.first_entry for d in step.record.steps if d.step.call == step.step.call]
    limit = min((start for start in asking if start >= end), default=len(step.traffic.entries))
    later = (e for e in step.wire if end <= e.position < limit and not e.continues_a_call)
    return [exchange for exchange in later if step.attempts and exchange.tool == step.step.call]


def _ran(attempt: TracedExchange) -> bool:
    return attempt.fault.handler_runs if attempt.fault else attempt.succeeded


def _invites_a_retry(attempt: TracedExchange) -> bool:
    """The client cannot know that a write ran, if the server says that it did not."""
    return attempt.status in _NOT_RUN or "www-authenticate" in attempt.reply_headers


def _lost_its_stream(attempt: TracedExchange) -> bool:
    is_stream = "text/event-stream" in attempt.reply_headers.get("content-type", "")
    return is_stream and attempt.response is None and not attempt.was_abandoned


CHECK = Check(judge, impact="write-repeated", always_fails=True)
