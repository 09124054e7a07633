import pytest

from tests.support.catalogue import StdioStarter
from tests.support.close_up import close_up


@pytest.fixture
def peer(request):
    with close_up(request.param) as served:
        yield served
        assert served.events("fault-skipped") + served.events("rule-failed") == []


@pytest.fixture
def start(request, tmp_path):
    starter = StdioStarter(request.param, tmp_path)
    yield starter
    for started in starter.peers:
        started.__exit__()
