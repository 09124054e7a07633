"""Finds the server, and each of its tools, in what a host tells its model.

Hosts prefix, sanitise, shorten and merge tool names, each in its own way and differently in each
version. So no host's rule is copied here: an offer is matched to the listed tool most like it.
"""

import difflib
import re
from collections.abc import Iterable, Mapping

from mcp_spar.scripted_model.parts import OfferedTool, Part

# Short, since hosts count it against the length of a tool's name.
SERVER = "fx"

_MENTION = re.compile(rf"(?<![A-Za-z0-9+/]){SERVER}(?![A-Za-z0-9+/])")
_PREFIX = re.compile(rf"(?:mcp_+)?{SERVER}[_-]")
_MOST_COMPARISONS = 40_000
_DESCRIPTION_CHARACTERS = 200
_SHORTEST_INSTRUCTION = 8
_MARGIN = 300
_LINE_START = 80


def mentions_server(text: str) -> bool:
    return _MENTION.search(text) is not None


def is_server_tool(tool: OfferedTool) -> bool:
    return tool.namespace == f"mcp__{SERVER}" or _PREFIX.match(tool.name) is not None


def full_name(tool: OfferedTool) -> str:
    return f"{tool.namespace}.{tool.name}" if tool.namespace else tool.name


def match_offers(
    offers: Iterable[OfferedTool], listed: Mapping[str, str]
) -> dict[str, OfferedTool]:
    """The offer for each tool, by the server's name for it. `listed` gives their descriptions."""
    matched, left = {}, []
    for offer in offers:
        name = _bare_name(offer)
        if name in listed and name not in matched and _describes(offer, listed[name]):
            matched[name] = offer
        else:
            left.append(offer)
    names = [name for name in listed if name not in matched]
    pairs = ((offer, name) for offer in left for name in names)
    scores = [
        (_likeness(offer, name, listed[name]), name, offer)
        for (offer, name), _ in zip(pairs, range(_MOST_COMPARISONS), strict=False)
    ]
    for score, name, offer in sorted(scores, key=lambda entry: -entry[0]):
        if score >= 0.5 and name not in matched and offer in left:
            matched[name] = offer
            left.remove(offer)
    for offer in left:
        matched.setdefault(_bare_name(offer), offer)
    return matched


def about_server(parts: Iterable[Part], instructions: str) -> list[str]:
    """The paragraphs that name the server or quote its instructions."""
    lines = [line.strip() for line in instructions.splitlines()]
    quotes = _quotes(instructions)
    found = []
    for part in parts:
        if part.answers is None and not part.has_media:
            for paragraph in part.text.split("\n\n"):
                is_quote = paragraph.strip() in lines or any(q in paragraph for q in quotes)
                if paragraph.strip() and (is_quote or mentions_server(paragraph)):
                    found.append(paragraph.strip())
    return list(dict.fromkeys(found))


def around_instructions(parts: Iterable[Part], instructions: str) -> list[str]:
    """Each text that quotes the instructions, from just before them to well past their end.

    The margins keep any notice of a cut, and leave out the rest of the host's own prompt.
    """
    if not instructions.strip():
        return []
    quotes = _quotes(instructions) or [instructions.strip()]
    found = []
    for part in parts:
        if part.answers is None and not part.has_media:
            if (start := next((i for q in quotes if (i := part.text.find(q)) >= 0), -1)) >= 0:
                end = start + 2 * len(instructions) + _MARGIN
                found.append(part.text[max(0, start - _MARGIN) : end])
    return list(dict.fromkeys(found))


def lines_about_server(parts: Iterable[Part], instructions: str) -> str:
    """The lines that name the server or are lines of its instructions."""
    own = {line.strip()[:_LINE_START] for line in instructions.splitlines()} - {""}
    lines = (line for part in parts if part.answers is None for line in part.text.splitlines())
    return "\n".join(n for n in lines if n.strip()[:_LINE_START] in own or mentions_server(n))


def _quotes(instructions: str) -> list[str]:
    lines = map(str.strip, instructions.splitlines())
    return [line[:_LINE_START] for line in lines if len(line) >= _SHORTEST_INSTRUCTION]


def _bare_name(offer: OfferedTool) -> str:
    if offer.namespace:
        return offer.name
    return re.sub(rf"^(?:mcp__{SERVER}__|mcp_{SERVER}_|{SERVER}__|{SERVER}[_-])", "", offer.name)


def _describes(offer: OfferedTool, description: str) -> bool:
    return description.strip()[:_DESCRIPTION_CHARACTERS] in offer.description


def _likeness(offer: OfferedTool, name: str, description: str) -> float:
    """A description outweighs a name, because two names can become one."""
    bare = _bare_name(offer)
    plain, plain_name = (re.sub(r"[^a-z0-9]", "_", text.lower()) for text in (bare, name))
    score = difflib.SequenceMatcher(None, plain, plain_name).ratio() + 0.1 * (bare == name)
    return score + (1.5 if description.strip() and _describes(offer, description) else 0)
