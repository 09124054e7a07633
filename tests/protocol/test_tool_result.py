import pytest

from mcp_spar.protocol.tool_result import base64_problem, form_problem


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "no `content` list"),
        ([None, 5], "`content[0]` is not an object"),
        ([{"type": "text", "text": ""}, {"type": "video"}], "`type` of `content[1]`"),
        ([{"type": "text", "text": 5}], "`content[0].text`"),
        ([{"type": "image", "data": "AA=="}], "`content[0].mimeType`"),
        ([{"type": "resource", "resource": {"uri": "a:b"}}], "`content[0].resource.text`"),
    ],
)
def test_a_broken_block_is_named(content, problem):
    assert problem in form_problem({"content": content})


def test_a_blob_needs_no_text():
    block = {"type": "resource", "resource": {"uri": "a:b", "blob": "AA=="}}
    assert form_problem({"content": [block]}) is None


@pytest.mark.parametrize("data", ["data:image/png;base64,AA==", "b'AA=='", "A-_A", "AAAAA", "AA="])
def test_binary_data_must_be_base64(data):
    blocks = [{"type": "text", "text": data}, {"type": "image", "data": data}]
    assert base64_problem({"content": blocks}) == "`content[1].data` is not plain base64"
    blob = {"type": "resource", "resource": {"blob": data}}
    assert "`content[0].resource.blob`" in base64_problem({"content": [blob]})


@pytest.mark.parametrize("data", ["", "AA==", "AAA=", "AA", "AA+/\nAA==\n"])
def test_base64_may_be_wrapped_or_unpadded(data):
    assert base64_problem({"content": [{"type": "audio", "data": data}]}) is None
