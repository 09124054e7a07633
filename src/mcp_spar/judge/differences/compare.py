"""All the differences of one step."""

from collections import Counter

from mcp_spar.base.secret_patterns import FINGERPRINT
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.differences.arguments import compare_arguments
from mcp_spar.judge.differences.bridges.compare import with_whole_messages
from mcp_spar.judge.differences.bridges.sides import BothSides
from mcp_spar.judge.differences.forms import compare_forms
from mcp_spar.judge.differences.listings import compare_instructions, compare_tools
from mcp_spar.judge.differences.model import Comparison, Place
from mcp_spar.judge.differences.results import compare_results
from mcp_spar.trace.traffic import Traffic

# A client that rounds every number of a large table has one fault, and a hundred cases show it.
_MOST_OF_A_KIND = 100


def compare_step(step: Evidence, position: int, front: Traffic) -> Comparison:
    """`front` is what passed in front of a bridge."""
    comparison, kind = Comparison(), step.step.kind

    def place(part: str) -> Place:
        return Place(step.recorded.number, position, step.step.call, part)

    if kind == "connect":
        comparison.add(compare_instructions(step, place("instructions")))
    elif step.step.method == "tools/list":
        comparison.add(compare_tools(step, place("tool")))
    if kind in ("call", "prompt"):
        comparison.add(compare_arguments(step, place("arguments")))
        comparison.add(compare_forms(step, place("form")))
    if kind in ("call", "read", "prompt"):
        comparison.add(compare_results(step, place("result")))
    if step.traits.is_bridge:
        comparison = with_whole_messages(BothSides(step, front), position, comparison)
    counts: Counter[tuple[str | None, str]] = Counter()
    kept = []
    for difference in comparison.differences:
        if not step.record.is_exact and FINGERPRINT.search(f"{difference.sent}{difference.got}"):
            continue  # The value may have been redacted on one side only.
        counts[difference.tool, difference.cause] += 1
        if counts[difference.tool, difference.cause] <= _MOST_OF_A_KIND:
            kept.append(difference)
    return Comparison(kept, comparison.observed)
