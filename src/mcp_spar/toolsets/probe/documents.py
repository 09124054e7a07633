"""A few documents, and `search` and `fetch` in the shape that ChatGPT connectors expect."""

import os
import re
import tomllib

from msgspec import Struct

from mcp_spar.base.files import read_text
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.toolsets.content import ToolError


class Hit(Struct, frozen=True):
    id: str
    title: str
    url: str


class Hits(Struct, frozen=True):
    results: list[Hit]


class Document(Struct, frozen=True):
    id: str
    title: str
    text: str
    url: str
    metadata: dict[str, str]


_SOURCE = tomllib.loads(read_text(os.path.join(os.path.dirname(__file__), "documents.toml")))
DOCUMENTS = {
    id: Document(id, each["title"], each["text"], spec_url(each["page"]), {"source": "mcp-spar"})
    for id, each in _SOURCE.items()
}


def search(query: str) -> Hits:
    """Searches a few documents about MCP by keyword. Pass a result's id to fetch."""
    wanted = set(_words(query))

    def score(document: Document) -> int:
        words = _words(f"{document.id} {document.title}") * 3 + _words(document.text)
        return sum(word in wanted for word in words)

    found = sorted(filter(score, DOCUMENTS.values()), key=score, reverse=True)
    return Hits([Hit(document.id, document.title, document.url) for document in found])


def fetch(id: str) -> Document:
    """Returns the whole document with an id that search gave."""
    if id not in DOCUMENTS:
        raise ToolError("No document has this id. Use the id of a search result.")
    return DOCUMENTS[id]


def _words(text: str) -> list[str]:
    return [word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", text.casefold())]
