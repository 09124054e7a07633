import hashlib

import pytest

from mcp_spar import Toolset, serve
from mcp_spar.probe.features import capabilities_in
from tests.support.peers import HttpCaller, request

SKILL = "skill://probe-tour/SKILL.md"
LIST, GET = request("skills/list"), request("skills/get", {"uri": SKILL})
READ = request("resources/read", {"uri": SKILL})


def test_each_file_of_a_listed_skill_has_its_digest_and_size():
    with serve("skill-loads") as server:
        (client := HttpCaller(server.url)).handshake()
        skills = client.ask(LIST)["result"]["skills"]
        files = [file for skill in skills for file in skill["resources"]]
        for file in files:
            read = client.ask(request("resources/read", {"uri": file["uri"]}))
            data = read["result"]["contents"][0]["text"].encode()
            digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
            assert (file["digest"], file["size"]) == (digest, len(data))
        unknown = client.ask(request("skills/get", {"uri": files[1]["uri"]}))
    assert (len(skills), len(files), unknown["error"]["code"]) == (3, 4, -32602)


@pytest.mark.parametrize("path", ["Refunds", "a--b", "team/", "my skill"])
def test_a_skill_needs_a_legal_name(path):
    with pytest.raises(ValueError, match="name"):
        Toolset("mine").add_skill(path, "Does a thing.", "Do it.")


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([LIST], "yes unknown unknown"),
        ([READ, LIST], "yes unknown partial"),
        ([GET, READ], "unknown yes yes"),
    ],
)
def test_the_probe_tells_loading_a_skill_from_reading_its_file(messages, expected):
    with serve("probe") as server:
        (client := HttpCaller(server.url)).handshake()
        for message in messages:
            client.ask(message)
    features = capabilities_in(server.trace()).features
    assert [row.result for id, row in features.items() if "skill" in id] == expected.split()
