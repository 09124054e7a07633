"""The server's explanation of a failure reaches the application or the model.

Only the message is graded, after unescaping. Status, code and correlation id are recorded. It is
read from JSON-RPC, from the usual JSON error bodies, from plain text or from a page. Giving a model
the text of an `isError` result is a SHOULD from 2025-11-25 on; the rest is advice.
"""

from msgspec.structs import replace

from mcp_spar.base.text import excerpt
from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.differences.texts import appears_in
from mcp_spar.judge.differences.wording import quote
from mcp_spar.judge.explanations import failure_told, has_status, names_served_revisions
from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.values import at


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED or (step.outcome == "result" and step.result is not None):
        return None
    failures = [failure for failure in step.failures if failure.message]
    if not failures:
        return Finding("inconclusive", "The server sent no explanation during this step.")
    kept = {
        "message": [step.was_given(f.message) for f in failures],
        "status": [has_status(step.seen, f.status) for f in failures if f.status],
        "code": [step.was_given(f.code) for f in failures if f.code],
        "correlation_id": [step.was_given(f.correlation_id) for f in failures if f.correlation_id],
    }
    facts = {part: any(found) for part, found in kept.items() if found}
    said = excerpt(failures[-1].message or "", 120)
    basis = None
    if step.traits.has_model and step.revision and step.revision.argument_errors_in_results:
        if any(at(request.result, "isError") for request in step.requests):
            basis = cited(step, "SHOULD", "server/tools#error-handling")
    if facts["message"]:
        return Finding("pass", f"The server's message reached {step.audience}.", facts, basis)
    if names_served_revisions(step):
        return Finding("pass", "In its own words, it said what the server speaks.", facts)
    told_user = any(appears_in(f.message or "", step.answer.told_user or "") for f in failures)
    if told_user and step.step.kind in ("connect", "list"):
        return Finding("pass", "The host showed the server's message to its user.", facts)
    is_opening = step.traits.has_model and step.step.kind in ("connect", "list")
    missed = "the model or, in this headless run, the user" if is_opening else step.audience
    text = failure_told(step).text
    got = f" The client gave only {quote(text)}." if text else ""
    found = Finding.of("message-kept:unsaid", said=said, missed=missed, got=got)
    return replace(found, facts={"said": said, "missed": missed, **facts}, basis=basis)


CHECK = Check(judge, follows_the_fault=True, impact="message-lost")
