"""A call that became a task is followed to its end, and that end is passed on.

Passing the task off as the result fails, and so does changing the user's answer to a form. Polling
at over twice the rate that the server asked for warns, and so does polling on after the end. An SDK
that hands the task to its application is recorded.
"""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from mcp_spar.judge.checks.base import Check, findings_from
from mcp_spar.judge.checks.evidence import ANSWERED, FAILED, Evidence
from mcp_spar.judge.checks.kinds import message_kept, reports_failure, succeeds
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import TASKS_URL
from mcp_spar.protocol.values import at
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.tasks import ending_in

_POLLING = f"{TASKS_URL}#task-polling"
_SHOULD = Basis("SHOULD", _POLLING)
_MOST_LATE_POLLS = 2


def judge(step: Evidence) -> list[Finding]:
    call = next((request for request in reversed(step.requests) if request.task), None)
    if call is None:
        is_due = step.outcome in ANSWERED
        return [Finding("inconclusive", "The call did not become a task.")] if is_due else []
    return [found for found in (*_outcome(step, call), *_polling(call)) if found]


def _outcome(step: Evidence, call: TracedExchange) -> Iterator[Finding | None]:
    if step.outcome not in ANSWERED:
        return
    if call.succeeded:
        yield next(iter(findings_from(step, "form")), None) or succeeds.judge(step)
    elif call.task_ending is not None:
        yield reports_failure.judge(step)
        if call.error is None or at(call.error, "code") is not None:  # Not for a cancellation.
            yield message_kept.judge(step)
    elif step.faults and step.outcome in FAILED:
        yield reports_failure.judge_error(step)
    elif step.was_handed_over:
        yield Finding("info", "It handed the task to its application.", cause="task-handed-over")
    elif step.outcome == "result":
        reason = f"It gave {step.audience} a success, though the task had not ended."
        yield Finding("fail", reason, impact="wrong-data", cause="task-taken-for-result")
    elif not call.task_requests:
        yield Finding("fail", f"It declared tasks, but refused one: {step.given}.")
    elif _has_outlived_its_ttl(call):
        yield reports_failure.judge_error(step)
    else:
        yield Finding("warn", f"It gave up on a running task: {step.given}.", basis=_SHOULD)


def _has_outlived_its_ttl(call: TracedExchange) -> bool:
    """Whether the next poll would have come too late, so that the client may stop by itself."""
    ttl, interval = at(call.task, "ttlMs"), at(call.task, "pollIntervalMs") or 0
    return ttl is not None and (call.task_requests[-1].ts - call.ts) * 1000 + 2 * interval >= ttl


def _polling(call: TracedExchange) -> Iterator[Finding]:
    polls = [sent for sent in call.task_requests if sent.method == "tasks/get"]
    gaps = [(later.ts - earlier.ts) * 1000 for earlier, later in pairwise(polls)]
    interval = at(call.task, "pollIntervalMs") or 0
    if len(gaps) >= 3 and median(gaps) < interval / 2:
        reason = f"It polled every {median(gaps):.0f} ms, though the server asked for {interval}."
        yield Finding("warn", reason, basis=_SHOULD, impact="none", cause="task-polled-too-fast")
    ended = [poll for poll in polls if ending_in(poll) is not None]
    if len(ended) > 1 + _MOST_LATE_POLLS:
        reason = f"It polled {len(ended) - 1} more times after the task had ended."
        advice = Basis("advice", _POLLING)
        yield Finding("warn", reason, basis=advice, impact="hang", cause="task-polled-after-end")


CHECK = Check(judge, Basis("MUST", f"{TASKS_URL}#capability-negotiation"), impact="call-failed")
