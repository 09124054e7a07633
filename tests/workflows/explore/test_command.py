"""The command, with a client and an agent that are programs of their own."""

import json
import shlex
import signal
import subprocess
import sys

from tests.support.command import ROOT, SPAR, spar_command, spar_in_process

REFERENCE = shlex.join([sys.executable, str(ROOT / "tests/reference_client/reference.py")])
AGENT = shlex.join([sys.executable, str(ROOT / "tests/support/tiny_agent.py")])
FLAWED = ["--client-command", f"{REFERENCE} DropsArguments", "--name", "mine"]


def cells_in(folder):
    return json.loads((folder / "results.json").read_text())["cells"]


def test_a_finding_is_a_cell_that_other_commands_take_and_a_baseline_keeps(tmp_path):
    out, known = tmp_path / "out", ["--cases", "4", "--baseline", tmp_path / "known.json"]
    done = spar_command("explore", *FLAWED, *known, "--write-baseline", "--out", out)
    assert done.returncode == 0, done.stderr
    assert "1 finding in 4 cases" in done.stdout
    (cell,), (case,) = cells_in(out), (out / "cases").iterdir()
    assert (cell["scenario"], cell["verdict"]) == (case.stem, "fail")
    assert spar_in_process("report", out, "--fail-on", "fail").returncode == 1
    repeat = next(line for line in done.stdout.splitlines() if "mcp-spar run" in line)
    again = spar_command(*shlex.split(repeat)[1:], "--fail-on", "fail", cwd=tmp_path)
    assert again.returncode == 1, again.stderr
    report = spar_command("repro", out, *FLAWED[:2], "--out", tmp_path / "bug")
    assert "showed the same finding" in report.stdout, report.stderr

    assert spar_command("explore", *FLAWED, *known, "--out", out).returncode == 0
    fixed = spar_command(
        "explore", "--client-command", REFERENCE, *FLAWED[2:], *known, "--out", out
    )
    assert (fixed.returncode, "Stale" in fixed.stderr) == (1, True)
    assert (cells_in(out), [*out.glob("cases/*")]) == ([], [])
    nothing = spar_in_process("repro", out, "--out", tmp_path / "none")
    assert (nothing.returncode, "no finding to reproduce" in nothing.stderr) == (2, True)


def test_an_agent_with_no_finding_passes(tmp_path):
    words = ["--agent-command", AGENT, "--cases", "3", "--seed", "2", "--fail-on", "warn"]
    done = spar_command("explore", *words, "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "No finding" in done.stdout


def test_ctrl_c_keeps_what_was_found(tmp_path):
    words = ["explore", *FLAWED, "--cases", "1000000", "--out", tmp_path]
    with subprocess.Popen([*SPAR, *words], stderr=subprocess.PIPE, text=True) as running:
        name = next(line for line in running.stderr if line.startswith("Found")).split()[-1]
        running.send_signal(signal.SIGINT)
        assert running.wait(60) == 130
    assert name in [cell["scenario"] for cell in cells_in(tmp_path)]
    assert (tmp_path / "cases" / f"{name}.json").is_file()


def test_a_client_that_cannot_be_run_does_not_pass(tmp_path):
    broken = shlex.join([sys.executable, "-c", "pass"])
    done = spar_command("explore", "--client-command", broken, "--out", tmp_path)
    assert done.returncode == 3
    assert [cell["verdict"] for cell in cells_in(tmp_path)] == ["inconclusive"]
    assert "Nothing was explored." in done.stdout


def example_with(tmp_path, line):
    """The options for the example client, with a line that changes each `answer`."""
    source = (ROOT / "examples/clients/python_client.py").read_text()
    printing = "        print(json.dumps(answer)"
    (program := tmp_path / "mine.py").write_text(
        source.replace(printing, f"        {line}\n{printing}")
    )
    command = shlex.join([sys.executable, str(program)])
    return ["--client-command", command, "--out", tmp_path / "out"]


def test_a_client_that_shows_no_result_does_not_pass(tmp_path):
    done = spar_command("explore", *example_with(tmp_path, "answer.pop('seen', 0)"), "--cases", "3")
    assert (done.returncode, '"seen"' in done.stdout) == (3, True)


def test_a_change_of_white_space_can_be_read_in_the_finding(tmp_path):
    widening = r"answer = json.loads(json.dumps(answer).replace('s\\th', 's   h'))"
    done = spar_command("explore", *example_with(tmp_path, widening))
    assert "s   h" in done.stdout


def test_it_needs_a_client():
    done = spar_in_process("explore")
    assert (done.returncode, "Name a client" in done.stderr) == (2, True)
