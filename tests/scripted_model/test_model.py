"""The scripted model, spoken to over a socket in each API."""

import asyncio
import json

import aiohttp
import pytest

from mcp_spar.scripted_model import responses
from mcp_spar.scripted_model.parts import OfferedTool, Part, ToolCall
from mcp_spar.scripted_model.server import ScriptedModel

SCHEMA = {"type": "object"}
FUNCTION = {"name": "look", "description": "Looks.", "parameters": SCHEMA}
PICTURE = "data:image/png;base64,QUJD"
REQUESTS = {
    "/v1/responses": {
        "stream": True,
        "tools": [{"type": "function", **FUNCTION}],
        "input": [
            {"type": "message", "role": "user", "content": [{"text": "Go."}]},
            {"type": "function_call", "call_id": "c1"},
            {
                "type": "function_call_output",
                "call_id": "c1",
                "output": [{"text": "Seen."}, {"type": "input_image", "image_url": PICTURE}],
            },
        ],
    },
    "/v1/chat/completions": {
        "stream": True,
        "tools": [{"type": "function", "function": FUNCTION}],
        "messages": [
            {"role": "user", "content": "Go."},
            {"role": "assistant"},
            {
                "role": "tool",
                "tool_call_id": "c1",
                "content": [{"text": "Seen."}, {"image_url": {"url": PICTURE}}],
            },
        ],
    },
    "/v1/messages?beta=true": {
        "stream": True,
        "tools": [{"name": "look", "description": "Looks.", "input_schema": SCHEMA}],
        "messages": [
            {"role": "user", "content": "Go."},
            {"role": "assistant", "content": []},
            {
                "role": "user",
                "content": [
                    {
                        "type": "tool_result",
                        "tool_use_id": "c1",
                        "is_error": True,
                        "content": [
                            {"text": "Seen."},
                            {"source": {"media_type": "image/png", "data": "QUJD"}},
                        ],
                    }
                ],
            },
        ],
    },
    "/v1beta/models/m:streamGenerateContent?alt=sse": {
        "tools": [{"functionDeclarations": [FUNCTION]}],
        "contents": [
            {"role": "user", "parts": [{"text": "Go."}]},
            {"role": "model", "parts": []},
            {
                "role": "user",
                "parts": [
                    {
                        "functionResponse": {
                            "id": "c1",
                            "response": {"error": "Seen."},
                            "parts": [{"inlineData": {"mimeType": "image/png", "data": "QUJD"}}],
                        }
                    }
                ],
            },
        ],
    },
}


@pytest.fixture
async def model():
    async with ScriptedModel() as running:
        yield running


async def post(model, path, **content):
    async with aiohttp.ClientSession() as http, http.post(model.url + path, **content) as reply:
        return reply.status, await reply.text()


@pytest.mark.parametrize("path", REQUESTS)
async def test_a_request_is_read_and_held_until_the_script_answers(model, path):
    posting = asyncio.create_task(post(model, path, json=REQUESTS[path]))
    request = await model.requests.get()

    has_flag = "messages" in path or "Generate" in path
    field = "parameters" if "Generate" in path else None
    strict = None if "responses" in path else False
    assert request.told.tools == [OfferedTool("look", "Looks.", SCHEMA, None, strict, field)]
    assert request.told.parts[0] == Part("Go.")
    assert request.told.fresh == [
        Part("Seen.\n[image attached: image/png] QUJD", "c1", has_flag, (("image/png", "QUJD"),))
    ]
    assert not posting.done()

    first, second = request.call(ToolCall("look", {"at": "sky"}), ToolCall("look", {"at": "sea"}))
    status, stream = await posting
    assert status == 200
    assert first.id != second.id
    assert stream.index(first.id) < stream.index(second.id)
    assert stream.index("sky") < stream.index("sea")


@pytest.mark.parametrize("path", REQUESTS)
async def test_a_request_without_tools_never_reaches_the_script(model, path):
    status, stream = await post(model, path, json={**REQUESTS[path], "tools": []})
    assert (status, "Done." in stream, model.requests.empty()) == (200, True, True)


def test_a_namespaces_description_is_new_only_in_the_first_request():
    tools = [{"type": "namespace", "name": "n", "description": "Be brief.", "tools": [FUNCTION]}]
    later = responses.read({**REQUESTS["/v1/responses"], "tools": tools})
    assert responses.read({"tools": tools}).fresh == [Part("n: Be brief.")]
    assert [part.answers for part in later.fresh] == ["c1"]


def test_strict_left_out_is_not_strict_false():
    said = ({}, {"strict": None}, {"strict": False}, {"strict": True})
    told = responses.read({"tools": [{"type": "function", **FUNCTION, **more} for more in said]})
    assert [tool.strict for tool in told.tools] == [None, None, False, True]


async def test_a_request_that_does_not_stream_gets_one_document(model):
    _, text = await post(model, "/v1/chat/completions", json={"messages": []})
    assert json.loads(text)["choices"][0]["message"]["content"] == "Done."


async def test_winding_up_answers_a_held_request(model):
    posting = asyncio.create_task(post(model, "/v1/responses", json=REQUESTS["/v1/responses"]))
    await model.requests.get()
    model.wind_up("Goodbye.")
    assert "Goodbye." in (await posting)[1]


@pytest.mark.parametrize(
    ("path", "data", "status"),
    [("/v1/responses", "{", 400), ("/v1/messages", "[]", 400), ("/v1/other", "{}", 404)],
)
async def test_anything_else_is_refused(model, path, data, status):
    assert (await post(model, path, data=data))[0] == status
