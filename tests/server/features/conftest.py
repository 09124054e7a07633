import json
from contextlib import ExitStack

import pytest

from tests.support.command import ROOT
from tests.support.dialogue import OverHttp, OverOldSse, OverStdio
from tests.support.features import PAGE
from tests.support.in_process import served
from tests.support.peers import MODERN, StdioPeer

OWN = f"{ROOT / 'tests/fixtures/own_toolset.py'}:own"


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    scenario = tmp_path_factory.mktemp("features") / "paged.json"
    scenario.write_text(json.dumps({"server": {"page_size": PAGE}, "rules": []}))
    words = (scenario, "--toolset", "conformance", "--toolset", OWN)
    with ExitStack() as stack:
        # A pipe that has been through a handshake stays in the legacy era.
        pipes = {modern: stack.enter_context(StdioPeer(*words)) for modern in (True, False)}
        yield pipes, stack.enter_context(served(*words))


@pytest.fixture
def talk(request, servers):
    (transport, revision), (pipes, http) = request.param, servers
    if transport == "stdio":
        dialogue = OverStdio(pipes[revision == MODERN])
    else:
        dialogue = {"http": OverHttp, "sse": OverOldSse}[transport](http.url)
    yield dialogue.begin(revision)
    dialogue.close()
