import os
import re
import shlex
import subprocess
from xml.etree import ElementTree

from tests.support.command import ROOT, SPAR
from tests.support.examples import check_example
from tests.support.saved_runs import EXAMPLE


def test_the_python_example(tmp_path):
    check_example(EXAMPLE, tmp_path)


def test_the_commands_of_the_workflow_in_the_docs(tmp_path):
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    run, *reports = re.findall(r"^ +- run: (mcp-spar .*)", page, re.MULTILINE)
    run = run.replace(" core ", " success http403 --transport http --timeout 60 ")
    script = [f'spar() {{ {shlex.join(SPAR)} "$@"; }}', "mkdir shards"]
    for shard in "123":
        script += [run.replace("${{ matrix.shard }}", shard), f"mv shard shards/shard-{shard}"]
    text = "\n".join([*script, *reports]).replace("\nmcp-spar ", "\nspar ")
    env = {**os.environ, "SPAR_CLIENT": EXAMPLE, "GITHUB_STEP_SUMMARY": "summary.md"}
    subprocess.run(["sh", "-ec", text], cwd=tmp_path, env=env, check=True)
    assert "2 cells: 2 pass." in (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert ElementTree.parse(tmp_path / "merged" / "junit.xml").getroot().get("tests") == "2"
