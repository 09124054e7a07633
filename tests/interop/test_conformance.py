import pytest

from tests.support.conformance import assert_conforms
from tests.support.peers import HttpPeer

TASKS = [
    *("lifecycle", "capability-negotiation", "wire-fields", "request-state-removal", "mrtr-input"),
    *("request-headers", "dispatch-and-envelope", "status-notifications", "required-task-error"),
    "mrtr-composition",
]
# All that the suite runs without scoring.
UNSCORED = {
    "2025-11-25": ["server-session-lifecycle", "json-schema-2020-12", "server-sse-polling"],
    "2026-07-28": [
        "json-schema-2020-12",
        "http-header-validation",
        "http-custom-header-server-validation",
        *(f"tasks-{name}" for name in TASKS),
    ],
}


@pytest.mark.parametrize("revision", UNSCORED)
def test_the_official_suite_has_no_complaint(revision):
    with HttpPeer("--toolset", "conformance") as server:
        others = assert_conforms(server.url, revision)
        assert "ERROR" not in server.stderr
    assert others == {name: [] for name in UNSCORED[revision]}
