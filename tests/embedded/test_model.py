"""`mcp_spar.model` and `spar.model`, spoken to as an agent would."""

import json
import os
import subprocess
from urllib.request import Request, urlopen

import pytest

import mcp_spar
from tests.support.command import SPAR

OPENING = {"role": "user", "content": "Go."}


def ask(url, messages, *tools, **more):
    offers = [
        {"function": {"name": t, "description": "Does it."}} if isinstance(t, str) else t
        for t in tools
    ]
    body = json.dumps({"messages": messages, "tools": offers, **more}).encode()
    with urlopen(
        Request(f"{url}/v1/chat/completions", body, {"Authorization": "Bearer mine"})
    ) as r:
        return json.load(r)["choices"][0]["message"]


def run_agent(url, *tools):
    """Answers each call with its name and arguments. Returns the model's last words."""
    messages = [OPENING]
    while calls := (message := ask(url, messages, *tools)).get("tool_calls"):
        messages.append(message)
        for call in calls:
            told = "{name} got {arguments}".format(**call["function"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": told})
    return message["content"]


def test_it_makes_each_call_in_turn_and_keeps_what_it_was_told():
    with mcp_spar.model("read", [("save", {"n": 1}), ("save", {"n": 2})], reply="Bye.") as model:
        assert run_agent(model.url, "read", "save") == "Bye."
    assert model.told("save") == ['save got {"n":1}', 'save got {"n":2}']
    assert model.told()[0] == "read got {}"
    assert model.offered()["save"].description == "Does it."
    assert model.prompt() == "Go."
    model.verify()


@pytest.mark.parametrize("offered", ["fx_notes_save", "mcp__a__notes.save", "a-notes_save"])
def test_a_tool_is_found_under_any_prefix(offered):
    with mcp_spar.model("notes.save") as model:
        run_agent(model.url, "keynotes_save", offered)
    assert model.told("notes.save") == [f"{offered} got {{}}"]


@pytest.mark.parametrize(
    ("tools", "said"),
    [
        (["read", "sav"], "save was not offered. Tools on offer: read, sav."),
        (["a_save", "b_save"], "save could be any of a_save, b_save"),
        ([], "Tools on offer: none."),
    ],
)
def test_a_call_that_was_never_made_is_explained(tools, said):
    with mcp_spar.model("save") as model:
        run_agent(model.url, *tools)
    with pytest.raises(AssertionError) as raised:
        model.verify()
    assert said in str(raised.value)


def test_a_request_on_the_side_does_not_use_up_the_script():
    with mcp_spar.model("read") as model:
        call = ask(model.url, [OPENING], "read")
        assert ask(model.url, [{"role": "user", "content": "A title?"}])["content"] == "Done."
        result = {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": "Read."}
        ask(model.url, [OPENING, call, result], "read")
    assert model.told() == ["Read."]


def test_a_result_added_to_the_users_text_is_recorded():
    with mcp_spar.model("read") as model:
        ask(model.url, [OPENING], "read")
        ask(model.url, [{"role": "user", "content": "Go.\nError: no."}], "read")
    assert model.told() == ["Error: no."]


def test_it_ends_a_run_in_the_form_that_the_agent_demands():
    schema = {"properties": {"answer": {"type": "string"}}, "required": ["answer"]}
    with mcp_spar.model() as model:
        form = {"type": "json_schema", "json_schema": {"schema": schema}}
        text = ask(model.url, [OPENING], response_format=form)
        call = ask(model.url, [], {"function": {"name": "final_answer", "parameters": schema}})
    assert text["content"] == call["tool_calls"][0]["function"]["arguments"] == '{"answer":"Done."}'


@pytest.mark.parametrize("call", [5, "", ("a", "{}"), ("a", {"x": object()}), []])
def test_a_malformed_call_is_refused(call):
    with pytest.raises(mcp_spar.InputError):
        mcp_spar.model(call)


@pytest.mark.parametrize(
    ("value", "named"), [({1, 2}, "type set"), ([b"x"], "type bytes"), (float("nan"), "float")]
)
def test_an_argument_that_json_cannot_hold_is_refused_and_not_changed(value, named):
    with pytest.raises(mcp_spar.InputError, match=f"arguments for save are not JSON: .*{named}"):
        mcp_spar.model(("save", {"tags": value}))


def test_asking_about_a_tool_outside_the_script_names_the_nearest():
    with mcp_spar.model("save") as model, pytest.raises(mcp_spar.InputError, match="'save'"):
        model.told("sav")


def test_the_fixture_replaces_real_keys_until_it_closes(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "real")
    monkeypatch.setenv("GROQ_API_KEY", "real")
    before, fixture = dict(os.environ), mcp_spar.Spar()
    model = fixture.model()
    during = dict(os.environ)
    fixture.close()
    assert during["OPENAI_BASE_URL"] == f"{model.url}/v1"
    assert "real" not in (during["OPENAI_API_KEY"], during["GROQ_API_KEY"])
    assert dict(os.environ) == before


def test_the_command_plays_its_script_for_each_conversation():
    command, pipe = [*SPAR, "model", "--call", 'save={"n": 1}'], subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert [run_agent(url, "save"), run_agent(url, "save")] == ["Done.", "Done."]
        finally:
            process.terminate()
        assert process.stderr.read().count('told of save: save got {"n":1}') == 2
