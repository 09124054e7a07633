"""A few documents, and `search` and `fetch` in the shape that ChatGPT connectors expect."""

import re

from msgspec import Struct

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


def _document(id: str, title: str, page: str, text: str) -> Document:
    return Document(id, title, text, spec_url(page), {"source": "mcp-spar"})


_ALL = (
    _document(
        "eras",
        "The two eras of MCP",
        "basic/versioning",
        "A legacy client opens a session with the initialize handshake. A modern client is "
        "stateless: it may call server/discover, and it sends its protocol version and "
        "capabilities with every request.",
    ),
    _document(
        "handles",
        "State handles",
        "server/tools#stateful-tools",
        "A server that needs state across tool calls returns an explicit handle from one tool "
        "and takes it as an argument of the next. The model carries the handle.",
    ),
    _document(
        "input",
        "Asking the user for input",
        "basic/patterns/mrtr",
        "A modern MCP server answers input_required, and the client retries with "
        "inputResponses. A legacy server sends an elicitation request with a form.",
    ),
    _document(
        "headers",
        "HTTP headers",
        "basic/transports/streamable-http",
        "On the Streamable HTTP transport, Mcp-Method and Mcp-Name mirror the request body, so "
        "that a gateway can route it. A tool adds a header of its own with x-mcp-header.",
    ),
    _document(
        "sign-in",
        "Authorization with OAuth",
        "basic/authorization",
        "A protected MCP server answers 401 and names its metadata. The client signs in with "
        "PKCE, sends a bearer token with each request, and refreshes it when it expires.",
    ),
    _document(
        "probe",
        "What the probe tests",
        "server",
        "The probe offers tools, resources and prompts, and records which of them a client "
        "uses. Its capability report comes from that trace. Try search, then fetch.",
    ),
)
DOCUMENTS = {document.id: document for document in _ALL}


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
