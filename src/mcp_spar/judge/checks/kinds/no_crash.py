"""The client is still alive after the step. Applies to every step.

A crash is an exit, or an exception that `try` around the call cannot catch, such as one that tears
down the whole `async with` block of the client.
"""

from mcp_spar.base.text import excerpt
from mcp_spar.judge.checks.base import Check, Finding
from mcp_spar.judge.checks.evidence import Evidence


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "crash":
        how = (
            "exited" if step.traits.has_model else "exited, or raised past a try around the request"
        )
        return Finding("fail", f"The client crashed: it {how}.")
    late = [ending.crash for ending in step.record.endings if ending.crash]
    if late and step.done is step.record.steps[-1]:
        return Finding("fail", f'The client crashed after the last step: "{excerpt(late[0])}"')
    return None if step.outcome == "not-reached" else Finding("pass", "The client kept running.")


CHECK = Check(judge, impact="crash")
