"""Real SDK clients of both eras use every feature, on each transport that they have."""

import json
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from mcp_spar.base import system
from mcp_spar.clients.install import install_folder
from mcp_spar.toolsets.builtin import conformance
from tests.support.command import ROOT, SPAR
from tests.support.peers import LEGACY, MODERN, HttpPeer

TOURS = ROOT / "tests/fixtures/tour"
WAYS = [
    *(
        (client, "legacy", transport)
        for client in ("python-sdk-1.30.0", "python-sdk-2.4.1", "ts-sdk-1.32.3", "ts-sdk-2.6.0")
        for transport in ("stdio", "http", "sse")
    ),
    *(
        (client, "modern", transport)
        for client in ("python-sdk-2.4.1", "ts-sdk-2.6.0")
        for transport in ("stdio", "http")
    ),
]
EXPECTED = {
    "tools": list(conformance.build({}).tools),
    "content": ["text", "image", "resource", "audio", "resource_link"],
    "structured": {"total": 42},
    "error": True,
    "header": "Region: Zürich",
    "resumed": "The result has arrived.",
    "resources": 3,
    "blob": "image/png",
    "template": '{"id":"7","templateTest":true,"data":"Data for ID: 7"}',
    "prompts": 5,
    "prompt": "Prompt with arguments: arg1='a', arg2='b'",
    "completion": ["paris"],
    "form": "blue likes blue.",
    "url": "Elicitation completed: action=accept",
    "sampling": "LLM response: Paris",
    "roots": "Roots: file:///project",
    "logs": ["Tool execution started", "Tool processing data", "Tool execution completed"],
    "changes": [f"{kind}/list_changed" for kind in ("tools", "prompts", "resources")]
    + ["resources/updated"],
    "cancelled": 1,
}


@pytest.mark.parametrize(("client", "era", "transport"), WAYS)
def test_an_sdk_uses_every_feature(client, era, transport, scenario_file):
    folder = install_folder(client)
    if client.startswith("python"):
        tour = [system.venv_python(str(folder)), "-I", TOURS / "python_sdk.py"]
    else:
        tour = [shutil.which("node") or "node", TOURS / "ts_sdk.mjs"]
    paged = scenario_file(toolsets=["conformance"], server={"page_size": 10}, rules=[])
    with ExitStack() as stack:
        if transport == "stdio":
            target = [*SPAR, "serve", paged]
        else:
            server = stack.enter_context(HttpPeer(paged))
            target = [server.url if transport == "http" else f"{server.origin}/sse"]
        command = [*tour, era, transport, *target]
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    seen = json.loads(done.stdout)
    # An SDK may drop the reports that it reads together with the result. That progress does get
    # through is shown by the cancellation, which waits for a report.
    progress = seen.pop("progress")
    assert progress == [0, 50, 100][: len(progress)]
    assert seen == {"revision": MODERN if era == "modern" else LEGACY[0], **EXPECTED}
