"""A skill whose `SKILL.md` does not match its entry is not loaded.

The entry has the file's digest, size and frontmatter, and is what a user approves.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.skills import SKILL_METHODS, SKILLS_URL


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    if not any(request.fault and request.succeeded for request in step.requests):
        return Finding("inconclusive", "It did not read the altered file.")
    if step.outcome != "result":
        return Finding("pass", f"It refused the skill: {step.given}.", impact="call-failed")
    has_entry = any(sent.method in SKILL_METHODS and sent.succeeded for sent in step.so_far)
    how = "though the file does not match its entry" if has_entry else "and never got its entry"
    return Finding("fail", f"It gave {step.audience} the skill, {how}.")


CHECK = Check(judge, Basis("MUST", f"{SKILLS_URL}#integrity-and-verification"), impact="unsafe")
