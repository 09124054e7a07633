"""Runs the official conformance suite, which `make interop` installs, against a URL."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.command import ROOT

SUITE = ROOT / ".tools/npm/node_modules/@modelcontextprotocol/conformance"
SCORED = {"2025-11-25": 30, "2026-07-28": 37}


def scored_scenarios(revision):
    requirements = (SUITE / "requirements" / f"{revision}.yaml").read_text(encoding="utf-8")
    section = re.search(r"^server:\n(.*?)^client:", requirements, re.MULTILINE | re.DOTALL)
    return re.findall(r"^\s*- (\S+)", section[1], re.MULTILINE)


def run_suite(url, revision):
    """The complaints of each scenario that ran, by its name. A warning counts as one."""
    with tempfile.TemporaryDirectory() as out:
        command = [shutil.which("node") or "node", SUITE / "dist/index.js", "server", "--url", url]
        command += ["--requirements", revision, "--output-dir", out]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)
        saved = list(Path(out).glob("*/checks.json"))
        assert saved, done.stdout + done.stderr
        return {
            re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.*", file.parent.name)[1]: [
                f"{check['id']}: {check['status']}: {check.get('errorMessage')}"
                for check in json.loads(file.read_bytes())
                if check["status"] in ("FAILURE", "WARNING")
            ]
            for file in saved
        }


def assert_conforms(url, revision):
    """Every scored scenario must pass at `url`, which serves the conformance toolset.

    Returns the complaints of the scenarios that are not scored.
    """
    complaints, scored = run_suite(url, revision), scored_scenarios(revision)
    assert len(scored) == SCORED[revision]
    found = {name: complaints.pop(name, ["it did not run"]) for name in scored}
    failed = {name: said for name, said in found.items() if said}
    assert not failed, json.dumps(failed, indent=1)
    return complaints
