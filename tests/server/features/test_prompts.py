"""Prompts and completion, in each revision and on each transport."""

from tests.support.features import ways

TEMPLATE = {"type": "ref/resource", "uri": "test://template/{id}/data"}
TRIP = {"type": "ref/prompt", "name": "trip"}


def complete(talk, reference, name, value, **more):
    params = {"ref": reference, "argument": {"name": name, "value": value}, **more}
    return talk.result("completion/complete", params)["completion"]


@ways()
def test_a_prompt_converts_its_arguments(talk):
    arguments = {"country": "Peru", "town": "Lima", "days": "4"}
    messages = talk.result("prompts/get", {"name": "trip", "arguments": arguments})["messages"]
    said = [(message["role"], message["content"]["text"]) for message in messages]
    assert said == [("user", "5 days in Lima, Peru"), ("assistant", "Gladly.")]


@ways()
def test_missing_arguments_and_an_unknown_prompt_are_refused(talk):
    for name in ("trip", "no_such_prompt"):
        assert talk.error("prompts/get", {"name": name})["code"] == -32602


@ways()
def test_completion_is_declared_where_the_revision_has_the_capability(talk):
    assert ("completions" in talk.opening["capabilities"]) == (talk.revision >= "2025-03-26")


@ways()
def test_completions_are_filtered_by_prefix(talk):
    assert complete(talk, TEMPLATE, "id", "12")["values"] == ["123", "124"]
    assert complete(talk, TRIP, "country", "")["values"] == []


@ways()
def test_completions_use_the_chosen_arguments_and_stop_at_a_hundred(talk):
    many = complete(talk, TRIP, "town", "L", context={"arguments": {"country": "Peru"}})
    assert (many["values"][0], len(many["values"])) == ("Peru-L0", 100)
    assert (many["total"], many["hasMore"]) == (150, True)


@ways()
def test_an_unknown_kind_of_reference_is_refused(talk):
    odd = {"ref": {**TEMPLATE, "type": "ref/tool"}, "argument": {"name": "id", "value": ""}}
    assert talk.error("completion/complete", odd)["code"] == -32602
