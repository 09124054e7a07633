"""Fails for as long as mcp-spar has this finding, or a new one in its place.

It needs scenario.json beside it.
Run pytest in the folder from which the command in OPTIONS works.
"""

import json
import subprocess
import sys
from pathlib import Path

OPTIONS: list[str] = []
# The causes of the other findings that this scenario had. They may stay.
OTHERS: list[str] = []


def test_the_finding_is_gone(tmp_path: Path) -> None:
    scenario, results = Path(__file__).with_name("scenario.json"), tmp_path / "results.json"
    command = [sys.executable, "-m", "mcp_spar", "run", str(scenario), "--out", str(tmp_path)]
    done = subprocess.run([*command, *OPTIONS], capture_output=True, check=False)
    assert results.exists(), done.stderr.decode(errors="replace")
    (cell,) = json.loads(results.read_bytes())["cells"]
    assert cell["verdict"] not in ("inconclusive", "n/a"), cell.get("reason")
    found = [c for c in cell["checks"] if c["verdict"] in ("fail", "warn", "inconclusive")]
    assert [check["reason"] for check in found if check.get("cause") not in OTHERS] == []
