import os
import subprocess
from xml.etree import ElementTree

import pytest

from mcp_spar.judge.verdicts import judge
from mcp_spar.records.baseline import Baseline
from mcp_spar.report.contents import Contents
from mcp_spar.report.exit_status import ExitPolicy
from mcp_spar.report.model import Report
from tests.support.command import SPAR, spar_command
from tests.support.saved_runs import EXAMPLE, record, report, save


def cell(verdict, scenario="one", **fields):
    judged = judge(record("http403", verdict, scenario=scenario, **fields))
    assert judged.verdict == verdict
    return judged


def decide(cells, fail_on, baseline):
    return ExitPolicy(fail_on, baseline).decide(Contents(Report(cells)))


def unusable():
    return cell("inconclusive", problem="It would not install.")


@pytest.fixture
def accept(tmp_path):
    """Writes cells into one baseline, and returns what it then lists."""
    path = tmp_path / "ci" / "baseline.json"

    def write(*cells):
        writing = ExitPolicy(baseline=Baseline(path, may_be_new=True), writes_baseline=True)
        writing.decide(Contents(Report(cells)))
        return Baseline(path)

    return write


@pytest.mark.parametrize(
    ("verdicts", "plain", "on_fail", "on_warn"),
    [
        (["pass"], 0, 0, 0),
        (["warn"], 0, 0, 1),
        (["fail"], 0, 1, 1),
        (["inconclusive"], 0, 3, 3),
        (["warn", "inconclusive"], 0, 3, 1),
    ],
)
def test_fail_on(verdicts, plain, on_fail, on_warn):
    cells = [cell(verdict, verdict) for verdict in verdicts]
    statuses = [decide(cells, level, None).status for level in (None, "fail", "warn")]
    assert statuses == [plain, on_fail, on_warn]


@pytest.mark.parametrize(
    ("known", "now", "status", "said"),
    [
        ("warn", "warn", 0, ""),
        ("inconclusive", "inconclusive", 0, ""),
        ("pass", "warn", 1, "Not in the baseline: sdk@1.0, one over http: message-kept is warn"),
        ("warn", "fail", 1, "no-crash is fail"),
        ("warn", "pass", 1, "Stale"),
        ("inconclusive", "pass", 1, "Stale"),
        ("warn", "inconclusive", 3, "Undecided"),
    ],
)
def test_a_baseline(accept, known, now, status, said):
    decided = decide([cell(now)], None, accept(cell(known)))
    assert decided.status == status
    assert said in "\n".join(decided.reasons)


def test_a_client_that_could_not_run_is_never_accepted(accept):
    known = accept(cell("warn"))
    assert accept(unusable()).entries == known.entries
    assert decide([unusable()], None, None).status == 3
    decided = decide([unusable()], None, known)
    assert decided.status == 3
    assert "--write-baseline" not in "".join(decided.reasons)


def test_one_baseline_serves_every_shard(accept):
    first, second = cell("warn", "one"), cell("fail", "two")
    accept(first)
    known = accept(second)
    assert [decide([each], None, known).status for each in (first, second)] == [0, 0]
    assert {entry.scenario for entry in accept(cell("pass", "one")).entries} == {"two"}


def test_an_upgrade_keeps_its_entries(accept):
    assert decide([cell("warn", version="2.0")], None, accept(cell("warn"))).status == 0


def test_two_versions_side_by_side_do_not_answer_for_each_other(accept):
    old, new = cell("warn"), cell("pass", version="2.0")
    known = accept(old, new)
    assert decide([new], None, known).status == 0
    assert decide([old, cell("warn", version="2.0")], None, known).status == 1


def test_run_exits_by_its_baseline(tmp_path):
    def run(*words):
        common = ("--client-command", EXAMPLE, "--transport", "http", "--timeout", "60")
        return spar_command("run", "session-lost", *common, *words, cwd=tmp_path)

    assert run("--fail-on", "warn").returncode == 1
    assert run("--baseline", "known.json", "--write-baseline").returncode == 0
    path = tmp_path / "known.json"
    path.write_text(path.read_text().replace("new-session", "answers"))
    done = run("--baseline", "known.json")
    assert done.returncode == 1
    assert "Not in the baseline" in done.stderr
    assert "Stale" in done.stderr


@pytest.mark.parametrize("count", [0, 2])
@pytest.mark.parametrize("gate", ["--fail-on fail", "--baseline known.json --write-baseline"])
def test_a_gate_that_tested_nothing_is_not_green(tmp_path, monkeypatch, gate, count):
    monkeypatch.chdir(tmp_path)
    skipped = [record("success", scenario=f"s{n}", skipped="it needs HTTP") for n in range(count)]
    run = save(tmp_path / "run", skipped)
    report(run, status=0)
    done = report(run, *gate.split(), "--format", "junit", status=3)
    assert "nothing was tested" in done.stderr
    assert ElementTree.fromstring(done.stdout).get("errors") == "1"


def test_junit_follows_the_baseline(tmp_path, accept):
    moves = {
        "accepted": ("fail", "fail"),
        "mended": ("warn", "pass"),
        "new": ("pass", "warn"),
        "sound": ("pass", "pass"),
        "worse": ("warn", "fail"),
    }
    known = accept(*(cell(was, name) for name, (was, _) in moves.items()))
    run = save(tmp_path / "run", [cell(now, name).record for name, (_, now) in moves.items()])
    junit = report(run, "--baseline", known.path, "--format", "junit", status=1).stdout
    tags = [[part.tag for part in case] for case in ElementTree.fromstring(junit).iter("testcase")]
    assert dict(zip(moves, tags, strict=True)) == {
        "accepted": ["skipped"],
        "mended": ["failure"],
        "new": ["failure"],
        "sound": [],
        "worse": ["failure"],
    }


@pytest.mark.parametrize(("more", "status"), [("--write-baseline", 0), ("--fail-on=warn", 1)])
def test_a_reader_that_leaves_changes_no_file_and_no_status(tmp_path, more, status):
    run, known = save(tmp_path / "run", [cell("warn").record]), tmp_path / "known.json"
    known.write_text('{"format": 1, "findings": []}')
    reader, writer = os.pipe()
    os.close(reader)
    words = [*SPAR, "report", run, "--baseline", known, more]
    done = subprocess.run(words, stdout=writer, stderr=writer)
    os.close(writer)
    assert (done.returncode, len(Baseline(known).entries)) == (status, 0 if status else 2)


def test_an_entry_is_not_stale_while_another_finding_keeps_the_fault_from_firing(accept):
    hidden = record("http403", "inconclusive", scenario="one")
    hidden.steps[-1].answer.outcome = "crash"
    decided = decide([judge(hidden)], None, accept(cell("warn")))
    assert decided.status == 1
    assert "Stale" not in "".join(decided.reasons)
