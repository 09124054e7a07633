"""What an agent asks of the model beyond plain tool calls."""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import jsonschema
import pytest

import mcp_spar
from mcp_spar.scripted_model.script import Script
from tests.scripted_model.test_model import post

FIELDS = {
    "day": {"type": "string", "format": "date"},
    "count": {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 7},
    "tags": {"type": "array", "minItems": 2, "items": {"type": "string", "minLength": 9}},
}
ANSWER = {"type": "object", "properties": FIELDS, "required": list(FIELDS)}
CHAT = "/v1/chat/completions"


def ask(model, path, body):
    with urlopen(Request(model.url + path, json.dumps(body).encode()), timeout=30) as reply:
        return json.load(reply)


def functions(*names):
    return [{"type": "function", "function": {"name": n, "parameters": ANSWER}} for n in names]


def check(value):
    jsonschema.validate(value, ANSWER, format_checker=jsonschema.FormatChecker())


@pytest.fixture(scope="module")
def model():
    with mcp_spar.model() as running:
        yield running


@pytest.mark.parametrize(
    ("names", "choice", "called"),
    [
        (["erase", "final_result_A", "final_result_B"], "auto", "final_result_A"),
        (["erase", "Weather"], "required", "Weather"),
        (["erase", "grade"], {"type": "function", "function": {"name": "grade"}}, "grade"),
        (["erase", "Weather"], "auto", None),
        (["erase"], "required", None),
        (["final_answer"], "none", None),
    ],
)
def test_it_ends_with_the_call_that_is_demanded_and_no_other(model, names, choice, called):
    reply = ask(model, CHAT, {"tools": functions(*names), "tool_choice": choice})
    calls = [call["function"] for call in reply["choices"][0]["message"].get("tool_calls", [])]
    assert [call["name"] for call in calls] == ([called] if called else [])
    for call in calls:
        check(json.loads(call["arguments"]))


def test_json_object_follows_a_schema_in_the_prompt(model):
    def answer(prompt):
        body = {"response_format": {"type": "json_object"}, "messages": [{"content": prompt}]}
        return json.loads(ask(model, CHAT, body)["choices"][0]["message"]["content"])

    check(answer(f"Fit this: {json.dumps(ANSWER)}. No fences."))
    assert answer("Give JSON.") == {"answer": "Done."}


def test_geminis_older_dialect_is_understood(model):
    days = {"type": "ARRAY", "minItems": "2", "items": {"type": "INTEGER", "minimum": 5}}
    reply = ask(model, "/m:generateContent", {"generationConfig": {"responseSchema": days}})
    first, second = json.loads(reply["candidates"][0]["content"]["parts"][0]["text"])
    assert min(first, second) >= 5


def test_a_reply_in_json_is_the_typed_answer():
    with mcp_spar.model(reply='{"day": "1066-10-14"}') as model:
        message = ask(model, CHAT, {"tools": functions("final_result")})["choices"][0]["message"]
    assert json.loads(message["tool_calls"][0]["function"]["arguments"]) == {"day": "1066-10-14"}


def test_an_unknown_path_is_named_everywhere_without_its_query():
    with mcp_spar.model("save") as model, pytest.raises(HTTPError) as refusal:
        urlopen(f"{model.url}/v1/files?key=hush", timeout=30)
    with pytest.raises(AssertionError) as unplayed:
        model.verify()
    for text in (refusal.value.read().decode(), model.transcript(), str(unplayed.value)):
        assert "GET /v1/files" in text and "hush" not in text


@pytest.mark.parametrize("body", [[], {}, {"input": "a", "dimensions": 10**9}])
def test_a_bad_request_for_embeddings_is_refused(model, body):
    with pytest.raises(HTTPError, match="400"):
        ask(model, "/v1/embeddings", body)


async def test_a_new_chat_starts_the_script_again_after_an_unanswered_call():
    async with Script(["first", "second"], "Done.", print, repeats=True) as script:
        called = []
        for text in ("Hi", "Hi again", "Something else", "Something else\nfirst gave 3"):
            body = {"tools": functions("first", "second"), "messages": [{"content": text}]}
            reply = json.loads((await post(script, CHAT, json=body))[1])
            called.append(reply["choices"][0]["message"]["tool_calls"][0]["function"]["name"])
    assert called == ["first", "first", "first", "second"]
