"""`app-server` against the real Codex."""

import json

from tests.support.command import SPAR, spar_command
from tests.support.peers import HttpPeer


def codex(*words, status=0):
    done = spar_command("app-server", "--client", "codex", "--json", *words)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_status_shows_the_workbench():
    [server] = codex("--status")["servers"]
    assert sorted(server["tools"]) == ["get_task", "list_tasks", "read_task_snapshot"]
    assert [resource["uri"] for resource in server["resources"]] == ["workbench://tasks"]
    assert server["toolsError"] is None


def test_status_fails_with_the_reason_when_codex_cannot_list_the_tools():
    with HttpPeer("http403", "--at", "connection") as server:
        [problem] = codex("--status", "--url", server.url, status=1)["problems"]
    assert problem["kind"] == "tools-error"
    assert "403" in problem["message"]


def test_a_turn_calls_the_workbench():
    report = codex("--call", "get_task", "--arguments", '{"id": "T-102"}', "Show T-102")
    assert report["toolCalls"] == ["workbench/get_task: completed"]
    assert report["turn"]["status"] == "completed"
    assert "Add a timeout to the importer" in report["turn"]["text"]


def test_an_approval_request_is_declined(scenario_file):
    tool = {"name": "erase", "inputSchema": {"type": "object"}, "result": "Erased."}
    report = codex("--call", "erase", "--", *SPAR, "serve", scenario_file(rules=[], tools=[tool]))
    assert len(report["declined"]) == 1
    assert "rejected" in report["turn"]["text"]
    assert "Erased." not in report["turn"]["text"]
