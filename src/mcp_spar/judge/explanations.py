"""Whether an error says why something failed, or only that it did."""

import re

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.differences.texts import appears_in

# Where the server gave no explanation the client must find its own words, so any word for a kind
# of trouble counts. "An error occurred" and "failed" are not among them.
_KINDS_OF_TROUBLE = re.compile(
    r"closed|reset|refus|unreachable|unavailable|terminated|\beof|pipe|socket|network|fetch failed"
    r"|(?:read|write|connect|protocol|transport|decod\w+) ?error|not connected|\blost|\bended"
    r"|connection (?:error|to)|exit|spawn|stream(?!able)|timed? ?out|deadline|cancel|abort"
    r"|interrupt|bad (?:gateway|request)|internal server error"
    r"|pars(?:e|ing)|json|syntax|decod|utf-?8|malformed|invalid|valid(?:ation|\b)|expect|schema"
    r"|missing|required|empty|incomplete|unknown|unrecogni|unsupported|not (?:found|support)"
    r"|mismatch|content.type|redirect|session|auth|token|sign.?in|log.?in|forbidden|denied|scope"
    r"|certificate|version|revision|cursor|\bpage|pagina|too (?:large|long|many)|exceed|limit"
    r"|already exists|\bmax(?:imum)? of|duplicate|no (?:reply|response)|\b[2-5]\d\d\b|\bid\b",
    re.IGNORECASE,
)
# -32603 means only "internal error". The last phrase is our own wording of how an agent ended.
_EMPTY_PHRASES = re.compile(
    r"(?:unexpected|unknown) ?(?:error|problem|failure)|JSON-?RPC error\W+32603"
    r"|The agent(?:'s process)? ended(?: with code -?\d+)?",
    re.IGNORECASE,
)


def names_a_cause(text: str, step: Evidence) -> bool:
    if any(failure.message and appears_in(failure.message, text) for failure in step.failures):
        return True
    text = _EMPTY_PHRASES.sub("", text.replace(step.step.call or "\0", ""))
    return _KINDS_OF_TROUBLE.search(text) is not None
