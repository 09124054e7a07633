"""The vitest example passes, and its fixture fails a test that met no fault."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.command import ROOT

EXAMPLE, MODULES = ROOT / "examples/vitest", ROOT / ".tools/npm/node_modules"
IDLE = """
test("idle", async ({ spar }) => {
  await spar.serve("http403-write");
  await (await connect(spar.url))("hello_read");
});
"""


def test_ci_installs_the_versions_that_the_example_names():
    named = json.loads((EXAMPLE / "package.json").read_text())["devDependencies"]
    found = {n: json.loads((MODULES / n / "package.json").read_text())["version"] for n in named}
    assert found == named


def test_the_example_passes_and_a_rule_that_never_fired_fails(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "it", ignore=shutil.ignore_patterns("node_mod*"))
    (folder / "node_modules").symlink_to(MODULES)
    with open(folder / "client.test.mjs", "a") as tests:
        tests.write(IDLE)
    done = subprocess.run(
        ["npm", "test", "--", "--reporter=default", "--reporter=json", "--outputFile=out.json"],
        cwd=folder,
        env={"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    (file,) = json.loads((folder / "out.json").read_text())["testResults"]
    statuses = [test["status"] for test in file["assertionResults"]]
    assert statuses == ["passed"] * 3 + ["failed"], done.stdout + done.stderr
    assert "never fired" in file["assertionResults"][-1]["failureMessages"][0]
    assert '"name":"hello_read"' in done.stderr  # From the transcript.
