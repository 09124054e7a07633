"""The manual names a real counterpart for each scenario that the suite requires."""

import re

from mcp_spar.judge.checks.registry import check_names
from mcp_spar.scenarios.library import builtin_files
from tests.support.command import ROOT

ROWS = re.findall(
    r"(?m)^\| `(.+?)` \| (.+) \|$", (ROOT / "docs/reference/conformance.md").read_text()
)


def test_all_32_are_listed():
    assert len(dict(ROWS)) == 32


def test_each_counterpart_exists():
    named = {name for _, here in ROWS for name in re.findall("`(.+?)`", here)}
    assert named - {*builtin_files(), *check_names()} == set()
