import pytest

from mcp_spar.protocol.tool_result import form_problem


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
