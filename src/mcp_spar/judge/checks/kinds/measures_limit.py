"""Records [a limit of the client](client-limits.md): a size at which it cuts, or a timeout.

On a step whose request the server never answers, it gives the time after which the client gave up.
On any other it compares values of growing size. It grades nothing; the other checks do that.
"""

import msgspec

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding
from mcp_spar.judge.size_limits import cut_in, samples_in

_CANCELLED = "notifications/cancelled"


def judge(step: Evidence) -> Finding:
    if step.faults and not any(exchange.response for exchange in step.faults):
        return _timeout(step)
    part, samples = samples_in(step)
    if not samples or (step.outcome != "result" and step.step.kind != "call"):
        return Finding(
            "inconclusive", f"The step ended in {step.outcome}, with nothing to measure."
        )
    if not step.traits.has_model and not step.seen:
        return Finding("info", f"The client does not show its {part}, so no limit was observed.")
    if (cut := cut_in(samples)) is None:
        largest = max(sample.size for sample in samples)
        reason = f"All of the {part} reached {step.audience}, up to {largest:,} characters."
        return Finding("info", reason, {"limit": part, "cut": None})
    if not cut.at and cut.instead == "nothing":
        reason = f"Nothing of the {part} reached {step.audience}."
        return Finding("info", reason, {"limit": part, "cut": msgspec.to_builtins(cut)})
    reason = (
        f"The limit on the {part} is between {cut.at:,} and {cut.before:,} characters. Past it, "
        f"{step.audience} gets {cut.instead}."
    )
    return Finding("info", reason, {"limit": part, "cut": msgspec.to_builtins(cut)})


def _timeout(step: Evidence) -> Finding:
    """The wire shows the moment best, since a host may do more work before it tells its model."""
    name = "startup_seconds" if step.step.kind == "connect" else "call_seconds"
    if step.outcome == "no-answer":
        reason = f"It was still waiting after {step.recorded.window:.0f} s."
        return Finding("info", reason, {"limit": name, "seconds": None})
    # Only the first attempt counts. A second one repeats a method, or starts another process.
    held, ends = step.faults[:1], []
    for exchange in step.faults[1:]:
        if exchange.pid != held[0].pid or exchange.method in [e.method for e in held]:
            ends.append(exchange.ts)
            break
        held.append(exchange)
    ends += [e.ts for e in held[-1].events if e.event in ("cancelled", "disconnect")]
    ends += [e.ts for e in step.during if e.follows(held[-1]) and e.method == _CANCELLED]
    ends += [e.ts for e in step.traffic.entries[held[-1].position :] if e.event == "stdin-closed"]
    seconds = round(min([step.recorded.started + step.recorded.seconds, *ends]) - held[0].ts, 1)
    return Finding(
        "info", f"It gave up after {seconds:.0f} s.", {"limit": name, "seconds": seconds}
    )


CHECK = Check(judge)
