import pytest

from tests.support.conformance import assert_conforms
from tests.support.peers import HttpPeer

# All that the suite runs without scoring, apart from those of the tasks extension.
UNSCORED = {
    "2025-11-25": ["server-session-lifecycle", "json-schema-2020-12", "server-sse-polling"],
    "2026-07-28": [
        "json-schema-2020-12",
        "http-header-validation",
        "http-custom-header-server-validation",
    ],
}


@pytest.mark.parametrize("revision", UNSCORED)
def test_the_official_suite_has_no_complaint(revision):
    with HttpPeer("--toolset", "conformance") as server:
        others = assert_conforms(server.url, revision)
        assert "ERROR" not in server.stderr
    core = {name: said for name, said in others.items() if not name.startswith("tasks-")}
    assert core == {name: [] for name in UNSCORED[revision]}
