import pytest

from mcp_spar.judge.verdicts import judge
from mcp_spar.records.baseline import Baseline
from mcp_spar.report.contents import Contents
from mcp_spar.report.exit_status import ExitPolicy
from mcp_spar.report.model import Report
from tests.support.command import spar_command
from tests.support.saved_runs import EXAMPLE, record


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
        common = ("--client-command", EXAMPLE, "--transport", "stdio", "--timeout", "60")
        return spar_command("run", "server-exit", *common, *words, cwd=tmp_path)

    assert run("--fail-on", "warn").returncode == 1
    assert run("--baseline", "known.json", "--write-baseline").returncode == 0
    path = tmp_path / "known.json"
    path.write_text(path.read_text().replace("recovers", "answers"))
    done = run("--baseline", "known.json")
    assert done.returncode == 1
    assert "Not in the baseline" in done.stderr
    assert "Stale" in done.stderr
