"""The client breaks none of the MUSTs that the wire shows. Applies once to every cell.

They are: valid JSON-RPC; the `Accept`, `MCP-Protocol-Version`, `Mcp-Session-Id`, `Mcp-Method`,
`Mcp-Name` and `Mcp-Param` headers; capabilities in `_meta`; `notifications/initialized`; fresh ids;
the `requestState` of a retry; and the order of OAuth discovery. Each counts only in the revisions
that have it. A broken one is one finding for the client, however many cells show it. One that
it breaks with any server is listed in every cell, and decides the verdict only in `success`.
"""

from collections.abc import Iterator

from mcp_spar.base.text import count_of
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.wire_rules import broken_rules
from mcp_spar.judge.differences.wording import quoted
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import LATEST, LATEST_LEGACY, REVISIONS, spec_url
from mcp_spar.trace.entries import RuleFired
from mcp_spar.trace.exchange import TracedExchange


def judge(step: Evidence) -> list[Finding]:
    return list(_broken_rules(step))


def _broken_rules(step: Evidence) -> Iterator[Finding]:
    for rule, broken, count in broken_rules(step.traffic):
        first = broken[0]
        revision = REVISIONS.get(first.terms.revision) or step.revision or LATEST_LEGACY
        if not (page := rule.modern_page if revision.modern else rule.legacy_page):
            revision = LATEST if rule.modern_page else LATEST_LEGACY
            page = rule.modern_page or rule.legacy_page or ""
        share = f"{len(broken)} of {count_of(count, 'message')}"
        shown = first.method or first.path
        if rule.cause == "not-json-rpc":
            shown = quoted(first.request or first.payload)
        reason = f"The client {rule.broken}, in {share}. The first was {shown}."
        facts = {"broken": len(broken), "of": count}
        basis = Basis("MUST", spec_url(page, revision))
        yield Finding(
            "fail",
            reason,
            facts,
            basis,
            cause=rule.cause,
            with_any_server=_shows_with_any_server(step, rule.cause, first),
        )


def _shows_with_any_server(step: Evidence, cause: str, first: TracedExchange) -> bool:
    """Whether it was broken in an ordinary opening, in a scenario that is about something else."""
    scenario, steps = step.record.definition, step.record.steps
    is_plain = not any(scenario.get(key) for key in ("rules", "tools", "toolsets", "server"))
    is_plain &= scenario.keys().isdisjoint(("oauth", "neighbour"))
    if is_plain and not any(recorded.step.action for recorded in steps):
        return False
    if cause in step.controls.calls.broken:
        return True
    later = (
        recorded.first_entry
        for recorded in steps
        if recorded.step.kind in ("call", "read", "prompt")
    )
    is_opening = first.position < next(later, len(step.traffic.entries))
    is_to_mcp = bool(first.method) or first.path == "/mcp"
    return is_opening and is_to_mcp and not step.traffic.of_kind(RuleFired, end=first.position)


CHECK = Check(judge, Basis("MUST", spec_url("basic")), scope="cell", trigger="none")
