import pytest

from tests.support.controls import Controls
from tests.support.peers import HttpCaller, HttpPeer


@pytest.fixture(scope="session")
def running():
    allowed = ("--allow-host", "tunnel.example", "--allow-origin", "https://app.example")
    with HttpPeer(*allowed) as peer:
        yield peer


@pytest.fixture
def api(running):
    controls = Controls(running)
    controls("POST", "reset", {"scenario": None})
    return controls


@pytest.fixture
def client(running, api):
    caller = HttpCaller(running.url)
    caller.handshake()
    return caller


@pytest.fixture(scope="session")
def running_with_everything():
    with HttpPeer("--oauth", "--auto-approve", "--toolset", "ops", "--toolset", "hello") as peer:
        yield peer


@pytest.fixture
def lab(running_with_everything):
    """The controls of a server with sign-in and the ops tools. `lab.mcp_url` is its endpoint."""
    controls = Controls(running_with_everything)
    controls.mcp_url = controls("POST", "reset", {"scenario": None})["url"]
    return controls
