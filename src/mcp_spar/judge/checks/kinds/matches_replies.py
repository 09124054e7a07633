"""Each of several parallel calls gets its own reply.

When the calls have different arguments, `keeps-content` holds each answer to its reply. A client
that ignores the operation's `each` sends the same arguments in all. Then only the order can tell:
it warns if the answers come in the order of the replies, and that was not the order of the calls.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.differences.texts import appears_in
from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.values import texts_of


def judge(step: Evidence) -> Finding | None:
    calls = [request for request in step.requests if request.succeeded]
    if step.outcome != "result" or any(d.verdict == "fail" for d in step.comparison.differences):
        return None
    texts = ["".join(texts_of(call.result or {})) for call in calls]
    if len(set(texts)) < max(len(texts), 2):
        return Finding("inconclusive", "The replies were alike, so a mix-up would not show.")
    if len({repr(call.params.get("arguments")) for call in calls}) == len(calls):
        return Finding("pass", "Each call got its own reply.")
    answers = step.answer.answers
    given = [
        i for answer in answers for i, text in enumerate(texts) if appears_in(text, answer.seen)
    ]
    if given == list(range(len(calls))):
        return Finding("pass", "Each call got its own reply.")
    if given == sorted(range(len(calls)), key=lambda i: calls[i].replies[-1].position):
        reason = "It gave the answers in the order of the replies, and not in that of the calls."
        return Finding("warn", reason)
    return Finding("info", 'It sent the calls alike, so a mix-up would not show. Use "each".')


CHECK = Check(judge, impact="wrong-data")
