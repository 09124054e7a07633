import json

import pytest

from mcp_spar.judge.verdicts import judge
from mcp_spar.report import exit_status
from tests.support.command import spar_command
from tests.support.saved_runs import EXAMPLE, record, report, save


def cell(verdict, scenario="one", **fields):
    judged = judge(record("http403", verdict, scenario=scenario, **fields))
    assert judged.verdict == verdict
    return judged


def unusable():
    return cell("inconclusive", problem="It would not install.")


@pytest.fixture
def accept(tmp_path):
    """Writes cells into one baseline, and returns what it then lists."""
    path = tmp_path / "ci" / "baseline.json"

    def write(*cells):
        exit_status.write_baseline(path, exit_status.known_findings(path, writing=True), cells)
        return exit_status.read_baseline(path)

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
    statuses = [exit_status.rule_on(cells, level, None).status for level in (None, "fail", "warn")]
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
    ruling = exit_status.rule_on([cell(now)], None, accept(cell(known)))
    assert ruling.status == status
    assert said in "\n".join(ruling.lines)


def test_a_client_that_could_not_run_is_never_accepted(accept):
    known = accept(cell("warn"))
    assert accept(unusable()) == known
    assert exit_status.rule_on([unusable()], None, None).status == 3
    ruling = exit_status.rule_on([unusable()], None, known)
    assert ruling.status == 3
    assert "--write-baseline" not in "".join(ruling.lines)


def test_one_baseline_serves_every_shard(accept):
    first, second = cell("warn", "one"), cell("fail", "two")
    accept(first)
    known = accept(second)
    assert [exit_status.rule_on([each], None, known).status for each in (first, second)] == [0, 0]
    assert {entry.scenario for entry in accept(cell("pass", "one"))} == {"two"}


def test_an_upgrade_keeps_its_entries(accept):
    assert (
        exit_status.rule_on([cell("warn", version="2.0")], None, accept(cell("warn"))).status == 0
    )


def test_two_versions_side_by_side_do_not_answer_for_each_other(accept):
    old, new = cell("warn"), cell("pass", version="2.0")
    known = accept(old, new)
    assert exit_status.rule_on([new], None, known).status == 0
    assert exit_status.rule_on([old, cell("warn", version="2.0")], None, known).status == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "Add --write-baseline"),
        ("", "is not a baseline"),
        ("[" * 5000, "is not a baseline"),
        ('{"format": 2, "entries": {}}', "Upgrade mcp-spar"),
        ('{"name": "my-package"}', "is not a baseline"),
    ],
)
def test_a_bad_baseline_is_refused_and_left_alone(tmp_path, text, said):
    path, run = tmp_path / "known.json", save(tmp_path / "run", [record("success")])
    writing = []
    if text is not None:
        path.write_text(text)
        writing = ["--write-baseline"]
    assert said in report(run, "--baseline", path, *writing, status=2).stderr
    assert text is None or path.read_text() == text


def test_a_baseline_may_be_saved_by_another_editor(tmp_path):
    path, run = tmp_path / "known.json", save(tmp_path / "run", [record("http403", "warn")])
    report(run, "--baseline", path, "--write-baseline")
    text = json.dumps(json.loads(path.read_text()), indent=4)
    path.write_text(text, encoding="utf-16", newline="\r\n")
    report(run, "--baseline", path)
    path.write_text(text.replace('"warn"', '"warning"'))
    assert "findings[0].verdict" in report(run, "--baseline", path, status=2).stderr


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
