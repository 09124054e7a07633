"""`repro` for the user's own agent."""

import shlex
import subprocess
import sys

from tests.support.command import ROOT, run_cells, spar_command


def test_its_test_fails_until_the_bug_is_mended(tmp_path):
    source = (ROOT / "tests" / "support" / "tiny_agent.py").read_text().replace("my-srv.", "mine_")
    (tmp_path / "agent.py").write_text(source)
    agent = shlex.join([sys.executable, "-S", "agent.py", "hides-failures", "--token=hush-1234567"])
    chosen = ("--agent-command", agent)
    run_cells(tmp_path / "run", "success", "http403-write", *chosen, cwd=tmp_path)

    done = spar_command("repro", "run", *chosen, "--out", "bug", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    issue = (tmp_path / "bug" / "ISSUE.md").read_text()
    assert "agent.py hides-failures" in issue and "Connect to" not in issue
    assert "was given a success" in issue.splitlines()[0] and "403." not in issue.splitlines()[0]
    assert "hush" not in issue + (tmp_path / "bug" / "test_finding.py").read_text()

    def tested():
        return subprocess.run(
            [sys.executable, "-m", "pytest", "bug"], cwd=tmp_path, text=True, capture_output=True
        ).stdout

    assert "1 failed" in tested()
    (tmp_path / "agent.py").write_text(source.replace('"raises" in HABITS', "True"))
    assert "1 failed" in tested()  # Another bug in its place.
    (tmp_path / "agent.py").write_text(source.replace('"hides-failures" in HABITS', "False"))
    assert "1 passed" in tested()
