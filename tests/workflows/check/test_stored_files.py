"""A flow, a baseline and a folder as the first release of `check` wrote them still open."""

from mcp_spar.records.baseline import Baseline
from mcp_spar.workflows.check.baseline import Gate
from mcp_spar.workflows.check.flow import load_flow
from mcp_spar.workflows.repro.workflow import find_target
from tests.support.command import ROOT
from tests.workflows.check.stand_in import StandIn, checked, tool

STORED = ROOT / "tests/fixtures/format-1-check"


def test_the_baseline_still_accepts_what_its_flow_finds():
    tools = [
        tool(name)
        for name in Baseline(STORED / "baseline.json", command="check").hosts["codex"].tools
    ]
    report = checked(tools, StandIn("codex"), steps=load_flow(STORED / "flow.toml"))
    report = Gate(STORED / "baseline.json", growth_percent=10_000).apply(report)
    assert [(f.kind, f.is_accepted) for f in report.findings] == [("call-failed", True)]


def test_repro_finds_a_finding_in_the_folder():
    target = find_target(STORED / "folder", "codex", None, None, None, "set_price")
    assert "multipleOf" in target.finding.reason
