import base64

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
