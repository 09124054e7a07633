"""The `spar` fixture. pytest loads this in every run, so it imports nothing until a test asks."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from mcp_spar.embedded.fixture import Spar

_SPAR = pytest.StashKey["Spar"]()


@pytest.fixture
def spar(request: pytest.FixtureRequest) -> Iterator["Spar"]:
    """Starts MCP servers that fail on cue: `server = spar.serve("http403-write")`.

    `spar.model("hello_write")` adds a scripted model. A rule that never fired or a call that was
    never made fails the test, and a failing test shows the wire transcript.
    """
    from mcp_spar.embedded.fixture import Spar

    request.node.stash[_SPAR] = fixture = Spar()
    yield fixture
    del request.node.stash[_SPAR]
    fixture.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Verifies here and not at teardown, where the test would count as passed, with an error."""
    __tracebackhide__ = True
    yield
    problems = []
    for verify in item.stash[_SPAR].verifiers if _SPAR in item.stash else ():
        try:
            verify()
        except AssertionError as error:
            problems.append(str(error))
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and _SPAR in item.stash:
        servers = item.stash[_SPAR].servers
        for number, server in enumerate(servers, 1):
            which = f" of server {number}" if len(servers) > 1 else ""
            report.sections.append((f"mcp-spar transcript{which}", server.transcript()))
        for transcript in item.stash[_SPAR].model_transcripts():
            report.sections.append(("mcp-spar model", transcript))
    return report
