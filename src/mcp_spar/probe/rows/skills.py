"""The Skills extension: whether a client lists skills, and loads one only when it is needed."""

from functools import partial

from mcp_spar.probe.evidence import Feature, Rows, cite, row
from mcp_spar.probe.rows.primitives import method_row
from mcp_spar.probe.traffic import ProbeTraffic
from mcp_spar.protocol.skills import MAIN_FILE, SKILL_METHODS
from mcp_spar.protocol.values import text_at

SECTION = "Skills"


def _loads(traffic: ProbeTraffic) -> Rows:
    """Without its entry a client cannot verify a skill, and has only read a resource."""
    entries = [c for method in SKILL_METHODS for c in traffic.using(method) if c.was_served]
    reads = [read for read in traffic.using("resources/read") if read.was_served]
    reads = [read for read in reads if text_at(read.params, "uri").endswith(f"/{MAIN_FILE}")]
    loads = [read for read in reads if any(read.follows(entry) for entry in entries)]
    yield from cite("yes", f"It read {MAIN_FILE} after the skill's entry", loads)
    yield from cite("partial", f"It read {MAIN_FILE} as a plain resource, with no entry", reads)
    yield row("unknown", f"No {MAIN_FILE} was read")


FEATURES = [
    Feature("skills/list", "Lists skills", partial(method_row, "skills/list")),
    Feature("skills/get", "Gets a skill by its URI", partial(method_row, "skills/get")),
    Feature("skill-loaded", "Loads a skill", _loads),
]
