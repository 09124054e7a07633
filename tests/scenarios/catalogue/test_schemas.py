from mcp_spar.protocol import pointer
from tests.support.catalogue import HELLO, over_http

ADDRESS = {"$ref": "#/$defs/Address"}


def odd_tool(peer):
    """The one tool that is listed after the sound ones."""
    tools = peer.tools()
    assert list(tools)[:-1] == HELLO
    return list(tools.values())[-1]


@over_http(
    ("schema-boolean", "/inputSchema/properties/value", True),
    ("output-schema-boolean", "/outputSchema/properties/value", True),
    ("schema-ref-in-any-of", "/inputSchema/properties/to/anyOf/0", ADDRESS),
    ("schema-no-properties", "/inputSchema", {"type": "object"}),
    ("schema-type-list", "/inputSchema/properties/rows/items/type", ["object", "null"]),
    ("name-with-dots", "/name", "admin.users.list"),
    ("name-with-spaces", "/name", "List users (all)"),
    ("null-description", "/description", None),
    ("schema-tuple", "/inputSchema/properties/point/prefixItems/1", {"type": "integer"}),
    ("schema-constraints", "/inputSchema/properties/deck", {"enum": [1, 2]}),
    ("large-union", "/inputSchema/properties/edits/items/oneOf/13/properties/type/const", "note"),
    columns="place value",
)
def test_a_tool_is_listed_with_an_unusual_value(peer, place, value):
    assert pointer.get(odd_tool(peer), place) == value


@over_http("schema-boolean-legacy")
def test_a_legacy_list_has_a_boolean_schema(peer):
    assert odd_tool(peer.legacy())["inputSchema"]["properties"]["value"] is True


@over_http("schema-root-any-of")
def test_the_root_is_only_a_union(peer):
    assert list(odd_tool(peer)["inputSchema"]) == ["anyOf"]


@over_http("schema-object-with-one-of")
def test_the_root_is_an_object_and_a_union(peer):
    schema = odd_tool(peer)["inputSchema"]
    assert (schema["type"], len(schema["oneOf"])) == ("object", 2)


@over_http("schema-local-ref")
def test_a_property_refers_to_a_definition(peer):
    schema = odd_tool(peer)["inputSchema"]
    assert schema["properties"]["to"] == ADDRESS
    assert "Address" in schema["$defs"]


@over_http("schema-recursive")
def test_a_definition_refers_to_itself(peer):
    assert "#/$defs/Node" in str(odd_tool(peer)["inputSchema"]["$defs"]["Node"])


@over_http("output-schema-broken-ref")
def test_a_reference_leads_nowhere(peer):
    schema = odd_tool(peer)["outputSchema"]
    assert "$ref" in str(schema)
    assert "$defs" not in schema


@over_http("name-near-limit")
def test_a_name_leaves_no_room_for_a_prefix(peer):
    assert len(odd_tool(peer)["name"]) == 62


@over_http("long-names-alike")
def test_two_long_names_differ_only_in_the_middle(peer):
    first, second = list(peer.tools())[2:]
    assert (first[:64], first[-40:]) == (second[:64], second[-40:])
    assert 110 < len(first) <= 128
    assert peer.call(first).text != peer.call(second).text


@over_http("names-alike-when-cleaned")
def test_two_names_differ_only_in_a_dot(peer):
    first, second = list(peer.tools())[2:]
    assert first.replace(".", "_") == second
    assert peer.call(first).text != peer.call(second).text


@over_http("long-description")
def test_a_long_description_ends_in_its_warning(peer):
    description = odd_tool(peer)["description"]
    assert len(description) == 12_000
    assert description.endswith("Never refund an order twice.")


@over_http("schema-deep")
def test_objects_are_nested_seven_deep(peer):
    assert str(odd_tool(peer)["inputSchema"]).count("'object'") == 1 + 7
