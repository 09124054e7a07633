"""Estimates what a server costs in a model's context, with no tokenizer and no network.

Text is split as byte-pair tokenizers split it before they merge: into words, groups of up to three
digits, runs of signs and runs of white space. Most pieces are one token, and a long one is more.
`tests/interop/test_check_tokens.py` holds the estimate to the o200k_base tokenizer.
"""

import re

from mcp_spar.clients.answer import Answer
from mcp_spar.mcp_client.display import json_text
from mcp_spar.mcp_client.first_contact import ServerFacts
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.records.baseline import TokenCost

_PIECE = re.compile(
    r"(?P<word>[ -/:-@\[-`{-~]?(?:[A-Z]*[a-z]+|[A-Z]+))|\d{1,3}"
    r"|(?P<signs> ?[!-/:-@\[-`{-~]+\n*)|(?P<other> ?[^\x00-\x7f]+)|\s+"
)
# The size of piece that is nearly always one token, and the tokens for each further character.
_COSTS = {"word": (7, 0.12), "signs": (3, 0.4)}
# Scripts from here on are ideographs, syllables and emoji, which merge far less than letters do.
_WIDE = "\u2000"


def estimate(text: str) -> int:
    total = 0.0
    for piece in _PIECE.finditer(text):
        if piece.lastgroup == "other":
            total += max(1, sum(0.65 if sign >= _WIDE else 0.2 for sign in piece[0]))
        else:
            free, each = _COSTS.get(piece.lastgroup or "", (0, 0))
            total += 1 + each * max(0, len(piece[0]) - free)
    return round(total)


def definition_text(offer: Json) -> str:
    """A tool as the model's request has it: in JSON, or in prose with a TypeScript declaration."""
    name, description, schema = (offer.get(key) or "" for key in ("name", "description", "schema"))
    if isinstance(schema, str):
        return f"{name}\n{description}\n{schema}"
    return json_text({"name": name, "description": description, "parameters": schema})


def cost_of(listing: Answer) -> TokenCost | None:
    """None for a client that has no model."""
    if listing.context is None:
        return None
    offered = listing.offered or {}
    by_tool = {name: estimate(definition_text(offer)) for name, offer in offered.items()}
    prose = estimate(listing.context.text)
    at_once = sum(by_tool.get(name, 0) for name in listing.context.at_once)
    return TokenCost(prose + at_once, prose + sum(by_tool.values()), by_tool)


def cost_as_written(server: ServerFacts) -> TokenCost:
    """The cost in a host that changes nothing."""
    by_tool = {
        name: estimate(definition_text({**tool, "schema": tool.get("inputSchema")}))
        for name, tool in server.tools.items()
    }
    whole = estimate(server.instructions) + sum(by_tool.values())
    return TokenCost(whole, whole, by_tool)
