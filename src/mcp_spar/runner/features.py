"""The `features` of a connect operation: what an SDK's application should switch on."""

from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.scenarios.model import Scenario


def features_for(scenario: Scenario) -> list[str]:
    """The scenario's `needs`, and the way to reach the modern era if the scenario is about it.

    That is `modern` for a server of that era alone, and `negotiation` where a server has a legacy
    revision too. A scenario whose rule waits for a legacy request gets neither.
    """
    features: list[str] = list(scenario.needs)
    awaited = {rule.when.era for rule in scenario.rules if not rule.optional}
    if "legacy" in awaited:
        return features
    served = [REVISIONS[name] for name in scenario.server.revisions]
    if served and all(revision.modern for revision in served):
        return [*features, "modern"]
    return [*features, "negotiation"] if "modern" in awaited else features
