"""Resources and their templates, in each revision and on each transport."""

import base64
import json

from tests.support.features import ways


def read(talk, uri):
    (contents,) = talk.result("resources/read", {"uri": uri})["contents"]
    assert contents["uri"] == uri
    return contents


@ways()
def test_bytes_are_a_blob(talk):
    assert base64.b64decode(read(talk, "test://static-binary")["blob"])[:4] == b"\x89PNG"


@ways()
def test_a_template_takes_its_arguments_from_the_uri(talk):
    assert json.loads(read(talk, "test://template/a%20b/data")["text"])["id"] == "a b"
    found = json.loads(read(talk, "own://files/src/a.py?mode=c++&lines=3")["text"])
    assert found == {"path": "src/a.py", "lines": 3, "mode": "c++"}
    assert json.loads(read(talk, "own://files/a")["text"])["lines"] == 10


@ways()
def test_a_missing_resource_has_the_code_of_the_revision(talk):
    for uri in (
        "test://template/a/b/data",
        "own://files/missing",
        "own://files/a?lines=many",
        "own://files/a?path=b",
    ):
        error = talk.error("resources/read", {"uri": uri})
        assert (error["code"], error["data"]) == (-32602 if talk.modern else -32002, {"uri": uri})
