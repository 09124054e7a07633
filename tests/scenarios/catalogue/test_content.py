import base64
import json

import jsonschema

from mcp_spar.scenarios.library import builtin_files
from mcp_spar.scenarios.loader import load_file
from tests.support.catalogue import assert_healthy, over_http

WEATHER = {"city": "Tromso", "forecast": "light snow"}


@over_http(("structured-only", WEATHER), ("empty-content", "absent"), columns="structured")
def test_the_content_is_empty(peer, structured):
    result = peer.call("report").result
    assert (result["content"], result.get("structuredContent", "absent")) == ([], structured)


@over_http("text-and-structured-differ")
def test_the_text_says_more_than_the_structure(peer):
    sent = peer.call("report")
    assert sent.result["structuredContent"] == WEATHER
    assert "road" in sent.text


@over_http("no-content-key")
def test_the_content_key_is_missing(peer):
    result = peer.call("report").result
    assert result.keys() & {"content", "structuredContent"} == {"structuredContent"}


@over_http(
    ("resource-link-block", ["text", "resource_link"]),
    ("several-texts", ["text", "text", "text"]),
    ("unknown-block", ["text", "video"]),
    columns="kinds",
)
def test_the_result_has_these_blocks(peer, kinds):
    assert [block["type"] for block in peer.call("report").result["content"]] == kinds


@over_http(("embedded-resource-block", "text"), ("embedded-blob-block", "blob"), columns="key")
def test_a_resource_is_embedded(peer, key):
    first, second = peer.call("report").result["content"]
    assert (first["type"], second["type"]) == ("text", "resource")
    assert key in second["resource"]


@over_http(
    ("audio-block", ["text", "audio"], b"RIFF"),
    ("image-only", ["image"], b"\x89PNG"),
    columns="kinds magic",
)
def test_a_media_block_holds_a_real_file(peer, kinds, magic):
    content = peer.call("report").result["content"]
    assert [block["type"] for block in content] == kinds
    assert base64.b64decode(content[-1]["data"])[:4] == magic


@over_http(
    ("error-with-output-schema", True, None),
    ("error-with-other-structure", True, {"code": "closed"}),
    ("output-breaks-schema", None, {"total": "many"}),
    columns="is_error structured",
)
def test_the_result_does_not_fit_the_output_schema(peer, is_error, structured):
    assert peer.tools()["report"]["outputSchema"]["required"] == ["total"]
    result = peer.call("report").result
    assert (result.get("isError"), result.get("structuredContent")) == (is_error, structured)


@over_http("tool-error-then-ok")
def test_the_first_call_is_a_tool_error(peer):
    sent = peer.call()
    assert sent.result["isError"] is True
    assert "No greeting" in sent.text
    assert_healthy(peer)


@over_http("invalid-params-error")
def test_the_first_call_is_a_protocol_error(peer):
    assert peer.call().error["code"] == -32602
    assert_healthy(peer)


@over_http("no-result-type")
def test_a_modern_result_has_no_type(peer):
    sent = peer.call()
    assert "resultType" not in sent.result
    assert sent.text == "Hello."


@over_http("long-text")
def test_the_text_is_long_and_its_point_is_at_the_end(peer):
    text = peer.call().text
    assert (len(text), text[-6:]) == (200_000, "Hello.")


LARGE = 7300000000000000457


@over_http("large-integer-result")
def test_both_halves_of_the_result_hold_the_large_integer(peer):
    sent = peer.call("lookup")
    assert (sent.text, sent.result["structuredContent"]) == (f"Order {LARGE}", {"order": LARGE})


@over_http("large-integer-in-json-text")
def test_the_text_is_json_with_the_large_integer(peer):
    assert json.loads(peer.call("lookup").text)["order"] == LARGE


@over_http(("large-integer-argument", "lookup"), ("awkward-arguments", "save"), columns="tool")
def test_the_arguments_of_the_step_fit_the_schema(peer, tool, request):
    (step,) = load_file(builtin_files()[request.node.callspec.id]).steps
    schema = peer.tools()[tool]["inputSchema"]
    jsonschema.validate(step.arguments, schema)
    assert step.arguments.keys() == schema["properties"].keys()


@over_http("awkward-values")
def test_the_text_is_the_structured_content_in_json(peer):
    sent = peer.call("lookup")
    assert json.loads(sent.text) == sent.result["structuredContent"]
    assert sent.result["structuredContent"]["zip"] == "01234"


@over_http("awkward-text")
def test_one_text_comes_twice_around_one_with_escapes(peer):
    first, second, third = (block["text"] for block in peer.call("report").result["content"])
    assert first == third
    assert "\r\n\tcopy('C:\\new" in second


@over_http("long-structured")
def test_the_structured_content_has_many_distinct_rows(peer):
    rows = peer.call("report").result["structuredContent"]["rows"]
    assert len({row["name"] for row in rows}) == 4000


@over_http("long-error-text")
def test_the_long_error_ends_in_its_cause(peer):
    sent = peer.call("report")
    assert (sent.result["isError"], len(sent.text)) == (True, 60_000)
    assert sent.text.endswith("The disk is full.")


@over_http("long-instructions")
def test_the_instructions_are_long(peer):
    assert 5500 < len(peer.rpc("server/discover").result["instructions"]) < 6500
