"""The doctor warns of what a model's API refuses, with no host."""

import json

import pytest

import mcp_spar
from tests.support.command import spar_in_process


def tool(name, **schema):
    return {"name": name, "inputSchema": {"type": "object", **schema}}


def messages_for(*tools):
    with mcp_spar.serve({"toolsets": [], "tools": list(tools)}) as server:
        done = spar_in_process("doctor", "--json", "--url", server.url)
    return [finding["message"] for finding in json.loads(done.stdout)["findings"]]


@pytest.mark.parametrize(
    ("tools", "said"),
    [
        ([tool("pick", oneOf=[{"required": ["a"]}, {"required": ["b"]}])], "`oneOf` at the root"),
        ([tool("tag", properties={"tags": {"type": "array"}})], "no `items` at /properties/tags"),
        ([tool("find", properties={"filter[id]": {"type": "string"}})], '"filter[id]"'),
        ([tool("notes.archive"), tool("notes_archive")], "notes.archive, notes_archive collide"),
        ([tool(f"t{number}") for number in range(129)], "more than 128 tools"),
    ],
)
def test_one_warning_names_the_cause(tools, said):
    [message] = messages_for(*tools)
    assert said in message


def test_what_every_host_mends_is_no_finding():
    assert messages_for(tool("notes.archive"), tool("no-parameters")) == []
