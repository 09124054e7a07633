"""A scenario's second server. tests/judge/test_proof.py takes clients through the group."""

import pytest

import mcp_spar
from tests.support.close_up import checked

EXITS = {"fault": {"type": "exit"}}


@pytest.mark.parametrize(
    ("neighbour", "words"),
    [
        ({"frist": False}, "neighbour: unknown key 'frist'. Did you mean 'first'"),
        ({"tools": [{}]}, r"neighbour.tools\[1\]: the key 'name' is needed"),
        ({"rules": [{**EXITS, "when": {"tool": "x"}}]}, r"neighbour.rules\[1\].when.tool"),
        ({"down": True, "rules": [EXITS]}, "no one transport"),
    ],
)
def test_a_mistake_is_named_with_its_place(neighbour, words):
    with pytest.raises(mcp_spar.InputError, match=words):
        checked({"neighbour": neighbour})


def test_half_of_the_scenario_is_never_served():
    with pytest.raises(mcp_spar.InputError, match="has a second server"):
        mcp_spar.serve("neighbour-down")
