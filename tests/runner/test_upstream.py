"""`mcp-spar run` in front of a real server."""

import json
import shlex
import sys

import pytest

import mcp_spar
from mcp_spar.protocol.target import HttpTarget, StdioTarget
from mcp_spar.runner.plan import load_cases
from mcp_spar.runner.upstream import upstream_cases
from mcp_spar.scenarios.shaping import CannotShape, Shaping
from mcp_spar.server.proxy.upstream import Upstream
from tests.support.command import ROOT, SPAR, run_cells, spar_command, verdicts_of

FIXTURES = ROOT / "tests/server/proxy/fixtures"
REAL = f"{FIXTURES / 'real.py'}:build"
HTTP = ("--transport", "http")


def client(*flaws):
    command = [sys.executable, str(ROOT / "tests/reference_client/reference.py"), *flaws]
    return "--client-command", shlex.join(command)


@pytest.fixture
def real():
    with mcp_spar.serve(toolsets=[REAL]) as server:
        yield server


def fitted(name):
    upstream = Upstream(StdioTarget(("x",)), tool="mine", tool_arguments={"q": 1})
    return load_cases([name], Shaping(), {}, upstream)[0].launch.scenario


def test_steps_and_rules_are_pointed_at_the_real_tool():
    steps = fitted("http403").steps
    assert [(step.call, step.arguments) for step in steps] == [("mine", {"q": 1})] * 2
    write = fitted("http403-write")
    assert (write.rules[0].when.tool, len(write.steps)) == ("mine", 1)
    assert fitted("outage").steps[-1].expect == ("passes-on",)
    assert fitted("always-error").server.name is None


@pytest.mark.parametrize("name", ["image-only", "paged-tools", "ops-slow", "oauth-step-up"])
def test_a_scenario_that_needs_our_own_server_is_refused(name):
    with pytest.raises(CannotShape, match=name):
        fitted(name)


def test_a_command_runs_in_our_folder_and_environment_on_both_transports(tmp_path):
    words = ("--tool", "where", "--", *SPAR, "serve", "--toolset", REAL)
    cells = run_cells(tmp_path / "out", *client(), *words, cwd=tmp_path, env={"REAL_SETTING": "on"})
    assert [cell["verdict"] for cell in cells] == ["pass", "pass"]
    assert all(f"{tmp_path.name} on" in cell["steps"][0]["seen"] for cell in cells)


def test_a_real_error_is_graded_on_whether_its_message_arrives(real, tmp_path):
    real.set_rules(mcp_spar.HttpReply(status=500, json={"message": "The ledger is closed."}))
    secret = ("--arguments", '{"password": "hush-1"}', "--header", "X-Key: hush-2")
    words = (*client(), *client("DropsHttpBody"), *HTTP, "--url", real.url, "--tool", "save")
    cells = run_cells(tmp_path, *words, *secret)
    assert sorted(verdicts_of(cell, "passes-on") for cell in cells) == [["pass"], ["warn"]]
    assert real.calls("save")[0].arguments == {"password": mcp_spar.fingerprint("hush-1")}
    saved = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert saved and not any(b"hush" in data for data in saved)


def test_no_client_is_blamed_for_an_upstream_that_is_slow_or_dies(real, tmp_path):
    real.set_rules(mcp_spar.Silence())
    slow = ("--timeout", "2", "--url", real.url, "--tool", "save")
    dying = ("--tool", "die", "--", sys.executable, FIXTURES / "odd.py")
    for words, reason in ((slow, "raise --timeout"), (dying, "out of cheese")):
        (cell,) = run_cells(tmp_path, *client(), *HTTP, *words, status=3)
        assert cell["verdict"] == "inconclusive" and reason in json.dumps(cell)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--tool", "svae"], "Did you mean 'save'"),
        (["http403"], "Add --tool NAME. It has: save, refuse"),
        (["--tool", "save", "--arguments", "{oops}"], "not valid JSON"),
    ],
)
def test_bad_input_is_refused_before_any_client_starts(real, tmp_path, words, complaint):
    done = spar_command("run", *words, "--url", real.url, cwd=tmp_path)
    assert done.returncode == 2 and complaint in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_so_is_an_upstream_that_is_down(real, tmp_path):
    real.act("server-down")
    done = spar_command("run", "--tool", "save", "--url", real.url, cwd=tmp_path)
    assert done.returncode == 3 and f"{real.url} cannot be reached" in done.stderr


@pytest.mark.parametrize(("arguments", "count"), [({}, 1), ({"query": "x"}, 0)])
async def test_a_missing_argument_is_noted(real, arguments, count):
    notes, upstream = [], Upstream(HttpTarget(real.url), tool="find", tool_arguments=arguments)
    await upstream_cases([], Shaping(), {}, upstream, None, notes.append)
    assert [note.partition(",")[0] for note in notes] == ["find requires query"] * count


def test_a_command_without_the_dashes_is_told_of_them():
    done = spar_command("serve", "tool-error", "python", "app.py")
    assert done.returncode == 2 and "goes after --" in done.stderr


def test_succeeds_in_a_users_own_file_is_not_weakened(scenario_file):
    path = scenario_file(steps=[{"call": "mine", "expect": ["succeeds"]}])
    assert fitted(str(path)).steps[0].expect == ("succeeds",)


@pytest.mark.parametrize("how", ["lists it", "dies with it"])
def test_an_upstreams_control_codes_do_not_reach_the_terminal(tmp_path, how):
    codes = "a\x1b[2J\x1b]0;title\x07\x9b\u202e"
    if how == "lists it":
        with mcp_spar.serve({"tools": [{"name": codes}]}) as server:
            said = spar_command("run", "--url", server.url, cwd=tmp_path).stderr
    else:
        program = f"raise SystemExit({codes!a})"
        said = spar_command("run", "--tool", "x", "--", sys.executable, "-c", program).stderr
    assert "[2J" in said
    assert not {"\x1b", "\x07", "\x9b", "\u202e"} & set(said)
