"""The client is still alive after the step. Applies to every step.

A crash is an exit, or an exception that `try` around the call cannot catch, such as one that tears
down the whole `async with` block of the client. An agent also fails if its run or its clean-up
raises after its model was told, and gets a warning if it never ends.
"""

from mcp_spar.clients.answer import Crash
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.differences.wording import last_line, quote
from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.jsonrpc import Json


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "crash":
        crash = step.answer.crash or Crash()
        return Finding("fail", _how(step, crash), _facts(crash))
    steps = [taken for taken in step.record.steps if taken.step.kind not in ("wait", "action")]
    if step.recorded is steps[-1] and (finding := _judge_end(step)):
        return finding
    return None if step.outcome == "not-reached" else Finding("pass", "The client kept running.")


def _judge_end(step: Evidence) -> Finding | None:
    endings = step.record.endings
    if late := next((ending for ending in endings if ending.crash), None):
        when = "the model was told" if step.traits.outcomes_are_inferred else "the last step"
        reason = f"It crashed after {when}: {quote(last_line(str(late.crash)))}."
        return Finding("fail", reason, _facts(late.details))
    was_stuck = any(recorded.outcome == "no-answer" for recorded in step.record.steps)
    if step.traits.outcomes_are_inferred and not was_stuck and any(e.stopped for e in endings):
        reason = "The model had finished, but the agent's run or its clean-up never did."
        return Finding("warn", reason, impact="hang", cause="never-ends")
    return None


def _how(step: Evidence, crash: Crash) -> str:
    """A user's own client may not say how it ended."""
    if step.traits.outcomes_are_inferred:
        line = last_line(step.answer.told_user or "")
        is_later = step.trouble_came_earlier and not step.faults
        when = "in a later call" if is_later else "before the model was told"
        return f"The run ended {when}{f': {quote(line)}' if line else ''}."
    if crash.ended == "raised":
        line = last_line(step.seen or crash.traceback or "")
        return f"It crashed with {quote(line)}, which a try around the request did not catch."
    line = last_line(crash.traceback or ("" if crash.exit_code is not None else step.seen))
    how = "it exited, or raised what a try around the request did not catch"
    if crash.ended == "exited" or step.traits.has_model:
        how = "it exited" if crash.exit_code is None else f"it exited with code {crash.exit_code}"
    return f"It crashed{f' with {quote(line)}' if line else ''}: {how}."


def _facts(crash: Crash | None) -> Json:
    facts = {"ended": crash.ended, "traceback": crash.traceback} if crash else {}
    return {key: value for key, value in facts.items() if value}


CHECK = Check(judge, impact="crash", scope="step")
