"""Fails for as long as mcp-spar has this finding. It needs scenario.json beside it.

Run pytest in the folder from which the command in OPTIONS works.
"""

import json
import subprocess
import sys
from pathlib import Path

OPTIONS: list[str] = []
CAUSE = ""


def test_the_finding_is_gone(tmp_path: Path) -> None:
    scenario, results = Path(__file__).with_name("scenario.json"), tmp_path / "results.json"
    command = [sys.executable, "-m", "mcp_spar", "run", str(scenario), "--out", str(tmp_path)]
    done = subprocess.run([*command, *OPTIONS], capture_output=True, check=False)
    assert results.exists(), done.stderr.decode(errors="replace")
    (cell,) = json.loads(results.read_bytes())["cells"]
    assert cell["verdict"] not in ("inconclusive", "n/a"), cell["reason"]
    found = [check for check in cell["checks"] if check["verdict"] != "pass"]
    assert [check["reason"] for check in found if check["cause"] == CAUSE] == []
