"""After the server's tools have changed, a list step shows the change.

An SDK passes by listing afresh when its application asks. A host must do so by itself, once it has
been notified. A client that had no stream or subscription to hear it on is only recorded.
So is a host that lists again and leaves a withdrawn definition in its model's request, which keeps
a prompt cache valid.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.finding import Finding
from mcp_spar.trace.entries import ToolsChanged


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    changes = step.traffic.of_kind(ToolsChanged, end=step.recorded.first_entry)
    if not changes:
        return Finding("inconclusive", "The tools had not changed before this step.")
    if step.outcome == "result" and step.answer.tools is None:
        return Finding("inconclusive", "The client did not say which tools it has.")
    tools, change = step.answer.tools or [], changes[-1]
    stale = [f"lacks {name}" for name in change.added if name not in tools]
    stale += [f"still has {name}" for name in change.removed if name in tools]
    if not stale and step.outcome == "result":
        return Finding("pass", "Its list shows the change.")
    listed_again = bool(step.pages) and step.pages[0].ts >= change.ts
    if (
        step.traits.has_model
        and listed_again
        and all(part.startswith("still") for part in stale)
        and stale
    ):
        reason = f"It listed the tools again, but its model's request {' and '.join(stale)}."
        return Finding("info", reason)
    problem = " and ".join(stale) or "failed"
    in_one_turn = step.traits.has_model and not any(recorded.step.turn for recorded in step.earlier)
    when = " in the same turn" if in_one_turn else ""
    if _was_notified(step):
        impact = "none" if problem.startswith("still") else "tool-lost"
        reason = f"It was told of the change, but its list {problem}{when}."
        return Finding("warn", reason, impact=impact)
    return Finding("info", f"Its list {problem}. It was not listening for changes.")


def _was_notified(step: Evidence) -> bool:
    methods = [e.method for e in step.traffic.pushed if e.position < step.recorded.first_entry]
    # Over HTTP a legacy session's notifications wait for a GET stream, which may never come.
    by_get = step.record.transport == "http" and not (step.revision and step.revision.modern)
    return "notifications/tools/list_changed" in methods and (step.has_get_stream or not by_get)


CHECK = Check(judge)
