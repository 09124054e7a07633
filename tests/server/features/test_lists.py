"""Lists and their pages, in each revision and on each transport."""

import pytest

from tests.support.features import listed, ways


@ways()
@pytest.mark.parametrize(
    ("method", "key", "name"),
    [
        ("tools/list", "tools", "test_simple_text"),
        ("tools/list", "tools", "ask_twice"),
        ("prompts/list", "prompts", "trip"),
        ("resources/list", "resources", "static_binary"),
        ("resources/templates/list", "resourceTemplates", "file"),
    ],
)
def test_a_list_comes_in_pages(talk, method, key, name):
    assert name in listed(talk, method, key)


@ways()
def test_a_tool_has_only_the_fields_of_the_revision(talk):
    fields = listed(talk)["test_structured_result"]
    newer = {"outputSchema", "title"}
    assert fields.keys() & newer == (newer if talk.revision >= "2025-06-18" else set())
    assert "readOnlyHint" in fields["annotations"]


@ways()
def test_a_bad_cursor_is_refused(talk):
    for cursor in ("nonsense", "", 3):
        assert talk.error("tools/list", {"cursor": cursor})["code"] == -32602


@ways()
def test_cache_hints_are_for_the_modern_era(talk):
    results = [
        talk.result("tools/list"),
        talk.result("resources/read", {"uri": "test://static-text"}),
        talk.result("resources/read", {"uri": "own://files/a"}),
        talk.call("test_simple_text"),
    ]
    hints = [(result.get("ttlMs"), result.get("cacheScope")) for result in results]
    modern = [(0, "public"), (60_000, "public"), (1500, "private"), (None, None)]
    assert hints == (modern if talk.modern else [(None, None)] * 4)
