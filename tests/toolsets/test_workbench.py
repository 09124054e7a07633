import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from mcp_spar.base.version import VERSION
from mcp_spar.toolsets.builtin import workbench
from tests.support.command import ROOT
from tests.support.peers import StdioPeer, text_of

SAMPLES = Path(workbench.SAMPLES).read_text()
TASK = {"id": "A-1", "title": "Caf\u00e9 order", "status": "In progress"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    path = tmp_path_factory.mktemp("workbench") / "new folder" / "tasks.json"
    with StdioPeer("--toolset", "workbench", "--option", f"data={path}") as peer:
        peer.handshake()
        assert path.read_text() == SAMPLES  # Before any call.
        yield peer, path


@pytest.fixture
def peer(served):
    served[1].write_text(SAMPLES)
    return served[0]


@pytest.fixture
def path(served):
    return served[1]


def ids(peer, **arguments):
    return [task["id"] for task in json.loads(text_of(peer.call("list_tasks", arguments)))]


def refusal(peer, tool, **arguments):
    response = peer.call(tool, arguments)
    assert response["result"]["isError"] is True
    return text_of(response)


def test_building_makes_no_file(tmp_path):
    workbench.build({"data": str(tmp_path / "tasks.json")})
    assert list(tmp_path.iterdir()) == []


def test_searches(peer):
    assert ids(peer) == ["T-101", "T-102", "T-103"]
    assert ids(peer, query=" README ") == ids(peer, query="readme") == ["T-101"]
    assert ids(peer, status=" Done ") == ["T-103"]
    assert ids(peer, query="readme", status="done") == []


def test_wrong_arguments_are_tool_errors(peer):
    assert "open, in_progress, done" in refusal(peer, "list_tasks", status="late")
    assert "Invalid arguments for list_tasks: " in refusal(peer, "list_tasks", status=3)
    assert "T-999" in refusal(peer, "get_task", id="T-999")


def test_the_snapshot_and_the_resource_agree(peer):
    [contents] = peer.rpc("resources/read", {"uri": workbench.URI})["result"]["contents"]
    assert contents["text"] == text_of(peer.call("read_task_snapshot"))
    assert json.loads(contents["text"]) == json.loads(SAMPLES)


@pytest.mark.parametrize(
    "data",
    [
        json.dumps([TASK], ensure_ascii=False).encode("utf-16"),
        json.dumps({"tasks": [TASK]}, indent=1).replace("\n", "\r\n").encode("utf-8-sig"),
        f"// Mine\n[{json.dumps(TASK)},]".encode(),
    ],
    ids=["utf-16", "bom-and-crlf", "comment-and-comma"],
)
def test_an_edit_shows_at_once_however_it_is_saved(peer, path, data):
    path.write_bytes(data)
    assert ids(peer, query="CAFE\u0301", status="in_progress") == ["A-1"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "is missing"),
        (b"", "is empty"),
        (b'[\n{"id": }]', "line 2, column 8"),
        ("[\u201ca\u201d]".encode(), "curly quote"),
        (b'["\xe9"]', "not valid UTF-8"),
        (b"[" * 50_000, "nested too deeply"),
        (b"{}", "an array of tasks"),
        (b'[{"id": 1}]', 'task 1 needs "id"'),
        (json.dumps([{**TASK, "status": "late"}]).encode(), "status 'late'"),
        (json.dumps([TASK, TASK]).encode(), "two tasks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_a_tool_error_until_it_is_repaired(peer, path, data, cause):
    path.unlink() if data is None else path.write_bytes(data)
    assert cause in refusal(peer, "list_tasks")
    assert cause in peer.rpc("resources/read", {"uri": workbench.URI})["error"]["message"]
    path.write_text(SAMPLES)
    assert len(ids(peer)) == 3


def test_the_docs_page_shows_what_its_commands_print(tmp_path):
    page = (ROOT / "examples/labs/workbench.md").read_text(encoding="utf-8")
    examples = re.findall(r"```sh\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL)
    assert len(examples) == page.count("```sh") > 0
    env = {**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.defpath])}
    written_for = re.search(r"mcp-spar-workbench (\S+)", page)[1]
    for commands, shown in examples:
        done = subprocess.run(
            ["sh", "-c", commands], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert (done.stdout, done.stderr) == (shown.replace(written_for, VERSION), "")
