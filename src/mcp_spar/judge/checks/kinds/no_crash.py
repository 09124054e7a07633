"""The client is still alive after the step. Applies to every step.

A crash is an exit, or an exception that `try` around the call cannot catch, such as one that tears
down the whole `async with` block of the client. An agent also fails if its run or its clean-up
raises after its model was told, and gets a warning if it never ends.
"""

import re

from mcp_spar.base.text import excerpt
from mcp_spar.clients.answer import Crash
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.jsonrpc import Json


def judge(step: Evidence) -> Finding | None:
    if step.traits.outcomes_are_inferred and (finding := _judge_agents_end(step)):
        return finding
    if step.outcome == "crash":
        crash = step.answer.crash or Crash()
        return Finding("fail", f"The client crashed: it {_how(step, crash)}.", _facts(crash))
    late = [ending for ending in step.record.endings if ending.crash]
    if late and step.recorded is step.record.steps[-1]:
        reason = f'The client crashed after the last step: "{excerpt(str(late[0].crash))}"'
        return Finding("fail", reason, _facts(late[0].details))
    return None if step.outcome == "not-reached" else Finding("pass", "The client kept running.")


def _judge_agents_end(step: Evidence) -> Finding | None:
    if step.outcome == "crash":
        how = _end_of(step.answer.told_user)
        return Finding(
            "fail",
            f"The run ended before the model was told. {how}".strip(),
            _facts(step.answer.crash),
        )
    steps = [
        recorded for recorded in step.record.steps if recorded.step.kind not in ("wait", "action")
    ]
    if step.recorded is not steps[-1]:
        return None
    if late := next((ending for ending in step.record.endings if ending.crash), None):
        reason = f"It failed after the model was told. {_end_of(late.crash)}"
        return Finding("fail", reason, _facts(late.details))
    was_stuck = any(recorded.outcome == "no-answer" for recorded in steps)
    if not was_stuck and any(ending.stopped for ending in step.record.endings):
        reason = "The model had finished, but the agent's run or its clean-up never did."
        return Finding("warn", reason, impact="hang", cause="never-ends")
    return None


def _end_of(failure: str | None) -> str:
    """A traceback names its exception last."""
    first, *rest = (failure or "").strip().splitlines() or [""]
    if rest and "Traceback (most recent call last)" in (failure or ""):
        named = [line for line in rest if re.match(r"[\s|]*[\w.]+(: |$)", line)]
        return excerpt((named or rest)[-1].strip(" |"))
    return excerpt(" ".join([first, *rest]))


def _how(step: Evidence, crash: Crash) -> str:
    """A user's own client may not say how it ended."""
    if crash.ended == "raised":
        return f"raised {step.given} past a try around the request"
    if crash.ended == "exited" or step.traits.has_model:
        code = crash.exit_code
        return "exited" if code is None else f"exited with code {code}"
    return "exited, or raised past a try around the request"


def _facts(crash: Crash | None) -> Json:
    facts = {"ended": crash.ended, "traceback": crash.traceback} if crash else {}
    return {key: value for key, value in facts.items() if value}


CHECK = Check(judge, impact="crash", scope="step")
