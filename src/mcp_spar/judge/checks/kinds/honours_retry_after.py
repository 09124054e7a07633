"""If the client repeats a request that got `Retry-After`, it waits that long first.

Not retrying passes. The header may hold seconds or a date.
"""

from email.utils import parsedate_to_datetime
from itertools import pairwise

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding
from mcp_spar.trace.exchange import TracedExchange

# Timers may fire a little early.
_TOLERANCE = 0.1


def judge(step: Evidence) -> Finding | None:
    refused = [exchange for exchange in step.during if _wait_asked(exchange) is not None]
    if not refused:
        never_sent = step.outcome in ("crash", "not-reached", "not-offered")
        return None if never_sent else Finding("inconclusive", "The server sent no Retry-After.")
    alike = [exchange for exchange in step.during if _kind(exchange) == _kind(refused[0])]
    # Parallel calls each have a first attempt, which is no retry.
    pairs = list(pairwise(alike))[step.step.parallel - 1 :]
    waits = [
        (later.ts - e.ts, asked) for e, later in pairs if (asked := _wait_asked(e)) is not None
    ]
    if not waits:
        return Finding("pass", "It did not retry.", {"retries": 0})
    waited, asked = min(waits, key=lambda pair: pair[0] - pair[1])
    verdict = "warn" if waited < asked - _TOLERANCE else "pass"
    reason = f"It was asked to wait {asked:.0f} s, and retried after {waited:.1f} s."
    return Finding(verdict, reason, {"retries": len(waits)})


def _kind(exchange: TracedExchange) -> tuple[str | None, ...]:
    return exchange.method, exchange.http_method, exchange.path


def _wait_asked(exchange: TracedExchange) -> float | None:
    value = exchange.reply_headers.get("retry-after", "").strip()
    try:
        if value.isdecimal():
            return float(value)
        return max(parsedate_to_datetime(value).timestamp() - exchange.ts, 0)
    except ValueError:
        return None


CHECK = Check(judge, follows_the_fault=True)
