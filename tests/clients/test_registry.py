import pytest

from mcp_spar.base.errors import InputError
from mcp_spar.clients.registry import client_names, make_clients


def names(*specs):
    return [client.name for client in make_clients(specs)]


def test_all_is_every_built_in_client_once():
    assert names("all", "hosts", "codex") == client_names()


@pytest.mark.parametrize(
    ("group", "kind"), [("hosts", "host"), ("sdks", "sdk"), ("bridges", "bridge")]
)
def test_a_group_is_the_clients_of_one_kind(group, kind):
    assert names(group) == [client.name for client in make_clients(["all"]) if client.kind == kind]


@pytest.mark.parametrize(("spec", "said"), [("host", "'hosts'"), ("hosts@1.0", "is a group")])
def test_a_mistaken_group_is_explained(spec, said):
    with pytest.raises(InputError, match=said):
        make_clients([spec])
