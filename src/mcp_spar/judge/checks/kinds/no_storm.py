"""The client does not hammer a server that is failing.

It warns when, up to the end of the step, any 3 s hold more than 12 attempts beyond the calls that
the steps asked for. An attempt is a request that failed, or a request or server start that met a
rule, so a loop of lists counts too. Looking for OAuth metadata does not.
"""

from bisect import bisect_right

from mcp_spar.base.text import count_of
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding
from mcp_spar.trace.entries import RuleFired

_SECONDS = 3.0
_MOST_UNASKED = 12


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "not-reached":
        return None
    times = [e.ts for e in step.so_far if e.fault or (e.method and e.failure)]
    firings = step.traffic.of_kind(RuleFired, end=step.recorded.end_entry)
    times += [firing.ts for firing in firings if firing.exchange is None]
    times.sort()
    peak = max((bisect_right(times, t + _SECONDS) - i for i, t in enumerate(times)), default=0)
    asked = sum(
        recorded.step.parallel for recorded in (*step.earlier, step.recorded) if recorded.step.call
    )
    handshakes = sum(exchange.method == "initialize" for exchange in step.so_far)
    facts = {"peak": peak, "handshakes": handshakes}
    if peak > asked + _MOST_UNASKED:
        return Finding("warn", f"It made {peak} attempts within {_SECONDS:g} s.", facts)
    made = count_of(peak, "attempt")
    return Finding("pass", f"It made at most {made} in any {_SECONDS:g} s.", facts)


CHECK = Check(judge, follows_the_fault=True)
