"""Helpers for the tests in tests/server/features, which use the `talk` fixture."""

import pytest

from tests.support.peers import LEGACY, MODERN

PAGE = 3
WAYS = [(t, r) for t in ("stdio", "http") for r in (MODERN, *LEGACY)] + [("sse", "2024-11-05")]


def ways(since="2024", before="9999"):
    """Runs the test on each transport, in each revision of this range."""
    chosen = [way for way in WAYS if since <= way[1] < before]
    return pytest.mark.parametrize("talk", chosen, indirect=True, ids="-".join)


def text(result):
    return result["content"][0]["text"]


def listed(talk, method="tools/list", key="tools"):
    pages = [talk.result(method)]
    while "nextCursor" in pages[-1]:
        pages.append(talk.result(method, {"cursor": pages[-1]["nextCursor"]}))
    assert all(len(page[key]) == PAGE for page in pages[:-1])
    items = [item for page in pages for item in page[key]]
    assert len({item["name"] for item in items}) == len(items)
    return {item["name"]: item for item in items}
