"""Whether a cell tested what it was meant to: the scenario applied, and its faults struck."""

from collections.abc import Iterator

from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.optional_features import unused_feature
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.scenarios.matching import as_rules_saw, nearest_miss
from mcp_spar.scenarios.model import When, as_tuple, rule_label
from mcp_spar.trace.entries import RuleFired, RuleSkipped, ScenarioFailed
from mcp_spar.trace.exchange import TracedExchange

_SIGN_IN_PATHS = ("/authorize", "/token", "resource.json")


def why_not_applicable(cell: Judged) -> str | None:
    """A client is not graded on an era, or an optional feature, that it never tried to use."""
    turns = [recorded for recorded in cell.record.steps if recorded.step.kind == "turn"]
    if not cell.record.traits.has_model and any(
        recorded.outcome == "not-reached" for recorded in turns
    ):
        return "turns are for hosts"
    if cell.wire and cell.scenario.oauth is not None and not any(map(_is_sign_in, cell.wire)):
        if not any(recorded.outcome == "crash" for recorded in cell.record.steps):
            return "the client does not sign in with OAuth"
    if reason := unused_feature(cell.scenario.needs, cell.wire):
        return reason
    if not cell.wire or cell.traffic.of_kind(RuleFired):
        return None
    spoken = REVISIONS.get(cell.revision or "")
    served = [REVISIONS[name] for name in cell.scenario.server.revisions]
    eras = {exchange.era for exchange in cell.wire if exchange.is_request}
    if served and eras and not eras & {revision.era for revision in served}:
        return f"the client does not speak {', '.join(revision.name for revision in served)}"
    required = [rule.when for rule in cell.scenario.rules if not rule.optional]
    if required and all(map(_is_the_get_stream, required)) and any(e.succeeded for e in cell.wire):
        if not any(exchange.http_method == "GET" for exchange in cell.wire):
            return "the client does not open the optional GET stream"
    wanted = {when.era for when in required}
    if spoken and wanted and wanted.isdisjoint((None, spoken.era)):
        return f"the scenario is for the {wanted.pop()} era, and the client spoke {spoken.name}"
    return None


def _is_sign_in(exchange: TracedExchange) -> bool:
    path = exchange.path
    looks_for_it = "/.well-known/" in path or path.endswith(_SIGN_IN_PATHS)
    return looks_for_it or "authorization" in exchange.headers


def _is_the_get_stream(when: When) -> bool:
    return as_tuple(when.http_method) == ("GET",) and when.path in (None, "/mcp")


def missing_stimulus(cell: Judged) -> Iterator[Finding]:
    firings, skips = cell.traffic.of_kind(RuleFired), cell.traffic.of_kind(RuleSkipped)
    fired = {firing.rule for firing in firings}
    idle = {(skip.pid, skip.exchange) for skip in skips}
    acted = {firing.rule for firing in firings if (firing.pid, firing.exchange) not in idle}
    reasons = [
        f"The scenario could not be carried out: {failure.reason}"
        for failure in cell.traffic.of_kind(ScenarioFailed)
    ]
    reasons += [
        f"The scenario's rule {skip.rule} fired, but {skip.reason}."
        for skip in skips
        if skip.rule not in acted
    ]
    reasons += [
        f"The scenario's {rule_label(rule, index)} never fired. "
        + nearest_miss(rule.when, as_rules_saw(cell.wire))
        for index, rule in enumerate(cell.scenario.rules)
        if not rule.optional and index + 1 not in fired
    ]
    if (
        not reasons
        and not any(
            recorded.number and recorded.outcome != "not-reached" for recorded in cell.record.steps
        )
        and not fired
    ):
        reasons = ["The client reached none of the scenario's steps."]
    for reason in dict.fromkeys(reasons):
        yield Finding("inconclusive", reason, basis=Basis(), impact="none", id="rule-fired")
