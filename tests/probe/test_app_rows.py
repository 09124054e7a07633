"""The MCP Apps rows of a client that runs no page. The browser's tests cover one that does."""

import pytest

import mcp_spar
from mcp_spar.probe.features import capabilities_in
from mcp_spar.protocol.apps import APP_MIME_TYPE, APPS_EXTENSION
from tests.support.peers import HttpCaller, request, tool_call

APPS = {"extensions": {APPS_EXTENSION: {"mimeTypes": [APP_MIME_TYPE]}}}
SHOW, READ = tool_call("show_app"), request("resources/read", {"uri": "ui://probe/app"})
GUESS = tool_call("app_report", {"proof": 48271})


@pytest.mark.parametrize(
    ("capabilities", "messages", "expected"),
    [
        (APPS, [], "yes unknown unknown unknown"),
        ({"extensions": {APPS_EXTENSION: {}}}, [], "partial unknown unknown unknown"),
        ({}, [SHOW], "no no no unknown"),
        ({}, [SHOW, READ], "no yes no unknown"),
        (APPS, [SHOW, READ], "yes yes partial unknown"),
        (APPS, [SHOW, READ, GUESS], "yes yes no unknown"),
    ],
)
def test_declared_fetched_runs_and_gets_result(capabilities, messages, expected):
    with mcp_spar.serve("probe") as server:
        client = HttpCaller(server.url)
        client.handshake(capabilities=capabilities)
        for message in messages:
            client.ask(message)
    features = capabilities_in(server.trace()).features
    assert [row.result for id, row in features.items() if id.startswith("app-")] == expected.split()
