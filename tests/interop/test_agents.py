"""Real frameworks: the built-in agents."""

import shlex

import pytest

from mcp_spar.clients.registry import make_client
from tests.support.command import ROOT, run_cells, verdicts_of


def calls(cell):
    return [step["outcome"] for step in cell["steps"] if "call" in step]


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    scenarios = ("tool-error", "connection-reset", "oauth-token-expiry")
    clients = ("--client", "openai-agents", "--client", "vercel-ai")
    ran = run_cells(tmp_path_factory.mktemp("run"), *scenarios, *clients, "--timeout", "30")
    return {(cell["client"], cell["scenario"], cell["transport"]): cell for cell in ran}


@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize("client", ["openai-agents", "vercel-ai"])
def test_a_tool_error_with_no_mark_is_a_reported_failure(cells, client, transport):
    assert verdicts_of(cells[client, "tool-error", transport], "reports-failure") == ["pass"] * 2


def test_a_reset_ends_one_run_and_not_the_other(cells):
    assert calls(cells["openai-agents", "connection-reset", "http"]) == ["crash", "not-reached"]
    assert calls(cells["vercel-ai", "connection-reset", "http"]) == ["error", "result"]


@pytest.mark.parametrize("client", ["openai-agents", "vercel-ai"])
def test_it_signs_in(cells, client):
    assert verdicts_of(cells[client, "oauth-token-expiry", "http"], "signs-in")[0] == "pass"


@pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai"])
def test_a_healthy_agent_with_a_typed_answer_passes(framework, tmp_path):
    program = [make_client(framework).installer.python, str(ROOT / "tests/interop/typed_agents.py")]
    agent = shlex.join([*program, framework, "{url}"])
    (cell,) = run_cells(tmp_path, "success", "--agent-command", agent, "--timeout", "30")
    assert (calls(cell), cell["verdict"]) == (["result", "result"], "pass"), cell["reason"]
