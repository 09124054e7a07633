"""Explores the reference client, or a flawed one, in this process."""

from mcp_spar.workflows.explore.workflow import ExploreObserver, ExploreRequest, explore
from tests.reference_client.rare_flaws import CAUSES
from tests.reference_client.trials import _InProcess


def explored(out, *client_classes, **settings):
    clients = [_InProcess(client, "1") for client in client_classes]
    request = ExploreRequest(clients=clients, out=out, jobs=1, **settings)
    if (result := explore(request, ExploreObserver())).error:
        raise result.error
    return result


def assert_found_once(flaw, out):
    (client,) = explored(out, flaw).exploration.clients
    assert len(client.findings) == 1, [(f.name, f.case, f.reason) for f in client.findings]
    assert client.findings[0].cause in CAUSES[flaw], client.findings[0]
    return client
