"""Tool schemas, arguments and results, in each revision and on each transport."""

import base64
import io
import json
import wave

import jsonschema
import pytest

from tests.support.features import listed, text, ways
from tests.support.peers import MODERN


@ways()
def test_one_result_holds_text_an_image_and_a_resource(talk):
    mixed = talk.call("test_multiple_content_types")["content"]
    assert [block["type"] for block in mixed] == ["text", "image", "resource"]
    assert base64.b64decode(mixed[1]["data"])[:4] == b"\x89PNG"


@ways()
def test_audio_is_a_resource_in_the_oldest_revision(talk):
    (sound,) = talk.call("test_audio_content")["content"]
    data = sound["data"] if talk.revision >= "2025-03-26" else sound["resource"]["blob"]
    with wave.open(io.BytesIO(base64.b64decode(data))) as played:
        assert played.getnframes() == 80


@ways()
def test_a_link_is_text_in_older_revisions(talk):
    (link,) = talk.call("test_resource_link")["content"]
    assert link["type"] == ("resource_link" if talk.revision >= "2025-06-18" else "text")
    assert "test://static-text" in link.get("uri", link.get("text"))


@ways()
def test_a_structured_result_is_also_text(talk):
    total = talk.call("test_structured_result", a=20.0, b=22)
    assert json.loads(text(total)) == {"total": 42}
    expected = {"total": 42} if talk.revision >= "2025-06-18" else None
    assert total.get("structuredContent") == expected


@ways()
def test_only_the_modern_era_has_structured_content_that_is_no_object(talk):
    result = talk.call("numbers")
    if talk.modern:
        assert result["structuredContent"] == [1, 2]
    else:
        assert result == {"content": [{"type": "text", "text": "[1,2]"}]}


@ways()
@pytest.mark.parametrize(
    ("name", "arguments", "named"),
    [
        ("test_structured_result", {"a": True}, "`a`"),
        ("order", {"size": "x" * 10_000}, "`size`"),
        ("json_schema_2020_12_tool", {"contactMethod": "phone", "email": "a@b"}, '"phone"'),
    ],
)
def test_bad_arguments_are_refused_as_the_revision_says(talk, name, arguments, named):
    (response,) = talk.exchange("tools/call", {"name": name, "arguments": arguments})
    if talk.revision >= "2025-11-25":
        assert response["result"]["isError"] is True
        said = text(response["result"])
    else:
        assert response["error"]["code"] == -32602
        said = response["error"]["message"]
    assert named in said
    assert len(said) < 500


@ways(since=MODERN)
def test_schemas_have_a_ref_only_for_a_recursive_type(talk):
    tools = listed(talk)
    size = tools["order"]["inputSchema"]["properties"]["size"]
    assert size == {"type": "string", "enum": ["large", "small"]}
    place = tools["locate"]["inputSchema"]["properties"]["place"]
    assert place["properties"]["note"] == {"type": "string", "x-mcp-header": "Note"}
    assert [name for name in ("order", "locate", "grow") if "$ref" in str(tools[name])] == ["grow"]


@ways(since=MODERN)
def test_a_recursive_result_fits_its_schema(talk):
    schema = listed(talk)["grow"]["outputSchema"]
    jsonschema.validate(talk.call("grow", tree={"children": [{}]})["structuredContent"], schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"children": [{"children": [1]}]}, schema)


@ways(since=MODERN)
def test_a_call_cannot_change_a_default(talk):
    for _ in range(2):
        ordered = talk.call("order", size="small")["structuredContent"]
        assert ordered == {"size": "small", "tags": ["new", "slow"]}


@ways(since="2025-11-25")
def test_a_tool_that_crashes_gives_an_error_without_its_text(talk):
    result = talk.call("crash", secret="hunter2")
    assert result["isError"] is True
    assert "RuntimeError" in text(result)
    assert "hunter2" not in text(result)
