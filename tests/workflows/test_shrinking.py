"""Shrinking keeps what a finding needs, and does not slip into another finding."""

from mcp_spar.workflows.repro.literals import literal
from mcp_spar.workflows.repro.shrinking import Shrinker


def tool(number, **odd):
    properties = {"id": {"type": "integer", "minimum": 1}, "kind": {"type": "string", **odd}}
    schema = {"type": "object", "properties": properties, "required": ["id"]}
    return {"name": f"tool_{number}", "description": "Does it.", "inputSchema": schema}


async def test_a_hundred_tools_come_down_to_the_offending_keyword():
    tools = [tool(n, **({"not": {}} if n == 61 else {})) for n in range(100)]

    async def still_shows(scenario):
        return "'not'" in str(scenario["tools"])

    shrinker = Shrinker({"tools": tools, "steps": [{"call": "tool_3"}, {"wait": 1}]}, still_shows)
    schema = {"type": "object", "properties": {"kind": {"not": {}}}}
    assert await shrinker.shrink() == {
        "tools": [{"name": "tool_61", "inputSchema": schema}],
        "steps": [{"list": "tools"}],
    }
    assert shrinker.tries < 50


async def test_a_definition_stays_while_a_reference_needs_it():
    schema = {"type": "object", "properties": {"to": {"$ref": "#/$defs/A"}}, "$defs": {"A": {}}}

    async def still_shows(scenario):
        return "$ref" in str(scenario)

    shrunk = await Shrinker({"tools": [{"name": "t", "inputSchema": schema}]}, still_shows).shrink()
    assert shrunk["tools"][0]["inputSchema"] == schema


def test_a_literal_is_short_and_means_the_same():
    value = {"text": "Filler text. " * 9000 + "é\n", "steps": [("hang",), ("write", b"\xff" * 900)]}
    source = literal(value)
    assert eval(source) == value
    assert len(source) < 200
